//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/cli/load"
)

// batonCluster is three hubs, of which the first leads, and the stations and workers that are added.
type batonCluster struct {
	*scope
	program string
	admin   *baton.Client
	hubs    []*server
	// creds are a user's, so that rights are checked.
	creds string
}

// foundBaton starts the first hub alone.
func foundBaton(ctx context.Context, s *scope, flags ...string) (c *batonCluster, err error) {
	c = &batonCluster{scope: s, program: s.baton}
	if c.program == "" {
		if c.program, err = s.build(ctx, "..", "./cmd/baton"); err != nil {
			return nil, err
		}
	}
	data := s.dataDir("hub")
	first, err := c.serve(ctx, append([]string{"hub", "--data", data, "--listen", "127.0.0.1:0"}, flags...)...)
	if err != nil {
		return nil, err
	}
	c.hubs, c.creds = []*server{first}, filepath.Join(data, "admin.creds")
	c.admin, err = c.dial(ctx, first.address)
	return c, err
}

func startBaton(ctx context.Context, s *scope) (*batonCluster, error) {
	c, err := foundBaton(ctx, s)
	if err != nil {
		return nil, err
	}
	for range 2 {
		hub, err := c.join(ctx, "hub", []string{c.hubs[0].address}, "--listen", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		c.hubs = append(c.hubs, hub)
	}
	return c, c.newUser(ctx)
}

// newUser makes the clients that are dialled from now on those of a new user.
func (c *batonCluster) newUser(ctx context.Context) error {
	name := c.name("user")
	token, err := c.admin.CreateToken(ctx, baton.TokenConfig{Name: name, Role: "user", Allow: []string{"lock:*", "group:*", "auction:*", "agent:*"}})
	if err == nil {
		c.creds = filepath.Join(c.dir, name+".creds")
		_, err = baton.Login(ctx, token, baton.Config{Stations: []string{c.hubs[0].address}, Creds: c.creds})
	}
	return err
}

func (c *batonCluster) serve(ctx context.Context, args ...string) (*server, error) {
	s, err := c.start("", c.program, args...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s.address, err = s.Ready(ctx)
	if err != nil {
		log, _ := os.ReadFile(s.log) // the error says enough without it
		return nil, fmt.Errorf("the %s is not ready: %w\n%s", args[0], err, log)
	}
	return s, nil
}

func (c *batonCluster) join(ctx context.Context, role string, to []string, flags ...string) (*server, error) {
	token, err := c.admin.CreateToken(ctx, baton.TokenConfig{Name: c.name(role), Role: role})
	if err != nil {
		return nil, err
	}
	return c.serve(ctx, append([]string{role, "--data", c.dataDir(role), "--join", strings.Join(to, ","), "--token", token}, flags...)...)
}

// station starts one at some distance from the hubs. It prefers the hub with a given index.
func (c *batonCluster) station(ctx context.Context, delay time.Duration, prefers int) (*server, error) {
	var hubs []string
	for i := range c.hubs {
		hubs = append(hubs, c.hubs[(prefers+i)%len(c.hubs)].address)
	}
	if delay > 0 {
		link, err := c.link(delay, hubs...)
		if err != nil {
			return nil, err
		}
		hubs = link.Addresses
	}
	return c.join(ctx, "station", hubs, "--listen", "127.0.0.1:0")
}

func (c *batonCluster) dial(ctx context.Context, address string) (*baton.Client, error) {
	client, err := baton.Dial(ctx, baton.Config{Stations: []string{address}, Creds: c.creds})
	if err == nil {
		c.onClose(func() { _ = client.Close() }) // the measurement is over
	}
	return client, err
}

// dialMany spreads clients over some addresses.
func (c *batonCluster) dialMany(ctx context.Context, n int, addresses ...string) (clients []*baton.Client, err error) {
	for i := range n {
		client, err := c.dial(ctx, addresses[i%len(addresses)])
		if err != nil {
			return nil, err
		}
		clients = append(clients, client)
	}
	return clients, nil
}

// batonSite returns a cluster with one station beside the hubs, and a client there.
func batonSite(ctx context.Context, s *scope, prefers int) (*batonCluster, *server, *baton.Client, error) {
	c, err := startBaton(ctx, s)
	if err != nil {
		return nil, nil, nil, err
	}
	station, err := c.station(ctx, 0, prefers)
	if err != nil {
		return nil, nil, nil, err
	}
	client, err := c.dial(ctx, station.address)
	return c, station, client, err
}

func batonLocks(ctx context.Context, s *scope, at place) (lockers []load.Locker, err error) {
	c, err := startBaton(ctx, s)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for range at.sites {
		station, err := c.station(ctx, at.delay, 0)
		if err != nil {
			return nil, err
		}
		address, err := at.reach(s, 0, station.address)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	clients, err := c.dialMany(ctx, at.clients, addresses...)
	return load.Lockers(clients...), err
}

func batonStreams(ctx context.Context, s *scope, readers int) (streams, error) {
	c, station, sender, err := batonSite(ctx, s, 0)
	if err != nil {
		return nil, err
	}
	clients, err := c.dialMany(ctx, readers, station.address)
	return func(ctx context.Context, measure measureStream) (load.Result, error) {
		name := s.name("group")
		return load.InGroup(ctx, sender.Group(name), func(send load.Sender) (load.Result, error) {
			return measure(send, load.GroupReaders(name, clients...))
		})
	}, err
}

func batonFailover(ctx context.Context, s *scope) (leader *server, write func(context.Context) error, err error) {
	c, _, client, err := batonSite(ctx, s, 1)
	if err != nil {
		return nil, nil, err
	}
	status, err := c.admin.Status(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, n := range status.Nodes {
		if n.Leader && n.Address != c.hubs[0].address {
			return nil, nil, fmt.Errorf("the hub %s has taken the lead; run this on a quieter machine", n.Name)
		}
	}
	g := client.Group("failover")
	_ = c.admin.Close() // its hub is about to go
	return c.hubs[0], func(ctx context.Context) error {
		_, err := g.Publish(ctx, make([]byte, load.MessageBytes)) // the client tries again by itself
		return err
	}, g.Create(ctx, baton.GroupConfig{})
}

// batonAgents runs an agent on one worker, which has a slot for each processor.
func batonAgents(agent baton.Agent) setUp {
	return func(ctx context.Context, s *scope) (trial, error) {
		c, station, client, err := batonSite(ctx, s, 0)
		if err == nil {
			_, err = c.join(ctx, "worker", []string{station.address}, "--service", "true=true")
		}
		return func(ctx context.Context) (figures, error) {
			return figuresOf(load.Running(ctx, s.window(1), client, agent))
		}, err
	}
}

func batonBids(ctx context.Context, s *scope) (trial, error) {
	_, _, client, err := batonSite(ctx, s, 0)
	return func(ctx context.Context) (figures, error) {
		return figuresOf(load.Bidding(ctx, s.window(1), client.Auction(s.name("sale"))))
	}, err
}
