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
	// site is set for one of a site's several stations.
	site    string
	killed  atomic.Bool
	process *process
}

// site is some stations and a worker, behind one link to the hubs.
type site struct {
	name     string
	stations []*node
	worker   *node
	link     *wan.Link
	cut      atomic.Bool
}

// trio is the site that has three stations.
const trio = "harbour"

// cluster is the demo's servers, each a process.
type cluster struct {
	program, dir            string
	hubs, stations, workers []*node
	sites                   []*site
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
	for i, name := range []string{"airport", "depot", trio} {
		oneWay := time.Duration(i+1) * 15 * time.Millisecond
		s := &site{name: name, link: wan.New(oneWay), worker: &node{name: name + "-worker", role: "worker"}}
		if name == trio {
			for _, suffix := range []string{"-1", "-2", "-3"} {
				s.stations = append(s.stations, &node{name: name + suffix, role: "station", address: anyPort, site: name})
			}
		} else {
			s.stations = []*node{{name: name, role: "station", address: anyPort}}
		}
		c.sites = append(c.sites, s)
		c.stations = append(c.stations, s.stations...)
		c.workers = append(c.workers, s.worker)
	}
	return c
}

// siteOf returns the name of a station's site.
func (c *cluster) siteOf(station string) string {
	for _, n := range c.stations {
		if n.name == station && n.site != "" {
			return n.site
		}
	}
	return station
}

// entrances returns the address of one station at each site. Clients learn of any others from that one.
func (c *cluster) entrances() (list []string) {
	for _, s := range c.sites {
		list = append(list, s.stations[0].address)
	}
	return list
}

// killable returns the nodes that the cluster can do without.
func (c *cluster) killable() []*node {
	return slices.DeleteFunc(slices.Concat(c.hubs, c.stations), func(n *node) bool { return n.role == "station" && n.site == "" })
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
		n.killed.Store(true)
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
	token, err := admin.CreateToken(ctx, baton.TokenConfig{Name: n.name, Role: n.role, Site: n.site})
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

// grow starts the sites. Each prefers a different hub.
func (c *cluster) grow(ctx context.Context, admin *baton.Client) error {
	var sites errgroup.Group
	for i, s := range c.sites {
		sites.Go(func() error {
			for _, hub := range startingAt(c.hubs, i) {
				if _, err := s.link.Add(anyPort, hub.address); err != nil {
					return err
				}
			}
			for _, station := range s.stations {
				if err := c.join(ctx, admin, station, s.link.Addresses); err != nil {
					return err
				}
			}
			offer := service + "=" + quote(c.program, StepCommand)
			return c.join(ctx, admin, s.worker, addresses(s.stations), "--slots", "2", "--service", offer)
		})
	}
	return sites.Wait()
}

// flip kills a node or cuts a site off, or undoes that. It says what it did, which is nothing for a repeat.
func (c *cluster) flip(ctx context.Context, name string, broken bool) (done string, err error) {
	c.flipping.Lock()
	defer c.flipping.Unlock()
	if i := slices.IndexFunc(c.sites, func(s *site) bool { return s.name == name }); i >= 0 {
		return c.flipSite(c.sites[i], broken), nil
	}
	nodes := c.killable()
	i := slices.IndexFunc(nodes, func(n *node) bool { return n.name == name })
	if i < 0 {
		return "", fault.NotFound.Errorf("the demo has no hub, site or station named %.255q", name)
	}
	n := nodes[i]
	switch {
	case n.killed.Load() == broken:
		return "", nil
	case broken:
		n.process.kill()
		done = name + " is killed"
	default:
		if err := c.start(ctx, n); err != nil {
			return "", err
		}
		done = name + " is started again"
	}
	n.killed.Store(broken)
	c.flipped.Ring()
	return done, nil
}

func (c *cluster) flipSite(s *site, cut bool) (done string) {
	if s.cut.Swap(cut) == cut {
		return ""
	}
	defer c.flipped.Ring()
	if cut {
		s.link.Cut()
		return s.name + " is cut off from the hubs"
	}
	s.link.Mend()
	return "the link of " + s.name + " is mended"
}

func (c *cluster) switches() (list []*proto.ConsoleDemo_Switch) {
	for _, n := range c.killable() {
		list = append(list, &proto.ConsoleDemo_Switch{Node: n.name, Broken: n.killed.Load(), Hub: n.role == "hub"})
	}
	for _, s := range c.sites {
		list = append(list, &proto.ConsoleDemo_Switch{Node: s.name, Broken: s.cut.Load()})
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
	}
	for _, s := range c.sites {
		s.link.Close()
	}
}
