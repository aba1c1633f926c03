package httpapi

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/hindrance"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
)

const (
	// theRequest is the id of the one request of a hold's client.
	theRequest = 1
	// beatEvery is the time between heartbeats while a caller waits. It is a quarter of the shortest TTL.
	beatEvery = lock.MinTTL / 4
)

var errDetached = fault.Unavailable.Errorf("another copy of this request has taken it over, or the station has lost its standing with the hubs; send it again")

// attachment is one attach of one client, on a link of its own. It has one request at a time.
//
// It sends heartbeats only while somebody awaits it. So the lease ends a TTL after the caller was last there, and the
// station then ends the attachment.
type attachment struct {
	link      *login.Link
	changed   bell.Bell
	hindrance hindrance.Latest

	mu      sync.Mutex
	request uint64 // the id of its latest
	sent    int64  // how many messages
	state   standing
}

// standing is what an attachment has been told.
type standing struct {
	attached bool
	// answered is the last message that the station has answered a heartbeat after.
	answered int64
	// These are for the latest request. A denial may follow a grant, when the hold is forced.
	grant  *proto.LockGrant
	denial *proto.LockDenial
	// over says why the attachment has ended. Expired says that its lease has too.
	over    error
	expired bool
}

func (s standing) decided() bool { return s.grant != nil || s.denial != nil }

// settled says that the station has passed on all that the hubs made of the attach. It answers a heartbeat only then.
func (s standing) settled() bool { return s.decided() || s.answered != 0 }

// holds reports whether the request was granted with this fence, and nothing has ended it since.
func (s standing) holds(fence uint64) bool {
	return s.grant != nil && s.grant.Fence == fence && s.denial == nil && s.over == nil
}

// attach takes a client over, wherever it was attached before, and returns once the log has that.
// Names say which log. If it fails, the attachment is nil or still on its way, and the caller must end it.
func (a *API) attach(ctx context.Context, key *identity.Creds, names []string, message *proto.LockAttach) (*attachment, error) {
	var floor uint64
	for step := time.Duration(0); ; step = max(2*step, time.Second) {
		at, err := a.dial(key, names)
		if err != nil {
			return nil, err
		}
		number := a.numbers.next(floor)
		message.Number = number | lock.ProxyAttach
		at.send(&proto.LockUp{Body: &proto.LockUp_Attach{Attach: message}}, new(proto.LockUp))
		s, err := at.await(ctx, func(s standing) bool { return s.attached })
		if s.attached || !errors.Is(err, errDetached) {
			return at, err
		}
		// The log has had a higher number, from a station whose clock is ahead.
		floor = number + uint64(step.Microseconds())
	}
}

// attachNumbers gives out the numbers of attaches, which must rise from one to the next at whichever station (rule 10).
// They are the time in microseconds, moved on as far as has proved necessary. So a wrong clock costs only a few retries.
type attachNumbers struct {
	mu          sync.Mutex
	last, ahead uint64
}

// next returns a number that is no lower than floor.
func (n *attachNumbers) next(floor uint64) uint64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	now := uint64(max(time.Now().UnixMicro(), 0))
	n.last = max(now+n.ahead, n.last+1, floor)
	n.ahead = n.last - now
	return n.last
}

// dial returns an attachment that has yet to send anything.
func (a *API) dial(key *identity.Creds, names []string) (*attachment, error) {
	site, err := a.station.SiteOf(names)
	if err != nil {
		return nil, err
	}
	link, err := a.openLink(key, site)
	if err != nil {
		return nil, err
	}
	at := &attachment{link: link, request: theRequest}
	if !a.spawn(func() { at.serve() }) {
		link.Fail(errStopped)
		return nil, errStopped
	}
	return at, nil
}

func (at *attachment) serve() {
	defer at.link.Close()
	err := at.link.Serve(func(f *proto.Frame) {
		if report := f.GetCluster().GetHindrance(); report != nil {
			at.hindrance.Set(report)
		}
		if down := f.GetLockDown(); down != nil {
			at.update(func(s *standing) { at.take(s, down) })
		}
	})
	at.update(func(s *standing) { s.over = err })
}

// take notes a station's message. The mutex is held.
func (at *attachment) take(s *standing, down *proto.LockDown) {
	switch body := down.Body.(type) {
	case nil:
		s.answered = down.Answers
	case *proto.LockDown_Attached:
		s.attached = true
	case *proto.LockDown_Grant:
		if body.Grant.Request == at.request {
			s.grant = body.Grant
		}
	case *proto.LockDown_Denial:
		if body.Denial.Request == at.request {
			s.denial = body.Denial
		}
	case *proto.LockDown_Detached:
		s.over = errDetached
		s.expired = body.Detached.Expired
		at.close()
	}
}

// update changes the standing, unless the attachment has ended.
func (at *attachment) update(change func(*standing)) {
	at.mu.Lock()
	if at.state.over == nil {
		change(&at.state)
	}
	at.mu.Unlock()
	at.changed.Ring()
}

func (at *attachment) standing() standing {
	at.mu.Lock()
	defer at.mu.Unlock()
	return at.state
}

// send returns the number of the last message.
func (at *attachment) send(messages ...*proto.LockUp) int64 {
	at.mu.Lock()
	defer at.mu.Unlock()
	frames := make([]*proto.Frame, len(messages))
	for i, up := range messages {
		at.sent++
		up.Sent = at.sent
		frames[i] = up.Frame()
	}
	at.link.Send(frames...)
	return at.sent
}

func (at *attachment) beat() int64 { return at.send(new(proto.LockUp)) }

// ask makes a request, in place of the last. One with no id is given the next.
func (at *attachment) ask(r *proto.LockRequest) {
	at.update(func(s *standing) {
		if r.Id == 0 {
			r.Id = at.request + 1
		}
		at.request = r.Id
		s.grant = nil
		s.denial = nil
	})
	at.send(&proto.LockUp{Body: &proto.LockUp_Request{Request: r}})
}

// release ends the latest request, whether or not it has been granted.
func (at *attachment) release(r *proto.LockRelease) {
	at.update(func(s *standing) {
		r.Request = at.request
		s.denial = nil
	})
	at.send(&proto.LockUp{Body: &proto.LockUp_Release{Release: r}})
}

// await keeps the lease alive until done is true. It fails if the attachment or ctx ends first.
func (at *attachment) await(ctx context.Context, done func(standing) bool) (standing, error) {
	return at.awaitBeside(ctx, &at.changed, done)
}

// awaitBeside is await for a condition that may also become true when another bell rings.
func (at *attachment) awaitBeside(ctx context.Context, other *bell.Bell, done func(standing) bool) (standing, error) {
	beats := time.NewTicker(beatEvery)
	defer beats.Stop()
	for {
		changed, rung := at.changed.Next(), other.Next()
		s := at.standing()
		switch {
		case done(s):
			return s, nil
		case s.over != nil:
			return s, s.over
		case ctx.Err() != nil:
			return s, context.Cause(ctx)
		}
		select {
		case <-changed:
		case <-rung:
		case <-ctx.Done():
		case <-beats.C:
			at.beat()
		}
	}
}

// leave ends the lease with all that it holds and awaits, unless the client has attached elsewhere since.
// It does not wait. Once the station has acted on this, it goes on proposing it with no link. At may be nil.
func (at *attachment) leave() {
	if at == nil {
		return
	}
	at.send(&proto.LockUp{Body: &proto.LockUp_Leave{Leave: true}})
	if !at.standing().attached { // at a station that is cut off, nothing else would end the link
		time.AfterFunc(patience, at.close)
	}
}

// close ends the link, and releases nothing. A wait keeps its place until the lease ends, and is skipped. At may be nil.
func (at *attachment) close() {
	if at != nil {
		at.link.Fail(errDetached)
	}
}
