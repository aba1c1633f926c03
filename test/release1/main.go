// Command release1 is a program written against the first release. Every later release must build it and run it unchanged.
// It needs an admin's credentials, and a worker that has the service cat.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/baton/baton"
)

func check(err error) {
	if err != nil {
		_ = log.Output(2, err.Error()) // the exit code says enough
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	admin := must(baton.Dial(ctx, baton.Config{}))
	defer admin.Close()

	token := must(admin.CreateToken(ctx, baton.TokenConfig{Name: "ann", Role: "user"}))
	config := baton.Config{Creds: filepath.Join(os.Args[1], "ann.creds"), TTL: time.Minute}
	must(baton.Login(ctx, token, config))
	ann := must(baton.Dial(ctx, config))
	defer ann.Close()
	_, address := ann.Station()
	check(ann.MoveTo(ctx, address))

	surface()
	locks(ctx, admin, ann)
	groups(ctx, admin, ann)
	auctions(ctx, admin, ann)
	agents(ctx, admin, ann)
}

func locks(ctx context.Context, admin, ann *baton.Client) {
	first := must(ann.Lock(ctx, "lift/3"))
	_, err := admin.TryLock(ctx, "lift/3")
	fmt.Println("try:", errors.Is(err, baton.ErrBusy), baton.ErrorCode(err))
	fmt.Println("holder:", must(admin.Locks(ctx, "lift/"))[0].Holders[0].Identity)
	check(first.Release())
	second := must(admin.LockAll(ctx, []string{"lift/3", "door"}))
	fmt.Println("fences rise:", second.Fence() > first.Fence(), "ended:", first.Context().Err() != nil)
	check(second.Release())

	for _, c := range []*baton.Client{admin, ann} {
		must(c.Lock(ctx, "map", baton.Shared()))
		must(c.Lock(ctx, "bays", baton.Limit(2), baton.Priority(1)))
	}
	kept := must(ann.LockKept(ctx, "robot", []string{"dock"}))
	fmt.Println("kept:", kept == must(ann.LockKept(ctx, "robot", []string{"dock"})))
	check(ann.Unlock(ctx, "robot", "dock"))
	lead := must(ann.Election("chief").Campaign(ctx, "here"))
	fmt.Println("leader:", must(admin.Election("chief").Leader(ctx)).Value)
	check(lead.Resign())
}

func groups(ctx context.Context, admin, ann *baton.Client) {
	g := admin.Group("ops")
	check(g.Create(ctx, baton.GroupConfig{History: true}))
	_, err := ann.Group("ops").Publish(ctx, []byte("early"))
	fmt.Println("outsider:", errors.Is(err, baton.ErrDenied))
	check(g.Invite(ctx, "ann"))
	check(ann.Group("ops").Join(ctx))
	fmt.Println("sent:", must(g.Publish(ctx, []byte("one"), baton.Key("k"))), must(g.Publish(ctx, []byte("one"), baton.Key("k"))))
	fmt.Println("sent:", must(must(ann.Group("ops").PublishAsync(ctx, []byte("two"))).Wait(ctx)))
	for entry, err := range ann.Group("ops").Entries(ctx, baton.From(1), baton.NoFollow()) {
		check(err)
		fmt.Printf("entry: %d %s %s %q\n", entry.Seq, entry.Kind, entry.Sender, entry.Data)
	}
}

func auctions(ctx context.Context, admin, ann *baton.Client) {
	sale := admin.Auction("gala")
	check(sale.Create(ctx, baton.AuctionConfig{Lots: []baton.Lot{{ID: "27A", Title: "Vase", Start: 1000}}}))
	check(sale.Start(ctx))
	check(ann.Auction("gala").Join(ctx))
	verdict := must(ann.Auction("gala").Bid(ctx, baton.Bid{Lot: "27A", Amount: 5000}))
	fmt.Println("bids:", verdict.Outcome, must(sale.Bid(ctx, baton.Bid{Lot: "27A", Amount: 3000, For: "Room"})).Outcome)
	check(sale.Close(ctx))
	check(sale.WriteResults(ctx, os.Stdout))
	var record bytes.Buffer
	check(sale.Export(ctx, &record))
	fmt.Println("receipts:", must(baton.VerifyAuction(&record, admin.Cluster(), verdict.Receipt)).Receipts)
}

func agents(ctx context.Context, admin, ann *baton.Client) {
	_, err := ann.Run(ctx, baton.Agent{Service: "cat"})
	fmt.Println("no right:", errors.Is(err, baton.ErrDenied))
	id := must(admin.Submit(ctx, baton.Agent{Steps: []baton.Step{{Service: "cat"}, {Service: "cat"}}, Dispatch: baton.Itinerary, Input: []byte("state")}))
	result := must(admin.Wait(ctx, id, baton.Follower{}))
	fmt.Println("agent:", result.State, string(result.Output), len(must(admin.Agent(ctx, id)).Route))
}
