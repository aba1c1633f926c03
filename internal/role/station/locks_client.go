package station

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/stationside"
	"github.com/baton/baton/internal/rules/place"
)

// lockClient is the locks' part of one client's link.
type lockClient struct {
	*locks
	client   *caller
	caller   stationside.Caller
	link     stationside.Link // 0 until it first uses locks
	hindered bool             // it has been told of a hindrance, and not yet of its end
}

func (l *locks) clientLinked(c *caller) wire.Handler {
	client := &lockClient{locks: l, client: c, caller: stationside.Caller{
		Identity: c.identity().Name,
		Rationed: c.identity().Role != proto.Role_ROLE_ADMIN,
		Allow:    c.allowLock,
	}}
	c.locks.Store(client)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.callers[client] = true
	client.tellHindrance(l.clock.At(time.Now()))
	return client
}

func (c *lockClient) Handle(f *proto.Frame) {
	if q := f.GetLockQuery(); q != nil {
		if err := c.vet(q); err != nil {
			c.client.Reply(f, nil, err)
		} else {
			c.client.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return c.ask(ctx, f) })
		}
		return
	}
	c.receive(f.GetLockUp()).Flush()
}

// ask passes a query to the link's log. A listing may name another, which is passed over if it is out of reach.
func (c *lockClient) ask(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	s := c.station
	q := f.GetLockQuery()
	switch {
	case q.GetList() == nil:
		return c.wing.ask(ctx, &c.wing.control, f)
	case q.Site == place.Hubs:
		return s.askHubsOrAlone(ctx, &s.hubs.control, f, func() (*proto.Frame, error) { return nil, s.hubs.silence() })
	}
	w, err := s.knownWing(q.Site)
	if err != nil {
		return nil, err
	}
	reply, err := w.control.try(ctx, f, hubPatience)
	if errors.Is(err, errOutOfReach) {
		err = w.silence()
	}
	return reply, err
}

// receive returns a link to flush, or nil.
func (c *lockClient) receive(up *proto.LockUp) *wire.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.At(time.Now())
	if up.GetAttach() != nil {
		c.wing.control.want()
		c.attached.Ring()
	}
	if c.link == 0 {
		c.lastLink++
		c.link = c.lastLink
		c.clients[c.link] = c.client.Conn
		c.tellHindrance(now)
	}
	if err := c.rules.Receive(now, c.link, c.caller, up); err != nil {
		c.client.Fail(err)
	}
	if c.client.Peek().GetLockUp() != nil { // messages that came together take effect together
		return nil
	}
	return c.flush(now)
}

// rightsChanged ends what the caller holds and awaits without the right to it.
func (c *lockClient) rightsChanged() {
	c.step(func(now lock.Time) { c.rules.RightsChanged(now, c.link, c.caller) })
}

func (c *lockClient) Close() {
	c.step(func(now lock.Time) {
		delete(c.callers, c)
		if c.link != 0 {
			delete(c.clients, c.link)
			c.rules.Closed(now, c.link)
		}
	})
}

// vet checks a query, and marks it with who is asking.
func (c *lockClient) vet(q *proto.LockQuery) error {
	switch body := q.Body.(type) {
	case *proto.LockQuery_Basis: // the hubs' counter, which an unlock carries; it tells of no lock
		if len(q.Names) == 0 {
			return nil
		}
		return c.allowRelease(q.Names)
	case *proto.LockQuery_List_:
		body.List.Identity = c.caller.Identity
		return nil
	case *proto.LockQuery_Observe_:
		return c.allow([]string{body.Observe.Name})
	case *proto.LockQuery_Unlock:
		body.Unlock.Identity = c.caller.Identity
		return errors.Join(names.Check("owner", body.Unlock.Owner), c.allowRelease(body.Unlock.Names))
	default:
		return wire.Unexpected()
	}
}

func (c *lockClient) allow(set []string) error { return c.caller.Check(&proto.LockRequest{Names: set}) }
