package baton

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
)

// roamer is where a client is, and where it may go.
type roamer struct {
	mu       sync.Mutex
	stations []string
	current  *login.Link
	moved    bell.Bell
}

// Station returns the name and address of the station that the client is at, or was at last.
func (c *Client) Station() (name, address string) {
	c.roamer.mu.Lock()
	defer c.roamer.mu.Unlock()
	return c.roamer.current.Station, c.roamer.current.Address
}

// MoveTo moves the client to the station at address, with its holds, its waits, its messages and its readers.
// If that station cannot be reached, the client stays where it is.
func (c *Client) MoveTo(ctx context.Context, address string) error {
	address, err := wire.ParseAddress(address)
	if err != nil {
		return err
	}
	link, err := c.dial(ctx, address)
	if err != nil {
		return err
	}
	old := c.adopt(link)
	if old == nil {
		return context.Cause(c.ctx)
	}
	// While the old link is open, its station does not skip the client's waits.
	defer old.Fail(fault.Unavailable.Errorf("the client has moved"))
	return c.locks.await(ctx, func(lock.Time) bool { return !c.locks.rules.Attaching() })
}

func (c *Client) dial(ctx context.Context, address string) (*login.Link, error) {
	link, err := login.Dial(ctx, address, c.creds)
	if err == nil && identity.IsNode(link.Identity.Role) {
		link.Close()
		return nil, fault.Denied.Errorf("%s holds the credentials of a %s; a client needs a user's or an admin's", c.credsPath, identity.RoleName(link.Identity.Role))
	}
	return link, err
}

// dialAny tries each station. The one that the client was at comes last, since it has just failed.
func (c *Client) dialAny(ctx context.Context) (link *login.Link, err error) {
	if c.inside != nil {
		return c.inside.Open()
	}
	c.roamer.mu.Lock()
	addresses := c.roamer.stations
	if at := c.roamer.current; at != nil {
		next := slices.Index(addresses, at.Address) + 1
		addresses = slices.Concat(addresses[next:], addresses[:next])
	}
	c.roamer.mu.Unlock()
	err = wire.First(ctx, "station", addresses, func(address string) (err error) {
		link, err = c.dial(ctx, address)
		return err
	})
	return link, err
}

// adopt makes link the one in use, and returns the one before. If the client has ended, it closes link and returns nil.
func (c *Client) adopt(link *login.Link) (old *login.Link) {
	c.roamer.mu.Lock()
	defer c.roamer.mu.Unlock()
	if c.ctx.Err() != nil {
		link.Close()
		return nil
	}
	old, c.roamer.current = c.roamer.current, link
	if !slices.Contains(c.roamer.stations, link.Address) {
		c.roamer.stations = append(c.roamer.stations, link.Address)
	}
	locks, groups := c.locks.linked(link.Conn), c.groups.linked(link.Conn)
	c.tasks.Go(func() {
		defer link.Close()
		defer context.AfterFunc(c.ctx, link.Close)()
		defer groups.Close()
		defer locks.Close()
		_ = link.Serve(func(f *proto.Frame) { // roam reads the reason from the link
			switch f.Body.(type) {
			case *proto.Frame_Group:
				groups.Handle(f)
			case *proto.Frame_LockDown, *proto.Frame_Cluster:
				locks.Handle(f)
			}
		})
	})
	c.link.Set(link.Conn)
	c.roamer.moved.Ring()
	return old
}

// roam finds another station whenever the link in use ends.
func (c *Client) roam() {
	var (
		backoff bell.Backoff
		arrived time.Time
	)
	for c.ctx.Err() == nil {
		moved := c.roamer.moved.Next()
		c.roamer.mu.Lock()
		at := c.roamer.current
		c.roamer.mu.Unlock()
		select {
		case <-moved:
			continue
		case <-at.Context().Done(): // it ends with the client too
		}
		if !arrived.IsZero() && time.Since(arrived) > time.Second { // a link that failed at once counts as a failed try
			backoff = bell.Backoff{}
		}
		if arrived = (time.Time{}); !backoff.Sleep(c.ctx) {
			return
		}
		link, err := c.dialAny(c.ctx)
		select {
		case <-moved: // MoveTo got there first
			if err == nil {
				link.Close()
			}
			continue
		default:
		}
		switch {
		case err == nil:
			if old := c.adopt(link); old != nil {
				old.Fail(fault.Unavailable.Errorf("the client has moved"))
			}
			arrived = time.Now()
		case errors.Is(err, fault.Unidentified):
			c.end(err)
		default:
			c.locks.step(func(lock.Time) { c.locks.turnedAway(err) })
		}
	}
}
