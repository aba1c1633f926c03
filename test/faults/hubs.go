//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/test/faults/history"
)

// leaderPatience is how long each server has to say who leads, before a fault is aimed.
const leaderPatience = 300 * time.Millisecond

// ask puts one request to one server, as the admin.
func (c *cluster) ask(ctx context.Context, server *process, within time.Duration, request func(context.Context, *baton.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	admin, err := c.dial(ctx, server.machine)
	if err != nil {
		return err
	}
	defer admin.Close()
	return request(ctx, admin)
}

// leader returns the seat of the hub that leads, or the first if no hub can say at once.
func (c *cluster) leader(ctx context.Context) string {
	for _, asked := range c.hubs {
		var status baton.Status
		_ = c.ask(ctx, c.seated(asked), leaderPatience, func(ctx context.Context, admin *baton.Client) (err error) { // the next may know
			status, err = admin.Status(ctx)
			return err
		})
		for _, seat := range c.hubs {
			if slices.ContainsFunc(status.Nodes, func(n baton.Node) bool { return n.Leader && n.Name == c.seated(seat).name }) {
				return seat
			}
		}
	}
	return c.hubs[0]
}

// insist repeats a request at each seated hub in turn, as an operator would, until one grants it.
func (c *cluster) insist(request func(context.Context, *baton.Client) error) error {
	for i := 0; ; i++ {
		err := c.ask(c.ctx, c.seated(c.hubs[i%len(c.hubs)]), 5*time.Second, request)
		if !errors.Is(err, baton.ErrUnavailable) && !errors.Is(err, baton.ErrConflict) && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if !bell.Sleep(c.ctx, 200*time.Millisecond) {
			return err
		}
	}
}

// replace gives a hub's seat to a new one. That takes a majority, so it goes on beside later faults for as long as it must.
// It does nothing while the last replacement is under way, or a long run would end with many still to do.
func replace(_ context.Context, b blow) {
	if !b.replacing.TryLock() {
		b.say("the last hub has yet to be replaced, so %s stays", b.Targets[0])
		return
	}
	b.replacements.Go(func() {
		defer b.replacing.Unlock()
		if err := b.replaceHub(b.Targets[0], b.Kind == "remove-add"); err != nil && b.ctx.Err() == nil {
			b.find("errors", "replacing %s: %v", b.Targets[0], err)
		}
	})
}

func (c *cluster) hubsReplaced() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.replaced
}

// remove revokes a hub or station, and then ends it for good.
func (c *cluster) remove(old *process) error {
	old.dismiss()
	defer old.retire(syscall.SIGKILL)
	return c.insist(func(ctx context.Context, admin *baton.Client) error { return admin.Revoke(ctx, old.name) })
}

func (c *cluster) tokenFor(config baton.TokenConfig) (token string, err error) {
	err = c.insist(func(ctx context.Context, admin *baton.Client) (err error) {
		token, err = admin.CreateToken(ctx, config)
		return err
	})
	return token, err
}

// spare returns the one of some machines that is in none of their seats.
func (c *cluster) spare(machines []*machine, seats []string) *machine {
	isFree := func(m *machine) bool {
		return !slices.ContainsFunc(seats, func(seat string) bool { return c.seated(seat).machine == m })
	}
	return machines[slices.IndexFunc(machines, isFree)]
}

// replaceHub removes a dead hub and then adds one, or adds one and then removes a hub that is running.
func (c *cluster) replaceHub(seat string, dead bool) error {
	old := c.seated(seat)
	c.history.Add(history.Event{Kind: history.Removing, Name: old.name})
	if dead {
		old.retire(syscall.SIGKILL)
		if err := c.remove(old); err != nil {
			return err
		}
	}
	name := fmt.Sprint(seat, c.replaced+2)
	token, err := c.tokenFor(baton.TokenConfig{Name: name, Role: "hub"})
	if err != nil {
		return err
	}
	var others []*machine
	for _, s := range c.hubs {
		others = append(others, c.seated(s).machine)
	}
	next := c.seat(seat, name, c.spare(c.hubMachines, c.hubs))
	c.serve(next, "hub", "--join", strings.Join(rotated(others, 0), ","), "--token", token)
	if err = next.ready(c.ctx); err == nil && !dead {
		err = c.remove(old)
	}
	if err == nil {
		c.say("%s has replaced %s", name, old.name)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.replaced++
	}
	return err
}
