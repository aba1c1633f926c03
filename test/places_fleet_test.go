package test

import (
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestAnyOfAndTopicRightsAtAPlacedSite(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	ctx, bays := rig.Context(t), []string{"wh1/bay/2", "wh1/bay/1"}
	near, far := c.Dial(baton.Config{}, c.Stations[0]), c.Dial(baton.Config{}, c.Stations[1])
	type grant struct {
		name  string
		fence uint64
		err   error
	}
	park := func(client *baton.Client, owner string) (g grant) {
		g.name, g.fence, g.err = client.LockAnyKept(ctx, owner, bays)
		return g
	}

	// Two holds and a wait begin at the hubs, and go with the prefix.
	first, second := park(near, "r1"), park(near, "r2")
	third := make(chan grant, 1)
	go func() { third <- park(far, "r3") }()
	awaitParties(t, near, "wh1/bay/1", 1, 1)
	auctionOK(t, near.Place(ctx, "wh1/", baton.PlaceConfig{Site: "site1"}))
	if again := park(far, "r2"); first.name != "wh1/bay/2" || second.name != "wh1/bay/1" || again != second {
		t.Fatalf("the owners got %v and %v, and after the move %v", first, second, again)
	}
	auctionOK(t, near.Unlock(ctx, "r2", bays...))
	if got := <-third; got.name != second.name || got.fence <= second.fence {
		t.Errorf("after %v, the waiter got %v", second, got)
	}
	c.Fails(65, "site1", "lock", "--any", "--keep", "--owner", "r4", "wh1/bay/3,elsewhere")

	// Rights hold at the site, and for a reader of the hubs' copy.
	c.Run("group", "create", "wh1/fleet", "--open", "--history")
	for _, topic := range []string{"r1/orders", "r2/orders"} {
		c.Run("pub", "wh1/fleet", "on "+topic, "--topic", topic, "--retain")
	}
	robot := c.With("BATON_CREDS=" + c.User("r1", "sub:wh1/fleet:{self}/orders", "pub:wh1/fleet:{self}/state"))
	robot.At(c.Stations[0]).Run("group", "join", "wh1/fleet")
	for _, station := range c.Stations {
		sh := robot.At(station)
		sh.Run("pub", "wh1/fleet", "idle", "--topic", "r1/state")
		sh.Fails(77, "lacks the right", "pub", "wh1/fleet", "forged", "--topic", "r1/orders")
		for _, start := range []string{"--from=1", "--retained"} {
			if got := sh.Run("sub", "wh1/fleet", "--no-follow", start); got != "on r1/orders" {
				t.Errorf("with %s at %s, it read %q", start, station.Address, got)
			}
		}
	}

	// And both hold while the site is cut off.
	c.Links[0].Cut()
	alone := robot.At(c.Stations[0])
	alone.Fails(77, "lacks the right", "pub", "wh1/fleet", "forged", "--topic", "r1/orders")
	if got := alone.Run("sub", "wh1/fleet", "--no-follow", "--retained"); got != "on r1/orders" {
		t.Errorf("cut off, it read %q", got)
	}
	hold, err := near.LockAny(ctx, append(bays, "wh1/bay/3"))
	if err != nil || hold.Name() != "wh1/bay/3" {
		t.Errorf("cut off, it got %v, %v", hold, err)
	}
}
