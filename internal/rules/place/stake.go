package place

import (
	"iter"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

var (
	siteKey  = kv.Table("place/site")  // whose log this is; absent at the hubs
	shardKey = kv.Table("place/shard") // its number, plus one; absent at hubs that have never placed anything
	tableKey = kv.Table("place/table") // Places; a site has the last that it was told
	stakes   = kv.Table("place/s")     // prefix → Stake
	// lengthsKey has a byte for each length that a stake's prefix has, so that finding a name's stake needs no scan.
	lengthsKey = kv.Table("place/n")
)

// Found marks a new state as that of a site's log.
func Found(tx kv.Txn, site string) { tx.Set(siteKey, []byte(site)) }

// Self returns the log that a state belongs to.
func Self(r kv.Reader) string { return string(r.Get(siteKey)) }

// Table returns the log's table of placements.
func Table(r kv.Reader) *proto.Places {
	if table := kv.Load[proto.Places](r, tableKey); table != nil {
		return table
	}
	return new(proto.Places)
}

// SaveTable stores a table.
func SaveTable(tx kv.Txn, table *proto.Places) {
	kv.Save(tx, tableKey, table)
	noteDoubt(tx, table)
}

// Shard returns the log's number, and whether it has one yet.
func Shard(r kv.Reader) (shard uint32, known bool) {
	stored := kv.Number(r, shardKey)
	return uint32(max(stored, 1) - 1), stored != 0
}

// SetShard gives the log its number. That changes only if restored hubs have gone on without the site, and so never learnt it.
func SetShard(tx kv.Txn, shard uint32) { kv.SetNumber(tx, shardKey, uint64(shard)+1) }

// Shards is how many logs there can be.
const Shards = 1 << 16

// OwnID returns the first number from n upwards that only this log can give to a group.
// Groups move between logs with their ids, so each log's end in its shard number.
func OwnID(r kv.Reader, n uint64) uint64 {
	shard, known := Shard(r)
	if !known {
		return n
	}
	return n + (uint64(shard)-n)%Shards
}

// Stakes yields the log's stakes, in order of prefix.
func Stakes(r kv.Reader) iter.Seq[*proto.Stake] {
	return kv.Records[proto.Stake](r, stakes, stakes.End())
}

// StakeIn returns the log's stake in this very prefix, or nil.
func StakeIn(r kv.Reader, prefix string) *proto.Stake {
	return kv.Load[proto.Stake](r, stakes.Text(prefix))
}

// StakeOf returns the log's stake in the prefix that a name falls under, or nil.
func StakeOf(r kv.Reader, name string) *proto.Stake {
	for _, length := range r.Get(lengthsKey) {
		if int(length) > len(name) {
			continue
		}
		if s := StakeIn(r, name[:length]); s != nil {
			return s
		}
	}
	return nil
}

// SaveStake stores a stake. It must overlap no other.
func SaveStake(tx kv.Txn, s *proto.Stake) {
	kv.Save(tx, stakes.Text(s.Prefix), s)
	lengths := tx.Get(lengthsKey)
	if length := byte(len(s.Prefix)); !slices.Contains(lengths, length) {
		tx.Set(lengthsKey, append(slices.Clone(lengths), length))
	}
}

// DeleteStake forgets a stake, and its changes.
func DeleteStake(tx kv.Txn, s *proto.Stake) {
	Forget(tx, s, Version(tx, s.Prefix))
	tx.Delete(lastChange.Text(s.Prefix))
	tx.Delete(stakes.Text(s.Prefix))

	var lengths []byte
	for other := range Stakes(tx) {
		lengths = append(lengths, byte(len(other.Prefix)))
	}
	slices.Sort(lengths)
	tx.Set(lengthsKey, slices.Compact(lengths))
}

// Decides reports whether a stake is that of the log which has the names, if only until a move is done.
func Decides(s *proto.Stake) bool {
	return s.State == proto.Stake_OPEN || s.State == proto.Stake_DRAINING || s.State == proto.Stake_SEALED
}

// Writable returns an error unless this log may change what belongs to a name (rule 1).
// The stake is nil for a name that has never left the hubs.
func Writable(r kv.Reader, name string) (*proto.Stake, error) {
	s := StakeOf(r, name)
	switch {
	case s == nil && Self(r) == Hubs:
		return nil, nil
	case s.GetState() == proto.Stake_OPEN || s.GetState() == proto.Stake_DRAINING:
		return s, nil
	}
	return s, refusal(r, s, name)
}

// Granting returns an error unless this log may grant all of these locks (rule 2).
func Granting(r kv.Reader, set ...string) error {
	for _, name := range set {
		s, err := Writable(r, name)
		switch {
		case err != nil:
			return err
		case s.GetState() == proto.Stake_DRAINING:
			return moving(s)
		case s.GetQuiet() != 0:
			return fault.Elsewhere(fault.Busy, "no lock under %s is granted for up to %v, until its earlier holders must have stopped",
				s.Prefix, time.Duration(s.Quiet))
		}
	}
	return nil
}

// Readable returns an error unless this log has a group's entries: as its own, or as the hubs' copy.
func Readable(r kv.Reader, name string) error {
	s, err := Writable(r, name)
	if s != nil && s.State == proto.Stake_COPY && s.Copy.GetWhole() && Self(r) == Hubs {
		return nil
	}
	return err
}

// refusal says why a log leaves a name alone. A caller that knows of placements asks again, and never shows the first two.
func refusal(r kv.Reader, s *proto.Stake, name string) error {
	self := Self(r)
	switch {
	case s.GetState() == proto.Stake_SEALED:
		return moving(s)
	case self == Hubs:
		return fault.Elsewhere(fault.Conflict, "%s is placed at %s, and this program or its station is too old to follow it there; upgrade baton",
			name, Title(SiteOf(Table(r), name)))
	case s.GetOutdated(), s == nil && SiteOf(Table(r), name) == self:
		return fault.Unavailable.Errorf("%s is placed at %s, which has lost it, since its data directory is empty or an old copy; "+
			"an admin can take it back with `baton place PREFIX --hubs --site-is-gone`", name, Title(self))
	case s.GetState() == proto.Stake_OUSTED:
		return fault.Unavailable.Errorf("the cluster has taken the names under %s from %s; use another station", s.Prefix, Title(self))
	}
	return fault.Elsewhere(fault.Unavailable, "%s does not have the name %s now; see `baton places`", Title(self), name)
}

func moving(s *proto.Stake) error {
	return fault.Elsewhere(fault.Busy, "the names under %s are moving to %s; try again when that is done", s.Prefix, Title(s.Heir))
}
