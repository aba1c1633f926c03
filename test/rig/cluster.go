package rig

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton"
)

// Layout describes a cluster.
type Layout struct {
	Hubs, Stations int
	// Workers join the first station.
	Workers int
	// Links puts a Link between each station and the hubs, with Delay each way. A Delay implies it.
	Links bool
	Delay time.Duration

	HubFlags, StationFlags, WorkerFlags []string
	// Program is the build that the servers and the shell run, if that is not Binary.
	Program string
}

// Full is three hubs, two stations and a worker.
var Full = Layout{Hubs: 3, Stations: 2, Workers: 1}

// Cluster is running servers, and a shell with their admin's credentials.
type Cluster struct {
	Shell
	Admin                   string // the path of the admin's credentials
	Hubs, Stations, Workers []*Process
	// Links has one for each station, if the layout asked for them.
	Links []*Link

	layout Layout
}

// NewCluster starts a cluster. Its nodes are hub1, hub2, ..., site1, site2, ... and worker1, worker2, ...
func NewCluster(t testing.TB, layout Layout) *Cluster {
	t.Helper()
	c := &Cluster{Shell: NewShell(t).Using(layout.Program), layout: layout}
	c.Admin = filepath.Join(c.Home, "hub1", "admin.creds")
	c.Shell = c.With("BATON_CREDS=" + c.Admin)
	c.Hubs = append(c.Hubs, c.serve("hub", "hub1", slices.Concat([]string{"--listen", FreeAddress(), "--name", "hub1"}, layout.HubFlags)))
	for len(c.Hubs) < layout.Hubs {
		c.AddHub()
	}
	for range layout.Stations {
		c.AddStation()
	}
	for range layout.Workers {
		c.AddWorker(c.Stations[0], layout.WorkerFlags...)
	}
	return c
}

var lastHost atomic.Uint32

// FreeAddress returns a loopback address with port 0. On Linux each has a host of its own, so that
// no other test's connection can take a server's port while it restarts.
func FreeAddress() string {
	if runtime.GOOS != "linux" {
		return "127.0.0.1:0"
	}
	n := lastHost.Add(1)
	return net.JoinHostPort(net.IPv4(127, byte(1+os.Getpid()%250), byte(n/250), byte(1+n%250)).String(), "0")
}

func (c *Cluster) serve(role, name string, flags []string) *Process {
	c.T.Helper()
	p := c.Serve(slices.Concat([]string{role, "--data", filepath.Join(c.Home, name)}, flags)...)
	p.Name = name
	return p
}

func (c *Cluster) join(role, name string, addresses, flags []string) *Process {
	c.T.Helper()
	token := c.At(c.Hubs...).Run("token", "create", name, "--role", role)
	return c.serve(role, name, slices.Concat([]string{"--join", strings.Join(addresses, ","), "--token", token}, flags))
}

// AddHub starts one more hub.
func (c *Cluster) AddHub() *Process {
	c.T.Helper()
	p := c.join("hub", fmt.Sprint("hub", len(c.Hubs)+1), Addresses(c.Hubs...), slices.Concat([]string{"--listen", FreeAddress()}, c.layout.HubFlags))
	c.Hubs = append(c.Hubs, p)
	return p
}

// AddStation starts one more station. Each prefers a different hub.
func (c *Cluster) AddStation() *Process {
	c.T.Helper()
	first := len(c.Stations) % len(c.Hubs)
	hubs := Addresses(slices.Concat(c.Hubs[first:], c.Hubs[:first])...)
	if c.layout.Links || c.layout.Delay > 0 {
		link := NewLink(c.T, c.layout.Delay, hubs...)
		c.Links, hubs = append(c.Links, link), link.Addresses
	}
	p := c.join("station", fmt.Sprint("site", len(c.Stations)+1), hubs, slices.Concat([]string{"--listen", FreeAddress()}, c.layout.StationFlags))
	c.Stations = append(c.Stations, p)
	return p
}

// AddWorker starts one more worker.
func (c *Cluster) AddWorker(station *Process, flags ...string) *Process {
	c.T.Helper()
	p := c.join("worker", fmt.Sprint("worker", len(c.Workers)+1), Addresses(station), flags)
	c.Workers = append(c.Workers, p)
	return p
}

// Nodes returns every server.
func (c *Cluster) Nodes() []*Process { return slices.Concat(c.Hubs, c.Stations, c.Workers) }

// User enrols a user, with these rights or else the default ones, and returns the path of its credentials.
func (c *Cluster) User(name string, rights ...string) string {
	c.T.Helper()
	args := []string{"token", "create", name, "--role", "user"}
	for _, right := range rights {
		args = append(args, "--allow", right)
	}
	path := filepath.Join(c.T.TempDir(), "user.creds")
	c.Run("login", c.At(c.Hubs...).Run(args...), "--creds", path)
	return path
}

// Dial returns a client that is closed when the test ends. Its credentials default to the admin's.
func (c *Cluster) Dial(config baton.Config, at ...*Process) *baton.Client {
	c.T.Helper()
	config.Stations = append(config.Stations, Addresses(at...)...)
	if config.Creds == "" {
		config.Creds = c.Admin
	}
	client, err := baton.Dial(Context(c.T), config)
	if err != nil {
		c.T.Fatal(err)
	}
	c.T.Cleanup(func() { _ = client.Close() }) // a test that cares closes it first
	return client
}

// Status asks whichever hubs are running.
func (c *Cluster) Status() baton.Status {
	c.T.Helper()
	client := c.Dial(baton.Config{}, c.Hubs...)
	defer client.Close()
	status, err := client.Status(Context(c.T))
	if err != nil {
		c.T.Fatal(err)
	}
	return status
}

// Leader returns the hub that leads.
func (c *Cluster) Leader() (leader *Process) {
	c.T.Helper()
	Until(c.T, "a hub leads", func() bool {
		for _, n := range c.Status().Nodes {
			if i := slices.IndexFunc(c.Hubs, func(p *Process) bool { return p.Name == n.Name && p.Running() }); n.Leader && i >= 0 {
				leader = c.Hubs[i]
			}
		}
		return leader != nil
	})
	return leader
}
