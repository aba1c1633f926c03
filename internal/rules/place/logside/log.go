// Package logside holds the rules that every log follows for its stakes: closing a prefix and opening one, and
// keeping a copy. site.go adds those of a site's log. The hubs' own are in package hubside.
//
// It writes the keys under "place/", and has the rules of locks and groups write theirs. It does no I/O, and its only
// time is the log's. Package place defines the words used here.
package logside

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
)

// namedHolds bounds the locks that a report names.
const namedHolds = 20

// Log changes stakes, during one entry.
type Log struct {
	Tx     kv.Txn
	Stamp  int64
	Locks  *lockhub.Entry
	Groups *grouphub.Writer
}

// Obey brings the stake of the log that decides a prefix to the phase of its move, or back if that was undone. It saves s.
func (l Log) Obey(s *proto.Stake, p *proto.Placement, table *proto.Places) {
	move := p.Move
	if move.GetId() == s.Refused {
		move = nil
	}
	if s.Move != move.GetId() {
		// Rule 8: restored hubs may have forgotten that the move was done, and the prefix may have gone anywhere since.
		// Their own stake just reopens, since they decide nothing until they know.
		if s.State == proto.Stake_SEALED && s.Move < table.Restored && p.Site != place.Hubs {
			if len(table.Unheard) > 0 {
				return
			}
			l.takeBack(s, table)
		}
		l.reopen(s)
		s.Move = move.GetId()
		s.Heir = move.GetSite()
		place.Touch(l.Tx, s.Prefix) // for a round that can say whether the copy is ahead
	}
	l.Share(s, shareOf(p, move))

	phase := move.GetPhase()
	if phase >= proto.Move_DRAIN && s.State == proto.Stake_OPEN {
		l.Close(s, proto.Stake_DRAINING)
	}
	if phase == proto.Move_EVICT && s.State == proto.Stake_DRAINING {
		l.Hush(s, l.Locks.Evict(s.Prefix))
	}
	if phase == proto.Move_SEAL && Drained(Describe(l.Tx, s)) { // rule 3
		s.State = proto.Stake_SEALED
		place.Touch(l.Tx, s.Prefix) // for a last round, which has the counters (rule 5)
	}
	place.SaveStake(l.Tx, s)
}

func shareOf(p *proto.Placement, move *proto.Move) proto.Stake_Share {
	switch {
	case move != nil:
		return proto.Stake_WHOLE
	case p.Site == place.Hubs:
		return proto.Stake_NOTHING
	case p.NoCopy:
		return proto.Stake_OUTLINE
	}
	return proto.Stake_WHOLE
}

// Share sets what goes to another log, and saves s.
func (l Log) Share(s *proto.Stake, share proto.Stake_Share) {
	before := s.Share
	if before == share {
		return
	}
	s.Share = share
	Unlist(l.Tx, s)
	place.SaveStake(l.Tx, s)
	if before == proto.Stake_NOTHING && place.Decides(s) {
		l.Locks.Stow(s.Prefix)
	}
}

// Unlist is for changes that were not listed. It makes the next round a full one. The caller saves s.
func Unlist(tx kv.Txn, s *proto.Stake) { place.Forget(tx, s, place.Touch(tx, s.Prefix)) }

// Close stops the granting of a prefix's locks, by giving its stake a state that is not open. It saves s.
func (l Log) Close(s *proto.Stake, state proto.Stake_State) {
	s.State = state
	place.SaveStake(l.Tx, s)
	l.Locks.Close(s.Prefix)
}

func (l Log) reopen(s *proto.Stake) {
	if s.State == proto.Stake_SEALED || s.State == proto.Stake_OUSTED {
		l.Groups.Resume(s.Prefix)
	}
	s.State = proto.Stake_OPEN
}

// takeBack is for a sealed prefix that the lost hubs may have had, with holders and with entries that nobody has now. The caller saves s.
func (l Log) takeBack(s *proto.Stake, table *proto.Places) {
	l.outwaitLostHubs(s, table)
	l.Groups.Adopt(s.Prefix, true)
	Unlist(l.Tx, s)
}

// outwaitLostHubs is for a stake that reopens, though the lost hubs may have granted its locks (rule 8). The caller saves s.
func (l Log) outwaitLostHubs(s *proto.Stake, table *proto.Places) {
	l.Hush(s, max(lockhub.LongestTrust(l.Tx), time.Duration(table.LockDelay)))
}

// Hush has a stake grant nothing for a while, since holders may still trust what has been taken from them. The caller saves s.
func (l Log) Hush(s *proto.Stake, trust time.Duration) {
	if trust > 0 {
		s.Quiet = max(s.Quiet, int64(trust))
		s.QuietSince = max(s.QuietSince+1, l.Stamp) // so that a timer for an earlier quiet cannot end this one
	}
}

// Calm ends a quiet that has been timed to its end (rule 4).
func (l Log) Calm(mark *proto.PlaceCommand_Mark) {
	if s := place.StakeIn(l.Tx, mark.Prefix); s != nil && uint64(s.QuietSince) == mark.Number {
		s.Quiet = 0
		place.SaveStake(l.Tx, s)
	}
}

// Adopt makes a copy the log's own, from a new epoch. Behind says that it may lack its source's last changes. It saves s.
func (l Log) Adopt(s *proto.Stake, epoch uint64, behind bool) {
	l.DropRound(s)
	s.State = proto.Stake_OPEN
	s.Epoch = epoch
	s.Move = 0
	s.Copy = nil
	s.Provisional = false
	place.SaveStake(l.Tx, s)
	l.Locks.Adopt(s.Prefix)
	l.Groups.Adopt(s.Prefix, behind)
}

// Discard forgets a stake that does not decide its prefix, with all that the log has under that.
func (l Log) Discard(s *proto.Stake) {
	l.DropRound(s)
	place.DeleteStake(l.Tx, s)
	l.Locks.Release(s.Prefix)
	lockhub.Unstow(l.Tx, s.Prefix)
	l.Groups.Discard(s.Prefix)
}

// Describe returns a stake as a report has it. What changes with every round is left out.
func Describe(r kv.Reader, s *proto.Stake) *proto.Stake {
	told := &proto.Stake{
		Prefix:   s.Prefix,
		State:    s.State,
		Epoch:    s.Epoch,
		Move:     s.Move,
		Heir:     s.Heir,
		Refused:  s.Refused,
		Quiet:    s.Quiet,
		Outdated: s.Outdated,
		Share:    s.Share,
		Ahead:    s.Ahead,
		Sent:     s.State == proto.Stake_SEALED && s.Confirmed >= place.Version(r, s.Prefix),
	}
	if s.State != proto.Stake_DRAINING {
		return told
	}
	told.Straddling = lockhub.Straddling(r, s.Prefix)
	for name := range lockhub.Leased(r, s.Prefix) {
		told.Holds = append(told.Holds, name)
		if len(told.Holds) == namedHolds {
			break
		}
	}
	return told
}

// Drained reports whether nobody can still be trusting a leased hold under a stake, as Describe gives it.
func Drained(told *proto.Stake) bool {
	return told.GetState() == proto.Stake_DRAINING && len(told.Holds) == 0 && told.Quiet == 0
}

// EvictionDue reports whether the log has holds to end, which were lent when their eviction began.
func EvictionDue(r kv.Reader) bool {
	for _, p := range place.Table(r).Placements {
		if p.Move.GetPhase() != proto.Move_EVICT || place.StakeIn(r, p.Prefix).GetState() != proto.Stake_DRAINING {
			continue
		}
		for _, recorded := range lockhub.Leased(r, p.Prefix) {
			if recorded {
				return true
			}
		}
	}
	return false
}

// Watch times the quiets of a log's stakes. It goes by what it has itself seen, so it can be late but never early.
type Watch struct {
	seen map[quiet]time.Duration
}

type quiet struct {
	prefix string
	since  int64
}

// Look returns the commands that end the quiets which are over.
// Now is a reading of the monotonic clock from after r was opened.
func (w *Watch) Look(r kv.Reader, now time.Duration) (commands []*proto.PlaceCommand) {
	before := w.seen
	w.seen = map[quiet]time.Duration{}
	for s := range place.Stakes(r) {
		if s.Quiet == 0 {
			continue
		}
		q := quiet{s.Prefix, s.QuietSince}
		seen, known := before[q]
		if !known {
			seen = now
		}
		w.seen[q] = seen
		if now-seen > time.Duration(s.Quiet) {
			mark := &proto.PlaceCommand_Mark{Prefix: s.Prefix, Number: uint64(s.QuietSince)}
			commands = append(commands, &proto.PlaceCommand{Body: &proto.PlaceCommand_Calm{Calm: mark}})
		}
	}
	return commands
}
