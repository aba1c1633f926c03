package hubside

// A move's phase says what the old log is to do, and that log's stake says how far it has got. The hubs go on to the
// next phase only from those two records. So any process may die at any point, and whoever leads next carries on.

import (
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/logside"
)

const (
	// silence is how long a site may be out of reach before its move is undone.
	silence = 15 * time.Second
	// recallTime is how long a move gives stations to return idle loans, however short its wait.
	recallTime = time.Second
)

// verdict is what is due for a move. The zero value is nothing.
type verdict struct {
	phase proto.Move_Phase // to go on to
	done  bool
	undo  error
}

func judge(r kv.Reader, now int64, p *proto.Placement) verdict {
	move := p.Move
	if move == nil {
		return verdict{}
	}
	from := stakeAt(r, p.Site, p.Prefix)
	if err := obstacle(r, now, p, from); err != nil {
		return verdict{undo: err}
	}
	if from.GetMove() != move.Id { // the old log has yet to hear of it
		return verdict{}
	}
	// Rule 8: the lost hubs' holders may be at work still, and no drain would find them.
	if p.Site == place.Hubs && lockhub.Quiet(r) {
		return verdict{}
	}
	// A site sends to the hubs, and the hubs to a site. A move between sites needs both.
	hubs := place.StakeIn(r, p.Prefix)
	toSite := move.Site != place.Hubs
	switch move.Phase {
	case proto.Move_AHEAD:
		if from.Ahead == move.Id && (!toSite || hubs.Ahead == move.Id) {
			return verdict{phase: proto.Move_DRAIN}
		}
	case proto.Move_DRAIN, proto.Move_EVICT:
		return judgeDrain(now, p, from)
	case proto.Move_SEAL:
		heirHasAll := !toSite || hubs.Confirmed >= place.Version(r, p.Prefix)
		return verdict{done: from.Sent && heirHasAll} // rule 6
	}
	return verdict{}
}

func judgeDrain(now int64, p *proto.Placement, from *proto.Stake) verdict {
	move := p.Move
	overdue := now-move.Since > max(move.Wait, int64(recallTime))
	switch {
	case logside.Drained(from):
		return verdict{phase: proto.Move_SEAL}
	case move.Phase == proto.Move_EVICT || !overdue || len(from.Holds) == 0:
		return verdict{}
	case len(from.Straddling) > 0: // rule 4
		return verdict{undo: fault.Busy.Errorf("after %v the set %s was still held, which --evict cannot end, since it has locks outside %s; "+
			"wait longer, or end it with `baton unlock --force`", time.Duration(move.Wait), strings.Join(from.Straddling, ","), p.Prefix)}
	case move.Evict:
		return verdict{phase: proto.Move_EVICT}
	}
	return verdict{undo: fault.Busy.Errorf("after %v there were still holds on %s; wait longer, or add --evict",
		time.Duration(move.Wait), strings.Join(from.Holds, ", "))}
}

// obstacle returns why a move cannot be finished, or nil. From is the old log's stake.
func obstacle(r kv.Reader, now int64, p *proto.Placement, from *proto.Stake) error {
	move := p.Move
	if from.GetRefused() == move.Id {
		return fault.Unavailable.Errorf("%s lost its link to the hubs meanwhile; try again", place.Title(p.Site))
	}
	if move.Site != place.Hubs && reportOf(r, move.Site).GetDeclined() == move.Id {
		return fault.Conflict.Errorf("%s has lost names that are placed at it, or still keeps what it had under these before they were taken from it; "+
			"take what `baton places` lists as lost, save the rest with `baton salvage`, and give its station an empty data directory", place.Title(move.Site))
	}
	if move.Site != place.Hubs && !identity.IsSite(r, move.Site) {
		return fault.Conflict.Errorf("%s has been revoked meanwhile", place.Title(move.Site))
	}
	if time.Duration(now-move.Since) <= silence {
		return nil
	}
	for _, site := range []string{p.Site, move.Site} {
		if site != place.Hubs && time.Duration(now-lastHeard(r, now, site)) > silence {
			return fault.Unavailable.Errorf("%s was out of reach for %v; try again when it is back", place.Title(site), silence)
		}
	}
	return nil
}

// Due reports whether the command to tend would change anything, at the log's time now.
func Due(r kv.Reader, now int64) bool {
	table := place.Table(r)
	if len(unheard(r, table)) < len(table.Unheard) {
		return true
	}
	for _, p := range table.Placements {
		if v := judge(r, now, p); v.phase != 0 || v.done || v.undo != nil {
			return true
		}
	}
	return logside.EvictionDue(r)
}

// advance takes a move one step, and reports whether it did.
func (h Hubs) advance(p *proto.Placement, table *proto.Places) bool {
	switch v := judge(h.Tx, h.Stamp, p); {
	case v.undo != nil:
		h.undo(p, v.undo)
	case v.done:
		h.handOver(p, h.number(table))
	case v.phase != 0:
		p.Move.Phase = v.phase
		p.Move.Since = h.Stamp
	default:
		return false
	}
	return true
}

// undo ends a prefix's move, if it has one. The logs go back by themselves when they see that.
func (h Hubs) undo(p *proto.Placement, reason error) {
	if p.Move == nil {
		return
	}
	failure := fault.CodeOf(reason).Errorf("%s stays at %s: %w", p.Prefix, place.Title(p.Site), reason)
	kv.Save(h.Tx, undone.Text(p.Prefix), fault.Encode(failure))
	p.Move = nil
}

// handOver is the one moment at which a move takes effect.
func (h Hubs) handOver(p *proto.Placement, epoch uint64) {
	move := p.Move
	p.Epoch = epoch
	p.Site = move.Site
	p.NoCopy = move.NoCopy
	p.CameBy = move.Id
	p.Floor = 0
	p.Move = nil

	s := place.StakeIn(h.Tx, p.Prefix)
	if p.Site == place.Hubs {
		h.Adopt(s, p.Epoch, false)
		return
	}
	// What the hubs have is just what the new site starts from, so it serves as their copy.
	h.DropRound(s)
	s.State = proto.Stake_COPY
	s.Epoch = p.Epoch
	s.Copy = &proto.Copy{Whole: true, Time: h.Stamp, Generation: s.Copy.GetGeneration() + 1}
	place.SaveStake(h.Tx, s)
	h.Locks.Release(p.Prefix)
}
