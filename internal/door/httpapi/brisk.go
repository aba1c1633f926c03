package httpapi

// A recorded hold costs a commit to take and another to release. While one exclusive lock changes hands quickly at a
// station, that station lends it instead, as it does for Go clients, and a turn costs no commit at all.
//
// A lent hold is taken on a slot: a lease that the door keeps attached, and uses for one turn after another. No other
// station can name a slot, or it could take a later turn for an earlier one. So a hold that outlasts briefHold, or is
// renewed, is adopted: recorded under a client of its own, with the same fence. From then on it is like any other.
// If the station dies before that, the hold cannot be renewed, and lapses when its caller was told that it would.

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
)

const (
	// A lock is brisk after briskTurns holds in a row that each lasted less than briefHold, until there is a lull.
	briskTurns = 8
	briefHold  = time.Second
	lull       = 3 * time.Second
)

var (
	errNotBrisk = errors.New("the request must be recorded")
	errNowBrisk = errors.New("the request has left the log for a slot")
)

// brisk knows which locks change hands quickly here, and has the slots that are not in use.
type brisk struct {
	// quickened rings when a lock becomes brisk.
	quickened bell.Bell

	mu      sync.Mutex
	streaks map[string]streak
	slots   map[slotKind][]*attachment
}

type streak struct {
	turns int
	last  time.Time
}

// slotKind is what the turns on one slot have in common.
type slotKind struct {
	seed string
	ttl  time.Duration
	site string
}

// count notes the end of a hold that was granted here at a time. With the zero time, it ends the streak.
func (b *brisk) count(names []string, granted time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	s := b.streaks[names[0]]
	if now.Sub(s.last) > lull {
		s.turns = 0
	}
	if len(names) == 1 && now.Sub(granted) < briefHold {
		b.streaks[names[0]] = streak{s.turns + 1, now}
		if s.turns+1 == briskTurns {
			b.quickened.Ring()
		}
	} else {
		delete(b.streaks, names[0])
	}
}

func (b *brisk) is(name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.streaks[name]
	return s.turns >= briskTurns && time.Since(s.last) <= lull
}

// takeSlot returns the slot that was used last, or nil. The others end by themselves, after a TTL of silence.
func (b *brisk) takeSlot(kind slotKind) *attachment {
	b.mu.Lock()
	defer b.mu.Unlock()
	for idle := b.slots[kind]; len(idle) > 0; {
		slot := idle[len(idle)-1]
		idle = idle[:len(idle)-1]
		b.slots[kind] = idle
		if slot.link.Err() == nil {
			return slot
		}
	}
	return nil
}

// freeSlot ends a slot's request, and keeps the slot for another.
func (b *brisk) freeSlot(kind slotKind, slot *attachment) {
	slot.release(new(proto.LockRelease))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.slots[kind] = append(b.slots[kind], slot)
}

func (b *brisk) sweep(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, s := range b.streaks {
		if now.Sub(s.last) > lull {
			delete(b.streaks, name)
		}
	}
	for kind, idle := range b.slots {
		if len(idle) == 0 || idle[len(idle)-1].link.Err() != nil { // the others have been silent for longer
			delete(b.slots, kind)
		}
	}
}

// loan is what a hold has while it is lent.
type loan struct {
	kind  slotKind
	timer *time.Timer // starts its adoption
	// gate has a token while it is being adopted.
	gate chan struct{}

	mu sync.Mutex
	// offered says that the log may have it, and released that it must not be offered again.
	offered, released bool
}

// mayBorrow reports whether the turn is for a brisk lock, and could be lent.
func (t *turn) mayBorrow() bool {
	return !t.ask.Try && t.api.brisk.is(t.id.names[0]) && lock.Lendable(t.request(0), t.id.ttl)
}

// borrow waits for a brisk lock on a slot. It returns errNotBrisk, with nothing left behind, if the log must have the request.
func (t *turn) borrow() error {
	if !t.mayBorrow() || !t.findSlot() {
		return errNotBrisk
	}
	return t.waitOnSlot()
}

// findSlot gives the turn a slot, which it attaches if none is idle. It reports whether it could.
func (t *turn) findSlot() bool {
	site, err := t.api.station.SiteOf(t.id.names)
	if err != nil { // the request fails in the same way when it is recorded
		return false
	}
	t.kind = slotKind{t.attempt.name.seed, t.id.ttl, site}
	if t.slot = t.api.brisk.takeSlot(t.kind); t.slot != nil {
		return true
	}
	ctx, cancel := context.WithTimeout(t.waiting, lull)
	defer cancel()
	t.slot, err = t.api.attach(ctx, t.key.Creds, t.id.names, &proto.LockAttach{Instance: identity.RandomNumber(), Ttl: int64(t.id.ttl)})
	if err != nil {
		t.slot.leave()
	}
	return err == nil
}

// awaitRecorded waits for the log's decision. It returns errNowBrisk if the turn has found a slot to wait on instead.
//
// A queue in the log takes a commit for each turn, and a lock is lent only once that has drained. So a wait leaves it
// when the lock becomes brisk, unless it has an Idempotency-Key. With none, no other station could resume it anyway.
func (t *turn) awaitRecorded(at *attachment) (standing, error) {
	if t.attempt.name.key != "" {
		return at.await(t.waiting, standing.decided)
	}
	s, err := at.awaitBeside(t.waiting, &t.api.brisk.quickened, func(s standing) bool { return s.decided() || t.mayBorrow() })
	if err != nil || s.decided() {
		return s, err
	}
	if t.findSlot() { // first, so that no younger wait overtakes it meanwhile
		if !at.standing().decided() {
			return s, errNowBrisk
		}
		t.api.brisk.freeSlot(t.kind, t.slot)
	}
	return at.await(t.waiting, standing.decided)
}

// waitOnSlot is the rest of borrow.
func (t *turn) waitOnSlot() error {
	b, name, slot, kind := &t.api.brisk, t.id.names[0], t.slot, t.kind
	slot.ask(t.request(0))
	s, err := slot.await(t.waiting, func(s standing) bool { return s.decided() || !b.is(name) })
	if s.grant != nil && s.holds(s.grant.Fence) && t.ctx.Err() == nil {
		t.lent(slot, kind, s.grant.Fence)
		return nil
	}
	b.freeSlot(kind, slot)
	if s.denial != nil {
		b.count(t.id.names, time.Time{})
	}
	if err != nil && t.waiting.Err() != nil {
		return context.Cause(t.waiting)
	}
	return errNotBrisk
}

// lent notes a hold that a slot has been granted.
func (t *turn) lent(slot *attachment, kind slotKind, fence uint64) {
	// A retry at another station must not find this hold's client: an attach there would come between adopt's two.
	t.id.nonce = [nonceBytes]byte(identity.Random(nonceBytes))
	t.id.lent = true
	t.id.fence = fence
	t.attempt.lent = new(t.id)
	t.attempt.alive = true

	api, key := t.api, t.key.Creds
	h := &hold{id: t.id, at: slot, attempt: t.attempt, granted: time.Now(), loan: &loan{kind: kind, gate: make(chan struct{}, 1)}}
	h.loan.timer = time.AfterFunc(briefHold, func() {
		api.spawn(func() {
			ctx, cancel := context.WithTimeout(api.life, patience)
			defer cancel()
			_ = api.adopt(ctx, key, h) // the caller's first renewal tries again, and is told the reason
		})
	})
	api.holds.put(key.Name, h)
}

// offer reports whether the hold may be offered to the log, and notes that it has been.
func (l *loan) offer() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.offered = l.offered || !l.released
	return !l.released
}

// end notes the hold's release, and reports whether the log may have it.
func (l *loan) end() (offered bool) {
	l.timer.Stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.released = true
	return l.offered
}

// adopt has the log record a lent hold under the client that its id names. It returns nil once that is done, or the hold is over.
func (a *API) adopt(ctx context.Context, key *identity.Creds, h *hold) error {
	select {
	case h.loan.gate <- struct{}{}:
		defer func() { <-h.loan.gate }()
	case <-ctx.Done():
		return errUnrecorded
	}
	var backoff bell.Backoff
	for h.at.standing().holds(h.id.fence) && h.loan.offer() {
		a.brisk.count(h.id.names, time.Time{})
		at, err := a.probe(ctx, key, h.id, true)
		if err == nil {
			h.loan.timer.Stop()
			a.holds.put(key.Name, &hold{id: h.id, at: at, attempt: h.attempt})
			h.at.leave()
			h.at.update(func(s *standing) { s.grant = nil })
			return nil
		}
		if !errors.Is(err, fault.Lost) {
			return err
		}
		if !backoff.Sleep(ctx) {
			return errUnrecorded
		}
	}
	return nil
}

// releaseLent ends a hold that began on a slot. If the log has never heard of it, that takes no commit: were the station
// to die now, nobody could renew it, and it would lapse with the slot's lease.
func (c *call) releaseLent(h *hold) (bool, error) {
	held := h.at.standing().holds(h.id.fence)
	if offered := h.loan.end(); !offered {
		c.api.brisk.count(h.id.names, h.granted)
		c.api.brisk.freeSlot(h.loan.kind, h.at)
		return held, nil
	}
	h.at.release(new(proto.LockRelease))
	h.at.leave()
	released, err := c.releaseRecorded(h.id, nil)
	return (held || released) && err == nil, err
}
