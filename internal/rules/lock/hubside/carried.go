package hubside

// What outlasts a lease goes with a prefix to other logs: kept holds, limits, and the records of forces.
// A claim's id means nothing there, so a log that shares a prefix also stows the first two in tables of their own.

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

var (
	stowedHolds  = kv.Table("lock/hold")  // name, fence → LockClaim, with that name alone
	stowedLimits = kv.Table("lock/limit") // name → LockLimit
)

// stow writes or, with nil, deletes one of those records, if this log decides the lock and shares it.
func (e *Entry) stow(name string, key kv.Key, record proto.Message) {
	s := place.StakeOf(e.tx, name)
	if s.GetShare() == proto.Stake_NOTHING || !place.Decides(s) {
		return
	}
	if record == nil {
		e.tx.Delete(key)
		place.NoteDeleted(e.tx, s, name, key)
	} else {
		kv.Save(e.tx, key, record)
		place.Note(e.tx, s, name, key)
	}
}

func (e *Entry) stowHold(c *proto.LockClaim, names ...string) {
	if c.Owner == "" || c.Fence == 0 {
		return
	}
	for _, name := range names {
		e.stow(name, stowedHolds.Text(name).Number(c.Fence), &proto.LockClaim{
			Identity: c.Identity,
			Owner:    c.Owner,
			Names:    []string{name},
			Shared:   c.Shared,
			Limit:    c.Limit,
			Note:     c.Note,
			Asked:    c.Asked,
			Fence:    c.Fence,
			Granted:  c.Granted,
			Seen:     c.Seen,
			Station:  c.Station,
		})
	}
}

func (e *Entry) unstowHold(c *proto.LockClaim, name string) {
	if c.Fence != 0 {
		e.stow(name, stowedHolds.Text(name).Number(c.Fence), nil)
	}
}

func (e *Entry) stowLimit(l *proto.LockState) {
	if l.Limit == 0 {
		e.stow(l.Name, stowedLimits.Text(l.Name), nil)
	} else {
		e.stow(l.Name, stowedLimits.Text(l.Name), &proto.LockLimit{Name: l.Name, Limit: l.Limit})
	}
}

// Stow is for a log that has just begun to share a prefix.
func (e *Entry) Stow(prefix string) {
	Unstow(e.tx, prefix) // what it stowed before has not been kept up since
	for l := range locksUnder(e.tx, prefix) {
		if l.Limit != 0 {
			e.stowLimit(l)
		}
		for c := range claimsIn(e.tx, l.Holders) {
			e.stowHold(c, l.Name)
		}
	}
}

// Unstow is for a log that has no more use for a prefix's stowed records.
func Unstow(tx kv.Txn, prefix string) {
	for _, table := range []kv.Key{stowedHolds, stowedLimits} {
		kv.Erase(tx, table.Prefix(prefix), table.Prefix(prefix).End())
	}
}

// Items yields all that goes with a prefix.
func Items(r kv.Reader, prefix string) iter.Seq[*proto.Item] {
	return func(yield func(*proto.Item) bool) {
		for _, table := range []kv.Key{stowedHolds, stowedLimits, forced} {
			for key, value := range r.Scan(table.Prefix(prefix), table.Prefix(prefix).End()) {
				name, _, _ := bytes.Cut(key[len(table):], []byte{0})
				if !yield(&proto.Item{Name: string(name), Key: bytes.Clone(key), Value: bytes.Clone(value)}) {
					return
				}
			}
		}
	}
}

// GrantedAfter reports whether an item is a kept hold with a higher fence than this.
func GrantedAfter(item *proto.Item, fence uint64) bool {
	holds := stowedHolds.Text(item.Name)
	return bytes.HasPrefix(item.Key, holds) && bytes.Compare(item.Key, holds.Number(fence)) > 0
}

// Carries reports whether an item from another log is a well-formed record of the lock that it names.
func Carries(item *proto.Item) bool {
	name := item.Name
	if lock.CheckName(name) != nil {
		return false
	}
	reads := func(record proto.Message) bool { return proto.Unmarshal(item.Value, record) == nil }
	deleted := item.Value == nil
	switch {
	case bytes.HasPrefix(item.Key, stowedHolds.Text(name)):
		c := new(proto.LockClaim)
		return deleted || (reads(c) && slices.Equal(c.Names, []string{name}) && c.Owner != "" && c.Fence != 0)
	case bytes.Equal(item.Key, stowedLimits.Text(name)):
		limit := new(proto.LockLimit)
		return deleted || (reads(limit) && limit.Name == name)
	case bytes.HasPrefix(item.Key, forced.Text(name)):
		force := new(proto.LockForce)
		return reads(force) && force.Name == name
	}
	return false
}

// grantID tells one kept hold from all others. Its fence alone would not, since each log counts its own.
type grantID struct {
	identity, owner string
	fence           uint64
	granted         int64
}

func grantOf(c *proto.LockClaim) grantID {
	return grantID{c.GetIdentity(), c.GetOwner(), c.GetFence(), c.GetGranted()}
}

// stowedSets returns the kept holds under a prefix, each with all its names there, in the order of their fences.
func stowedSets(r kv.Reader, prefix string) (sets []*proto.LockClaim) {
	byGrant := map[grantID]*proto.LockClaim{}
	from := stowedHolds.Prefix(prefix)
	for part := range kv.Records[proto.LockClaim](r, from, from.End()) {
		if c := byGrant[grantOf(part)]; c != nil {
			c.Names = append(c.Names, part.Names...)
			continue
		}
		byGrant[grantOf(part)] = part
		sets = append(sets, part)
	}
	slices.SortStableFunc(sets, func(a, b *proto.LockClaim) int { return cmp.Compare(a.Fence, b.Fence) })
	return sets
}

// Adopt puts in force the kept holds and limits that have come with a prefix. The holds keep their fences.
func (e *Entry) Adopt(prefix string) {
	defer e.settle()
	e.voidAllPasses()
	from := stowedLimits.Prefix(prefix)
	for limit := range kv.Records[proto.LockLimit](e.tx, from, from.End()) {
		e.lock(limit.Name).Limit = limit.Limit
	}

	for _, c := range stowedSets(e.tx, prefix) {
		c.Id = e.take(1)
		c.Reserved = uint32(len(c.Names))
		c.Askers = nil
		c.Pinned = true // its owner relies on it, and is not listed
		// It was asked for at some time before now, so this log cannot tell if an unlock with an earlier basis is meant for it.
		c.MaybeTouched = c.Id
		e.saveClaim(c)
		e.indexKept(c)
		for _, name := range c.Names {
			l := e.lock(name)
			l.Holders = append(l.Holders, &proto.LockPlace{Claim: c.Id, Since: c.Asked, Shared: c.Shared, Limit: c.Limit})
		}
	}
}
