package test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// newestEntry returns the number of a group's newest entry.
func newestEntry(t *testing.T, g *baton.Group) (seq uint64) {
	for e, err := range g.Entries(rig.Context(t), baton.From(1), baton.NoFollow()) {
		if err != nil {
			t.Fatal(err)
		}
		seq = e.Last
	}
	return seq
}

func groupNode(c *rig.Cluster, role, name string, flags ...string) *rig.Process {
	token := c.Run("token", "create", name, "--role", role)
	return c.Serve(append([]string{role, "--data", filepath.Join(c.Home, name), "--token", token}, flags...)...)
}

func TestGroupSendIsCutAtEachFrame(t *testing.T) {
	t.Parallel()
	c, ctx := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1}), rig.Context(t)
	wan := rig.NewGate(t, c.Hubs[0].Address)
	near := groupNode(c, "station", "near", "--listen", rig.FreeAddress(), "--join", wan.Address)
	lan := rig.NewGate(t, near.Address)
	c.Run("group", "create", "ops", "--max-count", "1")
	witness, message := c.Dial(baton.Config{}, c.Hubs...).Group("ops"), make([]byte, 20<<10)

	want := uint64(1)
	for _, options := range [][]baton.PublishOption{nil, {baton.Stored()}} {
		for frame, lost := range []*rig.Swallow{&lan.Up, &wan.Up, &wan.Down, &lan.Down} {
			c.At(near).Run("group", "list") // it has its link to the hub again
			client := c.Dial(baton.Config{Stations: []string{lan.Address}}, c.Stations...)
			lost.On.Store(true)
			pending, err := client.Group("ops").PublishAsync(ctx, message, options...)
			if err != nil {
				t.Fatal(err)
			}
			want++
			rig.Until(t, "the frame is lost", func() bool {
				if frame < 2 {
					return lost.Bytes.Load() >= int64(len(message))
				}
				return newestEntry(t, witness) == want && lost.Bytes.Load() > 0
			})
			trimmed := uint64(0)
			if frame == 3 { // the message is trimmed, and the hub restarts, before the retry
				if _, err := witness.Publish(ctx, nil); err != nil {
					t.Fatal(err)
				}
				trimmed++
				rig.Restart(c.Hubs...)
			}
			lan.Reset()
			if seq, err := pending.Ordered(ctx); seq != want || err != nil {
				t.Fatalf("with frame %d lost, the answer is %d, %v; want %d", frame, seq, err, want)
			}
			if at, _ := client.Station(); at != "site1" {
				t.Errorf("the answer came through %s", at)
			}
			wan.Reset()
			// This goes behind any copy that the first station still has.
			want += trimmed + 1
			c.At(near).Run("pub", "ops", "fence", "--stored")
			rig.Until(t, "the first station has delivered", func() bool { return strings.HasSuffix(c.Run("sub", "ops", "--from", "1", "--no-follow"), "fence") })
			if seq := newestEntry(t, witness); seq != want {
				t.Fatalf("with frame %d lost, the group ends at %d, not %d", frame, seq, want)
			}
		}
	}
}

func TestGroupSpoolOutlastsEveryone(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	ann, annCreds := groupUser(c, c.Stations[0], "ann")
	for _, name := range []string{"gone", "moved"} {
		ann.Run("group", "create", name)
	}
	ann.At(c.Stations[1]).Run("group", "list")
	var lines []string
	for i := range 10_000 { // more than a window
		lines = append(lines, fmt.Sprint("line", i))
	}
	text := strings.Join(lines, "\n")
	c.Hubs[0].Kill()
	if r := ann.Try(text, "pub", "gone", "--stored"); r.Code != 0 || r.Stdout != strings.Repeat("stored\n", len(lines)) {
		t.Fatalf("pub exited with %d after %d lines: %s", r.Code, strings.Count(r.Stdout, "\n"), r.Stderr)
	}
	if err := os.RemoveAll(annCreds + ".state"); err != nil { // only the station has those now
		t.Fatal(err)
	}
	groupPrints(ann, "pub moved a --stored", "stored")
	rig.Restart(c.Stations[0])
	groupPrints(ann, "pub moved b --stored --json", `{"stored":true}`)

	// The sender turns up at the other station, while the first is still cut off.
	c.Links[0].Cut()
	rig.Restart(c.Hubs...)
	there := ann.At(c.Stations[1])
	groupPrints(there, "pub moved c", "4")
	groupPrints(ann, "pub gone last --stored", "stored")
	c.Links[0].Mend()
	groupPrints(there, fmt.Sprint("sub gone --from 1 --count ", len(lines)+1), text+"\nlast")
	groupPrints(there, "sub moved --from 1 --no-follow", "a\nb\nc")
	groupPrints(there, "pub gone end", fmt.Sprint(len(lines)+3))
	groupPrints(there, "inbox --no-follow", "")
}

func TestGroupFullSpool(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true, StationFlags: []string{"--spool-size", "150KiB"}})
	s, large := c.At(c.Stations...), strings.Repeat("x", 100<<10)
	s.Run("group", "create", "ops")
	c.Links[0].Cut()
	groupPrints(s, "pub ops --stored 1"+large, "stored")
	s.Fails(1, "spool of the station site1 is full", "pub", "ops", "--stored", "2"+large)
	if r := s.Try("3"+large, "pub", "ops", "--stored"); r.Code != 1 || !strings.Contains(r.Stderr, "line 1 was left out") {
		t.Errorf("a line that finds no room: %+v", r)
	}
	groupPrints(s, "pub ops --stored small", "stored")
	c.Links[0].Mend()
	groupPrints(s, "pub ops ordered", "4")
	groupPrints(s, "pub ops --stored 4"+large, "stored")
	if got := s.Run("sub", "ops", "--from", "1", "--count", "4"); strings.ReplaceAll(got, large, "") != "1\nsmall\nordered\n4" {
		t.Errorf("the group has %.100q", strings.ReplaceAll(got, large, ""))
	}
}

func TestGroupOutboxOnDisk(t *testing.T) {
	t.Parallel()
	c, ctx := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true}), rig.Context(t)
	s, state := c.At(c.Stations...), c.Admin+".state"
	s.Run("group", "create", "ops")
	outbox := func() []byte {
		paths, _ := filepath.Glob(filepath.Join(state, "outbox-"+strings.Repeat("?", 16)))
		data, _ := os.ReadFile(strings.Join(paths, "")) // there may be none yet
		return data
	}
	c.Links[0].Cut()
	killed := s.Start("baton", "pub", "ops", "first")
	rig.Until(t, "the message is on disk", func() bool { return bytes.Contains(outbox(), []byte("first")) })
	if _, err := baton.Dial(ctx, baton.Config{Creds: c.Admin, StateDir: state}); !errors.Is(err, baton.ErrBusy) {
		t.Errorf("a second client in one state directory: %v", err)
	}
	groupPrints(c.Shell, "pub ops concurrent", "2")
	killed.Kill()
	groupPrints(c.Shell, "pub ops second", "4")
	if left := outbox(); len(left) > 0 {
		t.Errorf("the outbox still has %q", left)
	}

	// A file in the directory's place stops even a user whom permissions do not.
	if err := errors.Join(os.RemoveAll(state), os.WriteFile(state, nil, 0o400)); err != nil {
		t.Fatal(err)
	}
	groupPrints(c.Shell, "pub ops third", "5")
	groupPrints(c.Shell, "sub ops --from 1 --no-follow", "concurrent\nfirst\nsecond\nthird")
	if _, err := baton.Dial(ctx, baton.Config{Creds: c.Admin, StateDir: state}); !errors.Is(err, baton.ErrInvalid) {
		t.Errorf("a client that must have its state directory: %v", err)
	}
}

func TestGroupStationLeavesAHubWithNoMajority(t *testing.T) {
	c := rig.NewCluster(t, rig.Layout{Hubs: 2})
	probe, err := net.Listen("tcp", rig.FreeAddress())
	if err != nil {
		t.Fatal(err)
	}
	address := probe.Addr().String()
	_ = probe.Close()
	peers := rig.NewLink(t, 0, address) // the other hubs reach the third only through this
	groupNode(c, "hub", "hub3", "--listen", address, "--advertise", peers.Addresses[0], "--join", c.Hubs[0].Address)
	station := groupNode(c, "station", "site", "--listen", rig.FreeAddress(), "--join", address+","+c.Hubs[0].Address)
	c.Run("group", "create", "ops")
	c.Run("pub", "ops", "before")
	follower := groupFollower(c.At(station), "sub ops --from 1 --count 2")
	peers.Cut()
	c.Run("pub", "ops", "after")
	t.Parallel() // only now, so that other tests run while the hub finds out
	if code := follower.Wait(); code != 0 || follower.Stdout.String() != "before\nafter\n" {
		t.Errorf("the follower exited with %d after %q", code, follower.Stdout)
	}
	if log := station.Stderr.String(); !strings.Contains(log, "looking for a hub") {
		t.Errorf("the station never moved:\n%s", log)
	}
}
