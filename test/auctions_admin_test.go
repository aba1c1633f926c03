package test

import (
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestAnAdminManagesAuctionsThatItCannotRead(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	ctx, admin := rig.Context(t), c.At(c.Hubs...)
	owner := c.Dial(baton.Config{Creds: c.User("owner")}, c.Hubs...)
	heir := admin.With("BATON_CREDS=" + c.User("heir"))

	const pictureBytes = 300_000
	picture, err := owner.Auction("large").Upload(ctx, []byte("GIF89a"+strings.Repeat("x", pictureBytes)))
	auctionOK(t, err)
	startAuction(t, owner, "large", baton.AuctionConfig{InvitedOnly: true, Lots: []baton.Lot{{ID: "1", Pictures: []baton.Picture{picture}}}})
	startAuction(t, owner, "small", baton.AuctionConfig{InvitedOnly: true, Lots: []baton.Lot{{ID: "1"}}})
	admin.Run("identity", "revoke", "owner")

	list := auctionJSON(t, admin.Run("auction", "list", "--json"))
	if len(list) != 2 {
		t.Fatalf("an admin lists %v", list)
	}
	large, _ := list[0]["bytes"].(float64)
	small, _ := list[1]["bytes"].(float64)
	if large < pictureBytes || large > pictureBytes+5000 || small == 0 || small > 5000 {
		t.Errorf("an admin lists %v", list)
	}

	heir.Fails(77, "only an admin", "auction", "owner", "small", "heir")
	heir.Fails(77, "not been invited", "auction", "delete", "small")
	admin.Fails(77, "give it to somebody else", "auction", "owner", "small", c.Dial(baton.Config{}, c.Hubs...).Name())
	admin.Run("auction", "owner", "small", "heir")
	admin.Fails(77, "not been invited", "auction", "lots", "small")
	heir.Run("auction", "close", "small")
	record := heir.Run("auction", "export", "small")
	if !strings.Contains(record, `"owner":"heir"`) {
		t.Errorf("the record has no new owner:\n%s", record)
	}
	heir.Run("auction", "verify", auctionFile(t, c.Home, "record", record+"\n"))

	admin.Run("auction", "delete", "large")
	heir.Run("auction", "delete", "small")
	if got := admin.Run("auction", "list", "--json"); got != "" {
		t.Errorf("what is left is %s", got)
	}
}
