package stationside

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// maxBacklog bounds a session's messages that await its attach, and its steps that await the hubs.
const maxBacklog = 4 * lock.MaxNames

type sessionKey struct {
	client string
	attach uint64
}

// session is one attach of one client. It outlasts its link: only the log ends it (rule 4).
type session struct {
	sessionKey
	identity string
	rationed bool
	ttl      time.Duration
	link     Link // 0 once it is down

	// Until the log has the attach, pending is set and messages wait in early (rule 11).
	pending *proto.LockCommand_Attach
	early   []message

	heard    int64         // the "sent" of its latest message
	answered int64         // and of the latest one vouched for
	heardAt  time.Duration // by Awake
	owed     bool          // a heartbeat awaits the run's lease
	ending   bool          // its expiry has been proposed, so it is answered no more

	lastRequest uint64                     // the highest id of a leased request, to tell repeats (rule 14)
	lent        map[uint64]*waiter         // its requests that this station serves
	steps       []*proto.LockCommand_Relay // what it has relayed, and the hubs have yet to take
	lastStep    uint64
	recorded    bool          // the hubs may have requests of it on record
	repeatAt    time.Duration // by Awake

	adopting []*proto.LockHold // those that a proxy's attach listed

	admitted  map[uint64]*admitted // by request
	evictions []eviction           // soonest first
	changed   *Caller              // set if its rights have changed while it was pending
}

// message is a LockUp, and why its request is refused if it is.
type message struct {
	*proto.LockUp
	refusal error
}

// Caller is who is at the other end of a link.
type Caller struct {
	Identity string
	// Rationed puts the identity under MaxSessions and MaxLent.
	Rationed bool
	// Allow returns an error unless the caller may use a lock, by its latest rights.
	Allow func(name string) error
}

// Check returns an error unless r is well formed, and the caller may make it.
func (c Caller) Check(r *proto.LockRequest) error {
	if err := lock.CheckRequest(r); err != nil {
		return err
	}
	return c.allowAll(lock.Named(r))
}

func (c Caller) allowAll(names []string) error {
	for _, name := range names {
		if err := c.Allow(name); err != nil {
			return err
		}
	}
	return nil
}

// Receive takes a client's message, and keeps it. After an error, the link must be closed.
func (s *Station) Receive(now lock.Time, link Link, caller Caller, up *proto.LockUp) error {
	s.now = now
	if s.leaving {
		return fault.Unavailable.Errorf("the station is stopping")
	}
	if attach := up.GetAttach(); attach != nil {
		return s.open(link, caller, up.Sent, attach)
	}
	c := s.links[link]
	if c == nil || c.ending { // the client will hear that it is detached, and attach again
		return nil
	}
	if len(c.early)+len(c.steps) > maxBacklog {
		return fault.Unavailable.Errorf("too many lock messages are waiting for the hubs")
	}
	c.heard = max(c.heard, up.Sent)
	c.heardAt = now.Awake
	m := message{LockUp: up}
	r := up.GetRequest()
	if r != nil {
		m.refusal = caller.Check(r)
		lock.Stamp(r, s.clock.read(now))
	}
	if c.pending == nil {
		s.act(c, m)
		return nil
	}
	c.early = append(c.early, m)
	if r != nil && m.refusal == nil {
		s.wantEarly(c, r)
	}
	return nil
}

// wantEarly asks for the baton that a request will need once its session is attached.
func (s *Station) wantEarly(c *session, r *proto.LockRequest) {
	if !r.Try && s.lendable(c, r) && s.batons[r.Names[0]] == nil {
		// Asking for a baton commits the station to nothing, and lets it come with the attach.
		want := &proto.LockCommand_Want{Name: r.Names[0], Since: lock.Since(r)}
		s.propose(&proto.LockCommand{Body: &proto.LockCommand_Want_{Want: want}})
	}
}

// open starts a session for an attach, and proposes the attach.
func (s *Station) open(link Link, caller Caller, sent int64, a *proto.LockAttach) error {
	c := &session{
		sessionKey: sessionKey{fmt.Sprintf("%s/%016x", caller.Identity, a.Instance), a.Number},
		identity:   caller.Identity,
		rationed:   caller.Rationed,
		ttl:        time.Duration(a.Ttl),
		link:       link,
		heard:      sent,
		answered:   sent,
		heardAt:    s.now.Awake,
		recorded:   len(a.Waits) > 0,
	}
	repeated := s.sessions[c.sessionKey] != nil
	overtaken := s.links[link] != nil && s.links[link].attach >= a.Number
	if repeated || overtaken { // rule 10
		return nil
	}
	if err := cmp.Or(lock.CheckTTL(c.ttl), s.checkSessions(caller, c.client)); err != nil {
		return err
	}
	if len(a.Holds)+len(a.Waits) > lock.MaxNames {
		return lock.TooMany()
	}
	// A hold that is refused stops the whole attach. Leaving it out would release it under its holder, whereas
	// without an attach the holder stops trusting it first.
	if !c.isProxy() && s.turnBack(c, caller, a.Holds) {
		return nil
	}
	for _, h := range a.Holds {
		if err := caller.Check(h.Request); err != nil {
			return err
		}
		lock.Stamp(h.Request, s.clock.read(s.now))
		c.admit(h.Request, h.Fence)
	}
	// A wait that is refused is only left out, and is denied once the client is attached.
	allowed := a.Waits[:0]
	for _, r := range a.Waits {
		lock.Stamp(r, s.clock.read(s.now))
		if refusal := caller.Check(r); refusal != nil {
			if c.isProxy() { // its wait may stand for a hold (rule 19)
				return refusal
			}
			c.early = append(c.early, message{&proto.LockUp{Body: &proto.LockUp_Request{Request: r}}, refusal})
		} else {
			allowed = append(allowed, r)
			c.admit(r, 0)
		}
	}
	a.Waits = allowed
	c.withhold(a)

	c.pending = &proto.LockCommand_Attach{Client: c.client, Identity: caller.Identity, Attach: a}
	s.Closed(s.now, link) // for the link's earlier session, if it had one
	s.dropParted(c.client, c.attach)
	s.sessions[c.sessionKey] = c
	s.links[link] = c
	s.repeat(c)
	return nil
}

// Closed says that a link is down. Its client's waits are skipped, and keep their places.
func (s *Station) Closed(now lock.Time, link Link) {
	s.now = now
	c := s.links[link]
	if c == nil {
		return
	}
	delete(s.links, link)
	c.link = 0
	if c.pending != nil {
		s.part(c)
		return
	}
	s.touchLent(c)
	if c.recorded && !c.ending {
		s.relay(c, &proto.LockCommand_Relay{Body: &proto.LockCommand_Relay_Away{Away: true}})
	}
}

// act carries out a message from a client whose attach is in the log. One with no body is a heartbeat.
func (s *Station) act(c *session, m message) {
	switch body := m.Body.(type) {
	case nil:
		s.answer(c)
	case *proto.LockUp_Request:
		if m.refusal != nil {
			s.deny(c, body.Request.Id, m.refusal)
		} else {
			s.request(c, body.Request)
		}
	case *proto.LockUp_Release:
		s.release(c, body.Release)
	case *proto.LockUp_Leave:
		s.end(c)
	}
}

// attached handles the log's word that a client is here.
func (s *Station) attached(event *proto.FeedEvent) *session {
	key := sessionKey{event.Client, event.Attach}
	c := s.sessions[key]
	if c == nil { // its link went down first, and it must still be expired
		c = &session{sessionKey: key, ttl: time.Duration(event.Ttl), heardAt: s.now.Awake}
		s.sessions[key] = c
	}
	s.unpart(c)
	if c.link == 0 {
		s.relay(c, &proto.LockCommand_Relay{Body: &proto.LockCommand_Relay_Away{Away: true}})
	}
	c.pending = nil
	if c.isProxy() { // rule 19
		c.heardAt = s.now.Awake
	}
	// The leader's timer starts at the attach, so the log itself vouches for that message.
	s.send(c, &proto.LockDown{Body: &proto.LockDown_Attached{Attached: event.GetAttached()}})
	// The review comes before any grant in this entry. But only such a grant shows that a proxy's wait stands for a
	// hold, so a proxy is left to catchUp.
	if c.changed != nil && !c.isProxy() {
		s.review(c, *c.changed)
	}
	return c
}

// catchUp acts on the messages that waited for an attach.
func (s *Station) catchUp(c *session) {
	if s.sessions[c.sessionKey] == c {
		s.adopt(c)
		if c.changed != nil {
			s.review(c, *c.changed)
		}
	}
	early := c.early
	c.early = nil
	for _, m := range early {
		if s.sessions[c.sessionKey] == c && !c.ending {
			s.act(c, m)
		}
	}
}

// inform handles the other events that concern one client.
func (s *Station) inform(c *session, event *proto.FeedEvent) {
	switch body := event.Body.(type) {
	case *proto.FeedEvent_Stale:
		if c.pending != nil { // otherwise it was a repeat of the attach that made c
			s.forget(c, &proto.LockDetached{Number: c.attach})
		}
	case *proto.FeedEvent_Detached:
		s.forget(c, body.Detached)
	case *proto.FeedEvent_Relayed:
		c.steps = slices.DeleteFunc(c.steps, func(r *proto.LockCommand_Relay) bool { return r.Step <= body.Relayed })
		c.repeatAt = s.now.Awake + repeatEvery
	case *proto.FeedEvent_Grant:
		if c.ending {
			return
		}
		if !c.noteGrant(body.Grant) {
			return
		}
		if s.valid() {
			s.vouch(c)
		}
		s.send(c, &proto.LockDown{Body: &proto.LockDown_Grant{Grant: body.Grant}})
	case *proto.FeedEvent_Denial:
		s.send(c, &proto.LockDown{Body: &proto.LockDown_Denial{Denial: c.noteDenial(body.Denial)}})
	}
}

// forget drops a session that the log has ended, and so frees the batons that it held (rule 6).
func (s *Station) forget(c *session, why *proto.LockDetached) {
	s.send(c, &proto.LockDown{Body: &proto.LockDown_Detached{Detached: why}})
	for _, id := range slices.Sorted(maps.Keys(c.lent)) {
		s.remove(c.lent[id])
	}
	s.disown(c)
	s.unpart(c)
	delete(s.sessions, c.sessionKey)
	delete(s.links, c.link)
}

// silent reports whether a session's expiry should be proposed now.
func (s *Station) silent(c *session) bool {
	return c.pending == nil && !c.ending && s.now.Awake-c.heardAt >= c.ttl
}

// end proposes that a lease expire (rule 4).
func (s *Station) end(c *session) {
	c.ending = true
	s.touchLent(c)
	s.repeat(c)
}

// unconfirmed reports whether the feed has yet to show the outcome of something proposed for c.
func (c *session) unconfirmed() bool { return c.pending != nil || c.ending || len(c.steps) > 0 }

func (s *Station) repeatDue(c *session) bool { return c.unconfirmed() && s.now.Awake >= c.repeatAt }

// repeat proposes all of a session's commands that have had no outcome.
func (s *Station) repeat(c *session) {
	c.repeatAt = s.now.Awake + repeatEvery
	if c.pending != nil {
		s.propose(&proto.LockCommand{Body: &proto.LockCommand_Attach_{Attach: c.pending}})
	}
	for _, r := range c.steps {
		s.propose(&proto.LockCommand{Body: &proto.LockCommand_Relay_{Relay: r}})
	}
	if c.ending {
		expiry := &proto.LockCommand_Expire{Client: c.client, Attach: c.attach}
		s.propose(&proto.LockCommand{Body: &proto.LockCommand_Expire_{Expire: expiry}})
	}
}

// relay proposes a session's next step. Steps are numbered, so that the hubs take them in order and once each (rule 14).
func (s *Station) relay(c *session, r *proto.LockCommand_Relay) {
	if !c.unconfirmed() {
		c.repeatAt = s.now.Awake + repeatEvery
	}
	c.lastStep++
	r.Client = c.client
	r.Attach = c.attach
	r.Step = c.lastStep
	c.steps = append(c.steps, r)
	s.propose(&proto.LockCommand{Body: &proto.LockCommand_Relay_{Relay: r}})
}

// answer answers a heartbeat, now or as soon as the run's lease allows (rule 1).
func (s *Station) answer(c *session) {
	c.owed = !s.valid()
	if !c.owed && !c.ending {
		s.vouch(c)
		s.send(c, new(proto.LockDown))
	}
}

// vouch lets the client trust its lease for a TTL from its latest message. The run's lease must be valid.
func (s *Station) vouch(c *session) { c.answered = c.heard }

func (s *Station) deny(c *session, request uint64, reason error) {
	delete(c.admitted, request)
	s.send(c, &proto.LockDown{Body: &proto.LockDown_Denial{Denial: &proto.LockDenial{Request: request, Error: fault.Encode(reason)}}})
}

// send drops the message if the link is down. Every message says how far the station has vouched for the client.
func (s *Station) send(c *session, down *proto.LockDown) {
	down.Answers = c.answered
	if c.link != 0 {
		s.effects.Sends = append(s.effects.Sends, Send{c.link, down})
	}
}
