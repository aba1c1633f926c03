package hubside

// This file gives the messages of a sharer that has gone to another (MQTT 5, section 4.8.2).
//
// Each save of a session says what it still owes its client: its debts. They leave out a QoS 2 message that the client
// may have had, since no other may then be sent it. When the session ends, or unsubscribes, its debts become an estate
// of the shared subscription. A sharer that has nothing else of that kind to deliver takes the oldest at its next save.

import (
	"math"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

var estates = kv.Table("group/qe") // id, subscription, number → MQTTEstate

// estateDebts is the most that one estate has, which bounds a session's state. More make several.
const estateDebts = 256

func (g storedGroup) estatesKey(share *proto.MQTTShares_Share) kv.Key {
	return estates.Number(g.Id).Text(share.Subscription)
}

// allDebts returns what a sharer would leave if its session ended now.
func allDebts(share *proto.MQTTSharer) []*proto.MQTTDebt {
	return slices.Concat(share.Flying, share.Owed, share.Estate.GetDebts())
}

// checkDebts completes a sharer as a save has it. Before is as the log had it, or nil.
// It keeps only debts that the sharer was given, or a reader could have any old message sent to the others again.
func (g storedGroup) checkDebts(share, before *proto.MQTTSharer) {
	if before == nil {
		before = &proto.MQTTSharer{Owed: []*proto.MQTTDebt{{Token: share.Token, First: g.Last + 1, End: math.MaxUint64}}}
	}
	given := allDebts(before)
	share.Owed = within(share.Owed, given)
	share.Flying = within(share.Flying, given)
	share.Left = share.Left || before.Left
	share.Estate = nil
	if before.Estate.GetNumber() > share.Heard {
		share.Estate = before.Estate
	}
}

// within cuts each debt down to the first of given that it overlaps, and drops it if there is none.
func within(debts, given []*proto.MQTTDebt) (kept []*proto.MQTTDebt) {
	for _, debt := range debts[:min(len(debts), 2*estateDebts)] { // no door has more
		for _, bound := range given {
			first, end := max(debt.First, bound.First), min(debt.End, bound.End)
			if debt.Token == bound.Token && first < end {
				kept = append(kept, &proto.MQTTDebt{Token: debt.Token, First: first, End: end})
				break
			}
		}
	}
	return kept
}

// abandoned returns the debts that a sharer gives up as it changes from before to now, which is nil if it is no more.
func abandoned(s *proto.MQTTSession, before, now *proto.MQTTSharer) (debts []*proto.MQTTDebt) {
	switch {
	case now == nil && before.Left && s.Connection != 0: // its client has completed the last of its deliveries
	case now == nil:
		debts = allDebts(before)
	case now.Left:
		if !before.Left {
			debts = slices.Concat(now.Owed, now.Estate.GetDebts())
		}
		now.Owed = nil
		now.Estate = nil
	}
	if before.Qos == 0 { // its door does not say how far it has come with its own, which it wanted at most once
		debts = slices.DeleteFunc(debts, func(debt *proto.MQTTDebt) bool { return debt.Token == before.Token })
	}
	return debts
}

// untilLastPick ends a sharer's debt for all that is to come, now that no more will.
func untilLastPick(debts []*proto.MQTTDebt, token, lastPick uint64) []*proto.MQTTDebt {
	return slices.DeleteFunc(debts, func(debt *proto.MQTTDebt) bool {
		if debt.Token == token && debt.End == math.MaxUint64 {
			debt.End = lastPick + 1
		}
		return debt.First >= debt.End
	})
}

// leaveEstate stores debts for a shared subscription, unless that is nil. The caller saves it, and g.
func (w *Writer) leaveEstate(g storedGroup, share *proto.MQTTShares_Share, reach []string, debts []*proto.MQTTDebt) {
	if share == nil {
		return
	}
	for some := range slices.Chunk(debts, estateDebts) {
		e := &proto.MQTTEstate{Number: g.serial(), Reach: reach, Debts: some}
		kv.Save(w.tx, g.estatesKey(share).Number(e.Number), e)
		share.Estates++
		g.SessionBytes += uint64(proto.Size(e))
	}
}

// removeEstate undoes that for one. The caller saves share and g.
func (w *Writer) removeEstate(g storedGroup, share *proto.MQTTShares_Share, e *proto.MQTTEstate) {
	w.tx.Delete(g.estatesKey(share).Number(e.Number))
	share.Estates--
	g.SessionBytes -= uint64(proto.Size(e))
}

func (w *Writer) dropEstates(g storedGroup, share *proto.MQTTShares_Share) {
	table := g.estatesKey(share)
	for e := range kv.Records[proto.MQTTEstate](w.tx, table, table.End()) {
		w.removeEstate(g, share, e)
	}
}

// oldestEstate returns the one that has waited longest, or nil.
func (g storedGroup) oldestEstate(r kv.Reader, share *proto.MQTTShares_Share) *proto.MQTTEstate {
	if share.GetEstates() == 0 {
		return nil
	}
	table := g.estatesKey(share)
	for e := range kv.Records[proto.MQTTEstate](r, table, table.End()) {
		return e
	}
	return nil
}

// inherit gives a session an estate, if one waits and it has dealt with the last. The caller stores it, and saves g.
func (w *Writer) inherit(g storedGroup, s *proto.MQTTSession) {
	if len(s.Shares) == 0 || slices.ContainsFunc(s.Shares, hasInherited) {
		return
	}
	all := g.shares(w.tx)
	for _, own := range s.Shares {
		share := shareOf(all, own.Subscription)
		e := g.oldestEstate(w.tx, share)
		if e == nil || own.Left {
			continue
		}
		if !w.rightsOf(g, s.Identity, s.Bearer).meets(own.Subscription) { // it would lose them all
			continue
		}
		// One that would lose some of the messages takes them only if every sharer would.
		suits := func(sharer *proto.MQTTSharer) bool {
			return sharer.Qos > 0 && w.mayReadAll(g, sharer, share, e)
		}
		if !suits(&proto.MQTTSharer{Identity: s.Identity, Bearer: s.Bearer, Qos: own.Qos}) && slices.ContainsFunc(share.Sharers, suits) {
			continue
		}
		w.removeEstate(g, share, e)
		kv.Save(w.tx, g.sharesKey(), all)
		e.Heir = own.Token
		own.Estate = e
		return
	}
}

// hasInherited reports whether a sharer has yet to come to some message of another's.
func hasInherited(share *proto.MQTTSharer) bool {
	return share.Estate != nil || slices.ContainsFunc(share.Owed, func(debt *proto.MQTTDebt) bool { return debt.Token != share.Token })
}

// mayReadAll reports whether a sharer is sure to be allowed every message of an estate.
func (w *Writer) mayReadAll(g storedGroup, sharer *proto.MQTTSharer, share *proto.MQTTShares_Share, e *proto.MQTTEstate) bool {
	first := g.Last
	for _, debt := range e.Debts {
		first = min(first, debt.First)
	}
	start, err := Open(w.tx, &proto.GroupCursor{Group: g.ref.Name, Reader: sharer.Identity, Next: first})
	if err != nil || start.Next != first { // it joined later
		return false
	}
	rights := w.rightsOf(g, sharer.Identity, sharer.Bearer)
	return !rights.keyless && rights.covers(share.Subscription, e.Reach)
}

// unheardEstate returns the estate that a session has been given and has yet to hear of, or nil. S may be nil.
func unheardEstate(s *proto.MQTTSession) *proto.MQTTEstate {
	for _, share := range s.GetShares() {
		if share.Estate != nil {
			return share.Estate
		}
	}
	return nil
}

// heirsAt returns a door's connections that share a subscription at which an estate waits.
func (g storedGroup) heirsAt(r kv.Reader, door uint64) (connections []uint64) {
	if !g.Shared {
		return nil
	}
	for _, share := range g.shares(r).Shares {
		for _, sharer := range share.Sharers {
			if share.Estates == 0 || !sharer.Connected {
				continue
			}
			if s := g.session(r, sharer.Session); s.GetDoor() == door {
				connections = append(connections, s.GetConnection())
			}
		}
	}
	return connections
}
