package demo

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/link/wan"
)

const anyPort = "127.0.0.1:0"

// node is a server. Its address is fixed once it has first started.
type node struct {
	name, role, address string
	flags               []string
	// link leads a station to the hubs.
	link *wan.Link
	// broken says that a hub has been killed, or that a station is cut off.
	broken  atomic.Bool
	process *process
}

// cluster is the demo's servers, each a process.
type cluster struct {
	program, dir            string
	hubs, stations, workers []*node
	mishap                  func(text string)
	publicURL               string

	flipping sync.Mutex
	flipped  bell.Bell
}

func newCluster(program, dir string, mishap func(string)) *cluster {
	c := &cluster{program: program, dir: dir, mishap: mishap}
	for _, name := range []string{"hub-1", "hub-2", "hub-3"} {
		c.hubs = append(c.hubs, &node{name: name, role: "hub", address: anyPort})
	}
	for i, name := range []string{"airport", "depot", "harbour"} {
		oneWay := time.Duration(i+1) * 15 * time.Millisecond
		c.stations = append(c.stations, &node{name: name, role: "station", address: anyPort, link: wan.New(oneWay)})
		c.workers = append(c.workers, &node{name: name + "-worker", role: "worker"})
	}
	return c
}

func quote(words ...string) string { return shellquote.Join(words...) }

func addresses(nodes []*node) (list []string) {
	for _, n := range nodes {
		list = append(list, n.address)
	}
	return list
}

// startingAt returns a list that is rotated to begin with its ith item.
func startingAt[T any](list []T, i int) []T {
	return slices.Concat(list[i%len(list):], list[:i%len(list)])
}

func (c *cluster) adminCreds() string {
	return filepath.Join(c.dir, c.hubs[0].name, credentials.AdminFile)
}

// start runs a node, and waits until it is ready.
func (c *cluster) start(ctx context.Context, n *node) (err error) {
	args := append([]string{NodeCommand, n.role, "--data", filepath.Join(c.dir, n.name)}, n.flags...)
	if n.address != "" {
		args = append(args, "--listen", n.address, "--public-url", c.publicURL)
	}
	var ready string
	n.process, ready, err = startProcess(ctx, c.program, args, func(log string) {
		if n.role == "hub" {
			n.broken.Store(true)
		}
		c.mishap(n.name + " has stopped by itself: " + log)
	})
	if err != nil {
		return fault.CodeOf(err).Errorf("the demo's %s %s did not start: %w", n.role, n.name, err)
	}
	if n.address == anyPort {
		n.address = ready
	}
	return nil
}

// join enrols a new node through the servers at some addresses, and starts it.
func (c *cluster) join(ctx context.Context, admin *baton.Client, n *node, at []string, flags ...string) error {
	token, err := admin.CreateToken(ctx, baton.TokenConfig{Name: n.name, Role: n.role})
	if err != nil {
		return err
	}
	n.flags = append(flags, "--join", strings.Join(at, ","), "--token", token)
	return c.start(ctx, n)
}

// found starts the hubs, and returns their admin. Every link that the cluster makes for a browser leads to publicURL.
func (c *cluster) found(ctx context.Context, publicURL string) (*baton.Client, error) {
	first := c.hubs[0]
	c.publicURL = publicURL
	first.flags = []string{"--name", first.name}
	if err := c.start(ctx, first); err != nil {
		return nil, err
	}
	founder, err := baton.Dial(ctx, baton.Config{Creds: c.adminCreds(), Stations: []string{first.address}})
	if err != nil {
		return nil, err
	}
	defer founder.Close()
	for _, hub := range c.hubs[1:] {
		if err := c.join(ctx, founder, hub, []string{first.address}); err != nil {
			return nil, err
		}
	}
	return baton.Dial(ctx, baton.Config{Creds: c.adminCreds(), Stations: addresses(c.hubs)})
}

// grow starts the sites. Each station prefers a different hub.
func (c *cluster) grow(ctx context.Context, admin *baton.Client) error {
	var sites errgroup.Group
	for i, station := range c.stations {
		sites.Go(func() error {
			for _, hub := range startingAt(c.hubs, i) {
				if _, err := station.link.Add(anyPort, hub.address); err != nil {
					return err
				}
			}
			if err := c.join(ctx, admin, station, station.link.Addresses); err != nil {
				return err
			}
			offer := service + "=" + quote(c.program, StepCommand)
			return c.join(ctx, admin, c.workers[i], []string{station.address}, "--slots", "2", "--service", offer)
		})
	}
	return sites.Wait()
}

// flip kills a hub or cuts a station off, or undoes that. It says what it did, which is nothing for a repeat.
func (c *cluster) flip(ctx context.Context, name string, broken bool) (done string, err error) {
	c.flipping.Lock()
	defer c.flipping.Unlock()
	nodes := slices.Concat(c.hubs, c.stations)
	i := slices.IndexFunc(nodes, func(n *node) bool { return n.name == name })
	if i < 0 {
		return "", fault.NotFound.Errorf("the demo has no hub or station named %.255q", name)
	}
	n := nodes[i]
	switch {
	case n.broken.Load() == broken:
		return "", nil
	case n.link != nil && broken:
		n.link.Cut()
		done = name + " is cut off from the hubs"
	case n.link != nil:
		n.link.Mend()
		done = "the link of " + name + " is mended"
	case broken:
		n.process.kill()
		done = name + " is killed"
	default:
		if err := c.start(ctx, n); err != nil {
			return "", err
		}
		done = name + " is started again"
	}
	n.broken.Store(broken)
	c.flipped.Ring()
	return done, nil
}

func (c *cluster) switches() (list []*proto.ConsoleDemo_Switch) {
	for _, n := range slices.Concat(c.hubs, c.stations) {
		list = append(list, &proto.ConsoleDemo_Switch{Node: n.name, Broken: n.broken.Load(), Hub: n.link == nil})
	}
	return list
}

// close ends every process. Workers get to stop their own children first.
func (c *cluster) close() {
	var workers sync.WaitGroup
	for _, n := range c.workers {
		workers.Go(n.process.stop)
	}
	workers.Wait()
	for _, n := range slices.Concat(c.stations, c.hubs) {
		n.process.kill()
		if n.link != nil {
			n.link.Close()
		}
	}
}
