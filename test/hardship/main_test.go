// Package hardship runs whole hubs and stations inside the test's process, where their disks can lose power or
// fill up, and where their goroutines and memory can be counted. Clients reach them over loopback, as usual.
package hardship

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/cli"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/internal/role/hub"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/role/station"
	"github.com/baton/baton/internal/run/guard"
	"github.com/baton/baton/test/rig"
)

// echoCommand makes the test program a service that copies its input to its output.
const echoCommand = "echo"

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && os.Args[1] == echoCommand:
		if _, err := io.Copy(os.Stdout, os.Stdin); err != nil {
			os.Exit(1)
		}
	case len(os.Args) > 1 && os.Args[1] == guard.Command:
		guard.Serve(os.Stdin)
	default:
		if !rig.Racing() { // they mostly wait for elections and timers, unless the race detector slows them
			if err := flag.Set("test.parallel", "8"); err != nil {
				panic(err)
			}
		}
		m.Run()
	}
}

// server is a hub or a station. It keeps its address when it starts again.
type server struct {
	name, role, address, data string
	join                      node.Joining
	disk                      *disk // nil for the machine's own

	cancel context.CancelFunc // nil unless it is running
	ready  chan struct{}
	ended  chan struct{}
	err    error
}

type cluster struct {
	t        testing.TB
	home     string
	admin    string // the path of the credentials
	servers  []*server
	logBytes int64
	newDisk  func(data string) *disk
}

func need(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// newCluster starts hub1, hub2, ... and then site1, site2, ..., with their databases in memory.
func newCluster(t testing.TB, hubs, stations int, adjust ...func(*cluster)) *cluster {
	c := &cluster{t: t, home: t.TempDir()}
	c.newDisk = func(data string) *disk { return newDisk(t, data) }
	c.admin = filepath.Join(c.home, "hub1", credentials.AdminFile)
	for _, f := range adjust {
		f(c)
	}
	t.Cleanup(func() { c.stop(c.servers...) })
	for i := range hubs + stations {
		s := &server{name: fmt.Sprint("hub", i+1), role: "hub", address: rig.FreeAddress()}
		if i >= hubs {
			s.name, s.role = fmt.Sprint("site", i-hubs+1), "station"
		}
		if i > 0 {
			s.join = node.Joining{Addresses: addresses(c.servers[:min(i, hubs)]), Token: c.token(s.name, s.role)}
		}
		s.data = filepath.Join(c.home, s.name)
		s.disk = c.newDisk(s.data)
		c.servers = append(c.servers, s)
		c.start(s)
		c.await(s)
	}
	return c
}

func addresses(servers []*server) (list []string) {
	for _, s := range servers {
		list = append(list, s.address)
	}
	return list
}

func (c *cluster) log(name string) *slog.Logger {
	if !testing.Verbose() {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})).With("at", name)
}

// start does not wait, since hubs need each other.
func (c *cluster) start(servers ...*server) {
	for _, s := range servers {
		ctx, cancel := context.WithCancel(context.Background())
		s.cancel, s.ready, s.ended = cancel, make(chan struct{}), make(chan struct{})
		port, first := node.PortConfig{Listen: s.address}, !s.bound()
		ready := func(address string) {
			if first {
				s.address = address
			}
			close(s.ready)
		}
		go func() {
			defer close(s.ended)
			if s.role == "hub" {
				s.err = hub.Serve(ctx, hub.Config{
					Data: s.data, Disk: s.disk.orNil(), Port: port, Name: s.name, Join: s.join, LogBytes: c.logBytes, Log: c.log(s.name), Doors: cli.Doors, Ready: ready,
				})
			} else {
				s.err = station.Serve(ctx, station.ServerConfig{Data: s.data, Disk: s.disk.orNil(), Port: port, Join: s.join, Log: c.log(s.name), Doors: cli.Doors, Ready: ready})
			}
		}()
	}
}

func (s *server) bound() bool {
	_, port, _ := net.SplitHostPort(s.address)
	return port != "0"
}

func (c *cluster) await(s *server) {
	c.t.Helper()
	select {
	case <-s.ready:
	case <-s.ended:
		c.t.Fatalf("%s did not start: %v", s.name, s.err)
	case <-rig.Context(c.t).Done():
		c.t.Fatalf("%s did not start in time", s.name)
	}
}

func (c *cluster) stop(servers ...*server) {
	for _, s := range servers {
		if s.cancel != nil {
			s.cancel()
		}
	}
	for _, s := range servers {
		if s.cancel != nil {
			if <-s.ended; s.err != nil {
				c.t.Errorf("%s stopped: %v", s.name, s.err)
			}
			s.cancel = nil
		}
	}
}

// connect waits until one of the servers listens. The credentials default to the admin's.
func (c *cluster) connect(config baton.Config, at ...*server) (client *baton.Client) {
	c.t.Helper()
	config.Creds, config.Stations = cmp.Or(config.Creds, c.admin), addresses(at)
	rig.Until(c.t, "a station answers", func() bool {
		var err error
		if client, err = baton.Dial(c.t.Context(), config); !errors.Is(err, baton.ErrUnavailable) {
			need(c.t, err)
		}
		for _, s := range at {
			select {
			case <-s.ended:
				c.t.Fatalf("%s has stopped: %v", s.name, s.err)
			default:
			}
		}
		return err == nil
	})
	return client
}

// dial is connect for a client that is closed when the test ends.
func (c *cluster) dial(creds string, at ...*server) *baton.Client {
	c.t.Helper()
	client := c.connect(baton.Config{Creds: creds}, at...)
	c.t.Cleanup(func() { _ = client.Close() }) // a test that cares has waited for its answers
	return client
}

func (c *cluster) token(name, role string, rights ...string) string {
	c.t.Helper()
	admin := c.connect(baton.Config{}, c.servers[0])
	defer admin.Close()
	var token string
	ctx := rig.Context(c.t)
	need(c.t, persist(ctx, func() (err error) {
		token, err = admin.CreateToken(ctx, baton.TokenConfig{Name: name, Role: role, Allow: rights})
		return err
	}))
	return token
}

// user enrols one, and returns the path of its credentials.
func (c *cluster) user(name string, rights ...string) string { return c.enrol(name, "user", rights...) }

func (c *cluster) enrol(name, role string, rights ...string) string {
	c.t.Helper()
	path := filepath.Join(c.home, name+".creds")
	_, err := baton.Login(rig.Context(c.t), c.token(name, role, rights...), baton.Config{Creds: path, Stations: addresses(c.servers[:1])})
	need(c.t, err)
	return path
}

// everything is the rights of a user who may use each service.
var everything = []string{"lock:*", "group:*", "auction:*", "agent:*"}

// noise returns bytes that do not compress, and are the same for the same seed.
func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16), byte(seed >> 24)}).Read(data)
	return data
}

func collect[T any](items iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range items {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

// persist repeats a request for as long as it is not answered, as while the hubs have no leader.
func persist(ctx context.Context, try func() error) error {
	for {
		if err := try(); !errors.Is(err, baton.ErrUnavailable) || ctx.Err() != nil {
			return err
		}
	}
}

// history returns a group's messages by number.
func history(ctx context.Context, g *baton.Group) (map[uint64][]byte, error) {
	entries, err := collect(g.Entries(ctx, baton.From(1), baton.NoFollow()))
	messages := map[uint64][]byte{}
	for _, e := range entries {
		if e.Kind == baton.KindMessage {
			messages[e.Seq] = e.Data
		}
	}
	return messages, err
}
