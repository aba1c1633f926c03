package baton_test

import (
	"context"
	"fmt"
	"log"

	"github.com/baton/baton"
)

// Every member reads the same entries under the same numbers. The owner's joining is the first.
func ExampleGroup() {
	ctx := context.Background()
	client, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	orders := client.Group("orders")
	if err := orders.Create(ctx, baton.GroupConfig{}); err != nil {
		log.Fatal(err)
	}
	for _, text := range []string{"pick 12", "pack 12"} {
		if _, err := orders.Publish(ctx, []byte(text)); err != nil {
			log.Fatal(err)
		}
	}

	// Without NoFollow, the loop would wait for more.
	for entry, err := range orders.Entries(ctx, baton.From(1), baton.NoFollow()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d %s %q\n", entry.Seq, entry.Kind, entry.Data)
	}
	// Output:
	// 1 joined ""
	// 2 message "pick 12"
	// 3 message "pack 12"
}

// A key makes it safe to send a message again, as a program must if it crashed before it saw the answer.
func ExampleKey() {
	ctx := context.Background()
	client, err := baton.Dial(ctx, baton.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	payments := client.Group("payments")
	if err := payments.Create(ctx, baton.GroupConfig{}); err != nil {
		log.Fatal(err)
	}
	for range 2 {
		seq, err := payments.Publish(ctx, []byte("pay 40.00"), baton.Key("invoice-7"))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("entry", seq)
	}
	// Output:
	// entry 2
	// entry 2
}
