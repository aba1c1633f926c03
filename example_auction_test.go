package baton_test

import (
	"context"
	"fmt"
	"log"

	"github.com/baton/baton"
)

// A Vickrey auction, in which the owner enters two bids from the floor. The higher wins, and pays what the lower offered.
func ExampleAuction() {
	ctx := context.Background()
	client, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	sale := client.Auction("spring")
	err = sale.Create(ctx, baton.AuctionConfig{
		Kind:     baton.Vickrey,
		Currency: "EUR",
		Lots:     []baton.Lot{{ID: "1", Title: "Oak table", Start: 50_00}},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := sale.Start(ctx); err != nil {
		log.Fatal(err)
	}

	bids := []baton.Bid{
		{Lot: "1", Amount: 120_00, For: "front row"},
		{Lot: "1", Amount: 95_00, For: "telephone"},
	}
	for _, bid := range bids {
		verdict, err := sale.Bid(ctx, bid)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(bid.For, verdict.Outcome)
	}

	if err := sale.Close(ctx); err != nil {
		log.Fatal(err)
	}
	lot, err := sale.Lot(ctx, "1")
	if err != nil {
		log.Fatal(err)
	}
	euros, err := baton.ParseCurrency("EUR")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(lot.Title, lot.Standing.Status, "to", lot.Standing.Winner, "for", euros.Format(lot.Standing.Price))
	// Output:
	// front row accepted
	// telephone accepted
	// Oak table sold to front row for 95.00
}
