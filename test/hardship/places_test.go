package hardship

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// placedTrial is a site that starts with no hub in reach, and all that its clients have been told.
type placedTrial struct {
	outage
	messages map[uint64][]byte
	fence    uint64
	serial   atomic.Int64
}

func newPlacedCluster(t *testing.T, config baton.GroupConfig) *cluster {
	c := newCluster(t, 1, 1)
	ctx, admin := rig.Context(t), c.connect(baton.Config{}, c.servers[1])
	need(t, admin.Place(ctx, "wh/", baton.PlaceConfig{Site: "site1"}), admin.Group("wh/log").Create(ctx, config), admin.Close())
	return c
}

func newPlacedTrial(t *testing.T, seed uint64) *placedTrial {
	c := newPlacedCluster(t, baton.GroupConfig{History: true})
	c.stop(c.servers...)
	return &placedTrial{outage: newOutage(c, seed), messages: map[uint64][]byte{}}
}

func (x *placedTrial) round(_ int, planted bool) error {
	site := x.servers[1]
	x.start(site)
	client := x.connect(baton.Config{}, site)
	if err := x.check(client); err != nil {
		return errors.Join(err, client.Close())
	}
	site.disk.skipsSyncs.Store(planted)
	x.strike(30+x.rng.Int32N(100), writes, func() {},
		func(ctx context.Context) {
			data := noise(int(x.serial.Add(1)), storedSize)
			seq, err := client.Group("wh/log").Publish(ctx, data)
			x.told(err, func() { x.messages[seq] = data })
		},
		func(ctx context.Context) {
			fence, err := client.LockKept(ctx, "cart", []string{fmt.Sprint("wh/bay/", x.serial.Add(1))})
			x.told(err, func() { x.fence = fence })
		})
	_ = client.Close() // what it had not been told does not count
	x.restore()
	return nil
}

func (x *placedTrial) check(client *baton.Client) error {
	ctx := rig.Context(x.t)
	messages, err := history(ctx, client.Group("wh/log"))
	need(x.t, err)
	for seq, data := range x.messages {
		if !bytes.Equal(messages[seq], data) {
			return forgotten("entry %d", seq)
		}
	}
	fence, err := client.LockKept(ctx, "cart", []string{fmt.Sprint("wh/bay/", x.serial.Add(1))})
	need(x.t, err)
	if fence <= x.fence {
		return forgotten("the fence %d, since %d has come after it", x.fence, fence)
	}
	return nil
}

// finish checks the hubs' copy, which must catch up by itself.
func (x *placedTrial) finish() error {
	x.start(x.servers...)
	awaitCopied(x.cluster)
	client := x.connect(baton.Config{}, x.servers[0])
	return errors.Join(x.check(client), client.Close())
}

func awaitCopied(c *cluster) {
	admin := c.connect(baton.Config{}, c.servers[0])
	defer admin.Close()
	rig.Until(c.t, "the hubs' copy is up to date", func() bool {
		places, err := admin.Places(rig.Context(c.t))
		return err == nil && places.Placements[0].Behind == 0
	})
}

func TestPowerCutsOnASiteThatIsCutOffLoseNothingAcknowledged(t *testing.T) {
	t.Parallel()
	cutPower(t, 24, func(t *testing.T, seed uint64) trial { return newPlacedTrial(t, seed) })

	planted := newPlacedTrial(t, 0)
	planted.keptPercent = 0
	need(t, planted.round(0, true))
	if err := planted.finish(); !errors.Is(err, errForgotten) {
		t.Errorf("with no syncs, the check says: %v", err)
	}
}

func TestASiteThatIsShortOfRoomTrimsWhatTheHubsLack(t *testing.T) {
	t.Parallel()
	c := newPlacedCluster(t, baton.GroupConfig{History: true, MaxCount: 2})
	hub, site := c.servers[0], c.servers[1]
	c.stop(hub)
	ctx, g := rig.Context(t), c.dial(c.admin, site).Group("wh/log")
	for n := range 10 {
		_, err := g.Publish(ctx, noise(n, storedSize))
		need(t, err)
	}
	kept := func(g *baton.Group) int {
		messages, err := collect(g.Entries(ctx, baton.From(2), baton.NoFollow()))
		need(t, err)
		if messages[0].Kind == baton.KindGap {
			return len(messages) - 1
		}
		return len(messages)
	}
	if n := kept(g); n != 10 {
		t.Fatalf("with room to spare, the site kept %d of the 10 messages that the hubs lack", n)
	}
	leave(1<<20, site)
	rig.Until(t, "the site has trimmed", func() bool { return kept(g) == 2 })

	leave(1<<40, site)
	c.start(hub)
	awaitCopied(c)
	if n := kept(c.dial(c.admin, hub).Group("wh/log")); n != 2 {
		t.Errorf("the hubs' copy has %d messages after its gap", n)
	}
}
