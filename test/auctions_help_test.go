package test

import (
	"bytes"
	"encoding/json"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func auctionOK(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// startAuction starts an auction, and returns its owner's handle.
func startAuction(t testing.TB, owner *baton.Client, name string, config baton.AuctionConfig) *baton.Auction {
	t.Helper()
	a, ctx := owner.Auction(name), rig.Context(t)
	auctionOK(t, a.Create(ctx, config), a.Start(ctx))
	return a
}

// enrolBidder is Cluster.User without two processes for each.
func enrolBidder(c *rig.Cluster, admin *baton.Client, name string) (creds string) {
	c.T.Helper()
	token, err := admin.CreateToken(rig.Context(c.T), baton.TokenConfig{Name: name, Role: "user"})
	auctionOK(c.T, err)
	enrolment, err := baton.Login(rig.Context(c.T), token, baton.Config{Creds: filepath.Join(c.Home, name+".creds"), Stations: rig.Addresses(c.Hubs...)})
	auctionOK(c.T, err)
	return enrolment.Creds
}

func joinAuction(t testing.TB, client *baton.Client, name string) *baton.Auction {
	t.Helper()
	a := client.Auction(name)
	auctionOK(t, a.Join(rig.Context(t)))
	return a
}

func wantVerdict(t testing.TB, a *baton.Auction, bid baton.Bid, want baton.BidOutcome) baton.Verdict {
	t.Helper()
	v, err := a.Bid(rig.Context(t), bid)
	if err != nil || v.Outcome != want {
		t.Fatalf("the bid %+v gives %+v, %v; want %s", bid, v, err, want)
	}
	return v
}

func auctionItems[T any](t testing.TB, items iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for item, err := range items {
		auctionOK(t, err)
		all = append(all, item)
	}
	return all
}

// verifyAuction checks a closed auction's record against some receipts.
func verifyAuction(t testing.TB, owner *baton.Client, name string, receipts ...[]byte) baton.Verified {
	t.Helper()
	var record bytes.Buffer
	auctionOK(t, owner.Auction(name).Export(rig.Context(t), &record))
	v, err := baton.VerifyAuction(&record, owner.Cluster(), receipts...)
	if err != nil || v.Receipts != len(receipts) {
		t.Fatalf("with %d receipts, the record gives %+v, %v", len(receipts), v, err)
	}
	return v
}

func auctionFile(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	auctionOK(t, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	return path
}

func auctionJSON(t testing.TB, output string) (objects []map[string]any) {
	t.Helper()
	for line := range strings.Lines(output) {
		var object map[string]any
		auctionOK(t, json.Unmarshal([]byte(line), &object))
		objects = append(objects, object)
	}
	return objects
}
