package test

import (
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestAClerkChecksAndTakesBackAHammer(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	clerk := c.At(c.Hubs...)
	clerk.Run("auction", "create", "gala", "--lots", auctionFile(t, c.Home, "lots.csv", "lot,title,start\n3,Vase,100\n4,Jug,10\n"))
	clerk.Run("auction", "start", "gala")
	clerk.Run("auction", "bid", "gala", "3", "100", "--for", "42", "--exact")
	late := clerk.Run("auction", "bid", "gala", "3", "150", "--for", "Ann")

	clerk.Fails(1, `lot "3" stays open: it would be sold to paddle 1001 for 102.50 USD`, "auction", "close", "gala", "3", "--expect", "100")
	clerk.Fails(1, "not sold to paddle 42", "auction", "close", "gala", "3", "--expect", "102.50", "--paddle", "42")
	clerk.Fails(1, "not unsold", "auction", "close", "gala", "3", "--expect", "unsold")
	clerk.Fails(65, "--expect", "auction", "close", "gala", "3", "--expect", "")
	clerk.Fails(64, "one lot", "auction", "close", "gala", "--expect", "100")
	if got := clerk.Run("auction", "close", "gala", "--dry-run"); got != "closing would sell 1 of the open lots, and leave 1 unsold" {
		t.Errorf("the dry run says %q", got)
	}
	clerk.Run("auction", "close", "gala", "3", "--expect", "102.50")

	forecast := "without bid " + late + ", lot 3 is sold to 42 for 100.00 USD"
	if got := clerk.Run("auction", "void", "gala", late, "--dry-run"); got != forecast {
		t.Errorf("the dry run says %q", got)
	}
	if r := clerk.Try("", "auction", "void", "gala", late, "--why", "after the hammer"); r.Code != 0 || !strings.Contains(r.Stderr, forecast) {
		t.Errorf("the void gives %+v", r)
	}
	if got := clerk.Run("auction", "bids", "gala", "3"); !strings.Contains(got, "voided: after the hammer") {
		t.Errorf("the history is\n%s", got)
	}

	clerk.Run("auction", "reopen", "gala", "3")
	clerk.Run("auction", "bid", "gala", "3", "120", "--for", "7", "--exact")
	clerk.Run("auction", "close", "gala", "4", "--expect", "unsold")
	clerk.Run("auction", "close", "gala")
	clerk.Fails(1, "final", "auction", "reopen", "gala", "3")
	if got := clerk.Run("auction", "results", "gala"); !strings.Contains(got, "3,Vase,sold,7,120.00,2") {
		t.Errorf("the results are\n%s", got)
	}
	if got := clerk.Run("auction", "watch", "gala"); !strings.Contains(got, "lot 3 reopened: paddle 42 leads at 100.00") {
		t.Errorf("the events are\n%s", got)
	}
	clerk.Run("auction", "verify", auctionFile(t, c.Home, "record", clerk.Run("auction", "export", "gala")+"\n"))
}
