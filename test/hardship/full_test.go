package hardship

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/test/rig"
)

// writer publishes to the group "log", and remembers what became of each message.
type writer struct {
	t       *testing.T
	ctx     context.Context
	client  *baton.Client
	log     *baton.Group
	sent    int
	ordered map[uint64][]byte
}

func newWriter(t *testing.T, client *baton.Client) *writer {
	w := &writer{t: t, ctx: rig.Context(t), client: client, log: client.Group("log"), ordered: map[uint64][]byte{}}
	need(t, w.log.Create(w.ctx, baton.GroupConfig{History: true}))
	w.untilTaken()
	return w
}

// send returns a function that waits until the message is ordered or refused.
func (w *writer) send(options ...baton.PublishOption) (*baton.Pending, func() error) {
	w.sent++
	data := noise(w.sent, 3000)
	pending, err := w.log.PublishAsync(w.ctx, data, options...)
	need(w.t, err)
	return pending, func() error {
		seq, err := pending.Ordered(w.ctx)
		if err == nil {
			w.ordered[seq] = data
		}
		return err
	}
}

func (w *writer) untilRefused(text string, options ...baton.PublishOption) {
	w.t.Helper()
	rig.Until(w.t, "a message is refused", func() bool {
		_, outcome := w.send(options...)
		err := outcome()
		if err != nil {
			wantError(w.t, err, baton.ErrFull, text)
		}
		return err != nil
	})
}

func (w *writer) untilTaken(options ...baton.PublishOption) {
	w.t.Helper()
	rig.Until(w.t, "a message is taken", func() bool {
		_, outcome := w.send(options...)
		err := outcome()
		if !errors.Is(err, baton.ErrFull) {
			need(w.t, err)
		}
		return err == nil
	})
}

// verify checks that the group holds each message that was ordered, and none that was refused.
func (w *writer) verify(reader *baton.Client) {
	w.t.Helper()
	messages, err := history(w.ctx, reader.Group("log"))
	need(w.t, err)
	for seq, data := range w.ordered {
		if !bytes.Equal(messages[seq], data) {
			w.t.Errorf("message %d is lost or changed", seq)
		}
	}
	if len(messages) != len(w.ordered) {
		w.t.Errorf("the group has %d messages, and %d were ordered", len(messages), len(w.ordered))
	}
}

func wantError(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v; want %v with %q", err, kind, text)
	}
}

func leave(free int64, servers ...*server) {
	for _, s := range servers {
		s.disk.free.Store(free)
	}
}

func takeATurn(ctx context.Context, client *baton.Client, name string) error {
	hold, err := client.Lock(ctx, name)
	if err != nil {
		return err
	}
	return hold.Release()
}

func TestNearlyFullHubsRefuseGrowthAndServeTheRest(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, 0)
	client := c.dial("", c.servers[0])
	w := newWriter(t, client)
	need(t, client.Group("old").Create(w.ctx, baton.GroupConfig{}))
	sale := client.Auction("sale")
	need(t, sale.Create(w.ctx, baton.AuctionConfig{}))

	leave(store.Reserve/2, c.servers[1:]...) // not the client's own hub, which must hear of it from the others
	w.untilRefused("hub2, hub3")
	_, err := sale.Upload(w.ctx, append([]byte("\x89PNG\r\n\x1a\n"), noise(0, blob.ChunkSize)...))
	wantError(t, err, baton.ErrFull, "free some space")
	stored, outcome := w.send(baton.Stored())
	_, err = stored.Wait(w.ctx)
	need(t, err, takeATurn(w.ctx, client, "lift"), client.Group("old").Delete(w.ctx))
	w.verify(client)

	leave(diskSize, c.servers[1]) // a majority has room
	need(t, outcome())
	w.untilTaken()
	w.verify(client)
}

func TestAsRoomRunsShortTheLargestGroupsStopFirst(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, 0)
	client := c.dial("", c.servers[0])
	large := newWriter(t, client)
	for i := range 3 {
		data := noise(-i, 1<<20)
		seq, err := large.log.Publish(large.ctx, data)
		need(t, err)
		large.ordered[seq] = data
	}
	small := client.Group("stop")
	need(t, small.Create(large.ctx, baton.GroupConfig{}))

	for _, free := range []int64{store.Reserve + 1<<20, store.Reserve * 3 / 4} {
		leave(free, c.servers...)
		large.untilRefused("the largest groups")
		_, err := small.Publish(large.ctx, []byte("STOP"))
		need(t, err)
	}
	leave(diskSize, c.servers...)
	large.untilTaken()
	large.verify(client)
}

func TestFullHubsWaitAndThenGoOn(t *testing.T) {
	if testing.Short() {
		t.Skip("it is too slow under the race detector")
	}
	t.Parallel()
	c := newCluster(t, 3, 0)
	client := c.dial("", c.servers[0])
	w := newWriter(t, client)
	defer leave(diskSize, c.servers...) // or a server that stops would end the process

	leave(1, c.servers[2]) // so its next write is torn
	for range 3 {
		w.untilTaken()
	}
	leave(1, c.servers[:2]...)
	_, outcome := w.send()
	wantError(t, client.Group("new").Create(w.ctx, baton.GroupConfig{}), baton.ErrUnavailable, "")
	rig.Until(t, "the disk has filled", func() bool { return c.servers[0].disk.free.Load() == 0 || c.servers[1].disk.free.Load() == 0 })

	leave(diskSize, c.servers...)
	if err := outcome(); !errors.Is(err, baton.ErrFull) {
		need(t, err)
	}
	w.untilTaken()
	need(t, takeATurn(w.ctx, client, "lift"))
	c.stop(c.servers...)
	c.start(c.servers...)
	for _, s := range c.servers {
		w.verify(c.dial("", s))
	}
}

func TestAFullStationRefusesToStoreAndServesTheRest(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 1)
	site := c.servers[1]
	client := c.dial("", site)
	w := newWriter(t, client)
	defer leave(diskSize, site)
	first, err := client.Submit(w.ctx, baton.Agent{Service: "echo"})
	need(t, err)

	for i, free := range []int64{store.Reserve / 2, 0} {
		leave(free, site)
		w.untilRefused("at the station site1, the disk is", baton.Stored())
		for _, size := range []int{1, inputSize} {
			_, err = client.Submit(w.ctx, baton.Agent{Service: "echo", Input: noise(i, size)})
			wantError(t, err, baton.ErrFull, "free some space")
		}
		w.untilTaken()
		need(t, takeATurn(w.ctx, client, fmt.Sprint("lift", i)))
	}
	cancelled := make(chan error, 1)
	go func() { cancelled <- client.CancelAgent(w.ctx, first) }() // this write finds the disk full
	rig.Until(t, "the write waits", func() bool {
		_, err = client.Submit(w.ctx, baton.Agent{Service: "echo"})
		return err != nil && strings.Contains(err.Error(), "the disk is full")
	})
	w.untilRefused("the disk is full", baton.Stored())
	w.untilTaken()

	leave(diskSize, site)
	need(t, <-cancelled)
	w.untilTaken(baton.Stored())
	_, err = client.Submit(w.ctx, baton.Agent{Service: "echo", Input: noise(0, inputSize)})
	need(t, err)
	c.stop(site)
	c.start(site)
	client = c.dial("", site)
	if status, err := client.Agent(w.ctx, first); err != nil || status.State != "cancelled" {
		t.Errorf("the first agent is %+v, %v", status, err)
	}
	w.verify(client)
}
