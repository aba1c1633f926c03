// Package stationside is a station's side of locks: it vouches for its clients' leases, passes lent batons
// from one client to the next, and relays all else to the hubs.
//
// It touches nothing outside a Station, and stores nothing: a station that starts again begins a new run.
// Input changes state and marks the batons that it affects. Flush then grants, so that a log entry or a packet
// takes effect as a whole.
package stationside

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

const (
	// TickEvery is how often Tick should be called.
	TickEvery   = 50 * time.Millisecond
	renewEvery  = time.Second
	repeatEvery = time.Second
)

// Link names a client's link. It is never 0, and never reused.
type Link uint64

// Send is a message for a client.
type Send struct {
	Link Link
	Down *proto.LockDown
}

// Effects are what the station must do. Proposals may be lost or repeated; sends arrive in order or not at all.
type Effects struct {
	Sends     []Send
	Proposals []*proto.LockCommand
}

// Station is the lock state of one station. It is not safe for concurrent use.
type Station struct {
	slice time.Duration
	now   lock.Time
	clock logClock

	run        uint64        // 0 while there is none
	fed        uint64        // the last batch of the run's feed that has been applied
	validUntil time.Duration // by Elapsed: the run's lease
	renewAt    time.Duration // by Elapsed
	renewing   time.Duration // by Awake: since when a renewal has gone unanswered, or 0

	leaving bool // it is about to stop (rule 16)
	// borrowsNothing says that it hands every request to the log.
	borrowsNothing bool

	sessions map[sessionKey]*session
	links    map[Link]*session
	parted   map[string]*session // by client; each is in sessions too
	batons   map[string]*baton
	lent     map[string]int // how many requests of each rationed identity are served here
	dirty    []*baton       // those that the next Flush must settle
	effects  Effects
}

// New returns a station that has no run yet.
func New(slice time.Duration) *Station {
	return &Station{
		slice:    slice,
		sessions: map[sessionKey]*session{},
		links:    map[Link]*session{},
		parted:   map[string]*session{},
		batons:   map[string]*baton{},
	}
}

// BorrowNothing says whether the station hands every new request to the log. If so, each baton that it has goes back once it is idle.
func (s *Station) BorrowNothing(nothing bool) { s.borrowsNothing = nothing }

// lendable reports whether the station may serve a session's request from a baton.
func (s *Station) lendable(c *session, r *proto.LockRequest) bool {
	return !s.borrowsNothing && lock.Lendable(r, c.ttl)
}

// Position returns the current run, or 0, and the last batch of its feed that has been applied.
func (s *Station) Position() (run, fed uint64) { return s.run, s.fed }

// Unanswered returns how long the hubs have left a renewal unanswered since the last Start or Repeat.
func (s *Station) Unanswered(now lock.Time) time.Duration {
	if s.renewing == 0 {
		return 0
	}
	return now.Awake - s.renewing
}

// Start begins a run that the hubs have numbered. Any earlier one must have been stopped.
func (s *Station) Start(now lock.Time, run uint64) {
	s.run = run
	s.Repeat(now)
}

// Stop ends the run, with all of its batons. Its clients attach again, and so carry their holds to the hubs (rule 5).
// Those that have parted cannot, so the next run takes over their attaches (rule 17).
func (s *Station) Stop() {
	for _, c := range s.sessionsWhere(func(*session) bool { return true }) {
		s.send(c, &proto.LockDown{Body: &proto.LockDown_Detached{Detached: &proto.LockDetached{Number: c.attach}}})
		if c.pending != nil && c.link != 0 {
			s.Closed(s.now, c.link) // which parts it
		}
	}
	next := New(s.slice)
	next.effects.Sends = s.effects.Sends
	next.clock = s.clock
	next.leaving = s.leaving
	next.borrowsNothing = s.borrowsNothing
	next.parted = s.parted
	for _, c := range s.parted {
		next.sessions[c.sessionKey] = c
	}
	*s = *next
}

// Repeat proposes again all that has had no outcome, as after a move to another hub.
func (s *Station) Repeat(now lock.Time) {
	s.renewAt = 0
	s.renewing = 0
	for _, c := range s.sessions {
		c.repeatAt = 0
	}
	for _, b := range s.batons {
		b.repeatAt = 0
	}
	s.Tick(now)
}

// Tick renews the run, finishes evictions, expires silent clients, and repeats proposals (rule 7).
func (s *Station) Tick(now lock.Time) {
	s.now = now
	s.expireParted()
	if s.run == 0 {
		return
	}
	if now.Elapsed >= s.renewAt {
		s.renew()
	}
	for _, c := range s.sessionsWhere(s.evictionDue) {
		s.finishEvictions(c)
	}
	due := s.sessionsWhere(func(c *session) bool { return s.silent(c) || s.repeatDue(c) })
	for _, c := range due {
		if s.silent(c) {
			s.end(c)
		} else {
			s.repeat(c)
		}
	}
	// Time alone can change what a free baton should do, and can make the answer to a probe due again.
	s.touchWhere(func(b *baton) bool { return b.holder == nil || b.Probe != 0 })
}

// renew proposes that the run's lease be extended. It also tells the hubs how much of the feed they can forget.
func (s *Station) renew() {
	s.renewAt = s.now.Elapsed + renewEvery
	s.renewing = cmp.Or(s.renewing, s.now.Awake)
	renewal := &proto.LockCommand_Renew{Sent: int64(s.now.Elapsed), Fed: s.fed}
	if s.clock.stamp != 0 {
		renewal.Reckoned = s.clock.read(s.now)
	}
	s.propose(&proto.LockCommand{Body: &proto.LockCommand_Renew_{Renew: renewal}})
}

// Flush grants what can be granted, and returns the effects of all input since the last call.
// They are valid until the next input.
func (s *Station) Flush(now lock.Time) Effects {
	s.now = now
	for _, b := range s.dirty {
		b.dirty = false
		s.settle(b)
	}
	effects := s.effects
	s.dirty = s.dirty[:0]
	s.effects = Effects{Sends: effects.Sends[:0]}
	return effects
}

// Feed applies the next batch of the run's feed. If it is out of turn, the run must be stopped.
func (s *Station) Feed(now lock.Time, batch *proto.FeedBatch) error {
	s.now = now
	if batch.Run != s.run || batch.Number <= s.fed {
		return nil
	}
	if batch.Number != s.fed+1 { // rule 5
		return fault.Protocol.Errorf("the feed skipped from batch %d to %d", s.fed, batch.Number)
	}
	s.fed = batch.Number
	var (
		renewed  time.Duration
		attached []*session
	)
	for _, event := range batch.Events {
		switch body := event.Body.(type) {
		case *proto.FeedEvent_Renewed:
			renewed = time.Duration(body.Renewed)
			s.setClock(renewed, event.Stamp)
		case *proto.FeedEvent_Standing:
			s.takeStanding(body.Standing)
		case *proto.FeedEvent_Unlendable:
			s.recordWaiters(body.Unlendable)
		case *proto.FeedEvent_Attached:
			attached = append(attached, s.attached(event))
		default:
			if c := s.sessions[sessionKey{event.Client, event.Attach}]; c != nil {
				s.inform(c, event)
			}
		}
	}
	// These two vouch for clients, so they wait until the whole entry has had its say on who is still here.
	if renewed != 0 {
		s.renewed(renewed)
	}
	for _, c := range attached {
		s.catchUp(c)
	}
	return nil
}

// Rested takes a hub's own answer to a renewal (rule 21).
func (s *Station) Rested(now lock.Time, answer *proto.FeedFrame_Rested) {
	s.now = now
	sent := time.Duration(answer.Sent)
	// The feed may have brought the answer to a later renewal first.
	if answer.Run == s.run && sent+lock.Trusted(lock.StationLease) > s.validUntil {
		s.setClock(sent, answer.Stamp)
		s.renewed(sent)
	}
}

// renewed extends the run's lease, counting from when the renewal was sent (rule 1).
// If the lease had lapsed, the heartbeats and grants that waited for it can go ahead.
func (s *Station) renewed(sent time.Duration) {
	lapsed := !s.valid()
	s.validUntil = max(s.validUntil, sent+lock.Trusted(lock.StationLease))
	s.renewing = 0
	if lapsed {
		for _, c := range s.sessionsWhere(func(c *session) bool { return c.owed }) {
			s.answer(c)
		}
		s.touchWhere(func(b *baton) bool { return b.holder == nil })
	}
}

// valid reports whether the run's lease holds.
func (s *Station) valid() bool { return s.now.Elapsed < s.validUntil }

// propose drops the command while there is no run. What still matters is repeated when one starts.
func (s *Station) propose(c *proto.LockCommand) {
	c.Run = s.run
	if s.run != 0 {
		s.effects.Proposals = append(s.effects.Proposals, c)
	}
}

// sessionsWhere returns the sessions that pass a test. They are sorted, so that the order of a map reaches no effect.
func (s *Station) sessionsWhere(test func(*session) bool) []*session {
	var found []*session
	for c := range maps.Values(s.sessions) {
		if test(c) {
			found = append(found, c)
		}
	}
	slices.SortFunc(found, func(a, b *session) int {
		return cmp.Or(cmp.Compare(a.client, b.client), cmp.Compare(a.attach, b.attach))
	})
	return found
}

// touchWhere touches the batons that pass a test and are not resting, in the order of their names.
func (s *Station) touchWhere(test func(*baton) bool) {
	start := len(s.dirty)
	for _, b := range s.batons {
		if test(b) && !s.resting(b) {
			s.touch(b)
		}
	}
	slices.SortFunc(s.dirty[start:], func(a, b *baton) int { return cmp.Compare(a.Name, b.Name) })
}
