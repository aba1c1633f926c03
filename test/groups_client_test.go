package test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func createGroup(t testing.TB, c *baton.Client) *baton.Group {
	g := c.Group("ops")
	if err := g.Create(rig.Context(t), baton.GroupConfig{}); err != nil {
		t.Fatal(err)
	}
	return g
}

// openReader returns a reader of the group's messages that is known to have started.
func openReader(t testing.TB, g *baton.Group) func() (baton.Entry, error, bool) {
	next, stop := iter.Pull2(g.Entries(rig.Context(t), baton.From(1)))
	t.Cleanup(stop)
	if e, err, _ := next(); err != nil || e.Kind != baton.KindJoined {
		t.Fatalf("the first entry is %+v, %v", e, err)
	}
	return next
}

// publishMany sends n messages, with up to window of them in flight, to a group that has no other sender.
func publishMany(t testing.TB, g *baton.Group, n, window int, message func(i int) []byte) error {
	ctx, flying := rig.Context(t), make([]*baton.Pending, window)
	for i := range n + window {
		if i >= window {
			if seq, err := flying[i%window].Wait(ctx); err != nil || seq != uint64(i-window+2) {
				return errors.Join(fmt.Errorf("message %d got the number %d", i-window, seq), err)
			}
		}
		if i < n {
			var err error
			if flying[i%window], err = g.PublishAsync(ctx, message(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestGroupFollowsAClientThatMoves(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, groupLayout)
	client := c.Dial(baton.Config{}, c.Stations...)
	g := createGroup(t, client)
	next := openReader(t, g)

	// The sender stays a bounded way ahead of the reader, so both are in mid-stream at every move.
	const total, ahead = 20000, 1500
	lead := make(chan struct{}, ahead)
	var sender errgroup.Group
	sender.Go(func() error {
		return publishMany(t, g, total, 1024, func(i int) []byte {
			select {
			case lead <- struct{}{}:
			case <-t.Context().Done():
			}
			return fmt.Append(nil, i)
		})
	})
	for i := range total {
		if e, err, _ := next(); err != nil || e.Seq != uint64(i+2) || string(e.Data) != fmt.Sprint(i) || e.Sender != client.Name() {
			t.Fatalf("message %d is %+v, %v", i, e, err)
		}
		<-lead
		_, address := client.Station()
		here, there := c.Stations[0], c.Stations[1]
		if address == there.Address {
			here, there = there, here
		}
		if i%5000 == 2250 {
			rig.Restart(here)
		} else if i%500 == 0 {
			if err := client.MoveTo(rig.Context(t), there.Address); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := sender.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestGroupSizesAndClose(t *testing.T) {
	t.Parallel()
	c, ctx := rig.NewCluster(t, rig.Layout{Hubs: 1}), rig.Context(t)
	client := c.Dial(baton.Config{})
	g := createGroup(t, client)
	messages := [][]byte{{}, bytes.Repeat([]byte{0, 0xff}, baton.MaxMessage/2), {'\n'}}
	for _, m := range messages {
		if _, err := g.PublishAsync(ctx, make([]byte, baton.MaxMessage+1)); !errors.Is(err, baton.ErrTooLarge) {
			t.Errorf("one byte too many: %v", err)
		}
		if _, err := g.PublishAsync(ctx, m); err != nil {
			t.Fatal(err)
		}
	}
	if err := client.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := g.Publish(ctx, nil); !errors.Is(err, baton.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	var got [][]byte
	for e, err := range c.Dial(baton.Config{}).Group("ops").Entries(ctx, baton.From(2), baton.NoFollow()) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, e.Data)
	}
	if !slices.EqualFunc(got, messages, bytes.Equal) {
		t.Errorf("read %.10q", got)
	}
}

func TestGroupCrossesTheWANOnceAndWaitsForNoReader(t *testing.T) {
	if testing.Short() {
		t.Skip("it must send more than a station remembers")
	}
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	g := createGroup(t, c.Dial(baton.Config{}, c.Hubs...))
	remote := c.Dial(baton.Config{}, c.Stations...).Group("ops")
	stalled := openReader(t, remote) // on the same link as the healthy ones
	healthy := []func() (baton.Entry, error, bool){openReader(t, remote), openReader(t, remote), openReader(t, remote)}

	const count, size = 100, 512 << 10 // more than the stalled reader's window and the station's memory together
	message := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, size) }
	expect := func(next func() (baton.Entry, error, bool), i int) {
		if e, err, _ := next(); err != nil || e.Seq != uint64(i+2) || !bytes.Equal(e.Data, message(i)) {
			t.Fatalf("in place of message %d came entry %d, %v", i, e.Seq, err)
		}
	}
	for i := range count {
		if _, err := g.Publish(rig.Context(t), message(i)); err != nil {
			t.Fatal(err)
		}
		for _, next := range healthy {
			expect(next, i)
		}
	}
	live := c.Links[0].Down.Load()
	if live > count*size*11/10 {
		t.Errorf("%d bytes of messages took %d on the link", count*size, live)
	}
	for i := range count {
		expect(stalled, i)
	}
	if fetched := c.Links[0].Down.Load() - live; fetched < size || fetched > count*size/2 {
		t.Errorf("the stalled reader took %d bytes from the hub; it should need only the oldest messages", fetched)
	}
}
