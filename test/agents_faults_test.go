package test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/run/sandbox/tiny"
	"github.com/baton/baton/test/rig"
)

// liveChildren returns the stat file of each process that has this parent. It finds none except on Linux.
func liveChildren(parent int) (paths []string) {
	all, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range all {
		if of, live := liveParent(path); live && of == parent {
			paths = append(paths, path)
		}
	}
	return paths
}

func liveParent(path string) (parent int, live bool) {
	var state string
	stat, _ := os.ReadFile(path)
	_, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	return parent, err == nil && state != "Z"
}

func TestAgentsSurviveTheirWorkerAndTheirStation(t *testing.T) {
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	home := c.Stations[0]
	sh := c.At(c.Stations...) // so a client roams away from home when that is killed
	says := func(p *rig.Process, text string, times int) {
		t.Helper()
		rig.Until(t, "a run says "+text, func() bool { return strings.Count(p.Stderr.String(), text) >= times || !p.Running() })
		if !p.Running() {
			t.Fatalf("the run ended early: %s", p.Stderr)
		}
	}
	spinner := sh.Start("baton", "run", saveModule(sh, "spin.wasm", tiny.Spin()))
	says(spinner, "no worker is connected to site1", 1)
	worker := c.AddWorker(home, "--slots", "1", "--label", "a")
	says(spinner, "up\n", 1)
	waiter := sh.Start("baton", "run", "--label", "b", saveModule(sh, "hello.wasm", tiny.Print("hello")))
	says(waiter, "--label b", 1)

	children := liveChildren(worker.Pid())
	if runtime.GOOS == "linux" && len(children) != 1 {
		t.Fatalf("the worker has the children %v; want one", children)
	}
	worker.Kill()
	for _, child := range children {
		rig.Until(t, "the spinning child dies with its worker", func() bool {
			_, live := liveParent(child)
			return !live
		})
	}
	rig.Restart(worker)
	says(spinner, "up\n", 2)

	rig.Restart(home)
	says(spinner, "up\n", 3)
	says(spinner, "attempt 3", 1)

	c.AddWorker(home, "--label", "b")
	if code := waiter.Wait(); code != 0 || waiter.Stdout.String() != "hello" {
		t.Fatalf("the queued agent gave %d and %q", code, waiter.Stdout)
	}
	if runtime.GOOS == "windows" {
		return // it cannot send Ctrl-C to one process
	}

	// With the WAN down, Ctrl-C frees the only slot, and a new agent takes it.
	c.Links[0].Cut()
	if spinner.Signal(os.Interrupt); spinner.Wait() != 130 {
		t.Fatalf("Ctrl-C gave %d", spinner.Wait())
	}
	if got := c.At(home).Run("run", "--label", "a", "hello.wasm"); got != "hello" {
		t.Fatalf("got %q", got)
	}
}

// bulkLinks stops a station, and returns what makes its calls to a hub.
func bulkLinks(t *testing.T, station *rig.Process) func(hub *rig.Process) blob.Call {
	station.Kill()
	dir, err := store.OpenDir(station.Dir, "station")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dir.Close() })
	self, err := node.Load(rig.Context(t), dir, proto.Role_ROLE_STATION, node.Joining{}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return func(hub *rig.Process) blob.Call {
		conn, err := wire.Dial(rig.Context(t), hub.Address, wire.BulkRoute, self.DialConfig(node.AnyHub))
		if err != nil {
			t.Fatal(err)
		}
		var receiver sync.WaitGroup
		receiver.Go(func() { _ = conn.Serve(func(*proto.Frame) {}) })
		t.Cleanup(receiver.Wait)
		t.Cleanup(conn.Close)
		return func(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
			for backoff := new(bell.Backoff); ; { // an election may outlast a hub's patience
				if reply, err := conn.Call(ctx, f); reply == nil || !errors.Is(err, fault.Unavailable) || conn.Err() != nil || !backoff.Sleep(ctx) {
					return reply, err
				}
			}
		}
	}
}

func TestABlobCrossesTheHubsWhileTheLeaderChanges(t *testing.T) {
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 2})
	ctx, leader := rig.Context(t), c.Leader()
	sender, reader := bulkLinks(t, c.Stations[0]), bulkLinks(t, c.Stations[1])
	data := arbitraryBytes(8*blob.ChunkSize + 7)
	name, puts := blob.Name(data), 0
	counted := func(call blob.Call) blob.Call {
		return func(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
			if f.GetBlob().GetPut() != nil {
				if puts++; puts == 5 {
					leader.Kill()
				}
			}
			return call(ctx, f)
		}
	}
	if err := blob.Upload(ctx, counted(sender(leader)), name, data); !errors.Is(err, fault.Unavailable) {
		t.Fatalf("an upload to a killed hub gave %v", err)
	}
	next := c.Leader()
	if _, err := blob.Fetch(ctx, reader(next), name); !errors.Is(err, fault.NotFound) {
		t.Fatalf("reading half a blob gave %v", err)
	}
	if err := blob.Upload(ctx, counted(sender(next)), name, data); err != nil || puts != 9+1 {
		t.Fatalf("9 chunks took %d puts; want only the lost one again: %v", puts, err)
	}
	if err := blob.Upload(ctx, sender(next), blob.Name([]byte("right")), []byte("wrong")); !errors.Is(err, fault.Invalid) {
		t.Fatalf("data with another hash gave %v", err)
	}
	rig.Restart(leader)
	for _, hub := range c.Hubs {
		if got, err := blob.Fetch(ctx, reader(hub), name); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s gave %d of %d bytes: %v", hub.Name, len(got), len(data), err)
		}
	}
}
