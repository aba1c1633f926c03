package test

import (
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestAPaddleIsOneBidderHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	clerk := c.At(c.Hubs...)
	clerk.Run("auction", "create", "gala", "--lots", auctionFile(t, c.Home, "lots.csv", "lot,title,start\n1,Vase,10\n2,Jug,10\n"))
	clerk.Run("auction", "start", "gala")

	unclear := auctionFile(t, c.Home, "unclear.csv", "lot,paddle,amount\n1,7,20\n1,\"2,000\",30\n")
	clerk.Fails(65, `row 3: "2,000" could be paddle 2000 or paddle 2`, "auction", "import", "gala", unclear)
	clerk.Run("auction", "import", "gala", auctionFile(t, c.Home, "bids.csv", "lot,paddle,amount\n1,\"1,001\",20\n1,４１,30\n"))
	clerk.Run("auction", "bid", "gala", "2", "20", "--for", "41.0")
	clerk.Fails(65, "neither a name nor a paddle", "auction", "bid", "gala", "2", "30", "--for", "41.5")
	clerk.Run("auction", "close", "gala", "2", "--expect", "10", "--paddle", "041") // which is not octal
	clerk.Run("auction", "remove", "gala", "#41")

	got := strings.Join(strings.Fields(clerk.Run("auction", "bidders", "gala")), " ")
	if want := "PADDLE NAME KIND STATUS CONTACT 41 41 floor removed 1000 admin user owner 1001 1001 floor bidder"; got != want {
		t.Errorf("the bidders are %q", got)
	}
}
