package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestASaleIsPaidForOnTheCommandLine(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	clerk := c.At(c.Hubs...)
	lots := auctionFile(t, c.Home, "lots.csv", "lot,title,start,pledges\n1,Vase,100,\n2,Jug,10,\n3,A new roof,,50; 100\n")
	auctionFile(t, c.Home, "photos/17.jpg", "")
	clerk.Fails(65, "--premium", "auction", "create", "gala", "--premium", "lots")
	created := clerk.Try("", "auction", "create", "gala", "--lots", lots, "--images", filepath.Join(c.Home, "photos"), "--premium", "12.5", "--tax", "8%")
	if created.Code != 0 || !strings.Contains(created.Stderr, "left out: 17.jpg") {
		t.Fatalf("creating it gives %+v", created)
	}
	for _, command := range []string{
		"start", "call 1", "bid 1 100.10 --exact --for Zoë", "call 1 fair-warning", "close 1", "bid 2 20 --exact --for #41", "bid 3 50 --for ZOË",
		"add 4 Bell --pledges 5;10", "bid 4 5 --for =A1+1", "merge 41 1001", "close", "checkout --pay-text Cash", "collect 1001 2",
	} {
		verb, rest, _ := strings.Cut(command, " ")
		clerk.Run(append([]string{"auction", verb, "gala"}, strings.Fields(rest)...)...)
	}

	slip := clerk.Run("auction", "pay", "gala", "1001", "150", "--method", "card")
	clerk.Fails(1, "owes 45.92 USD", "auction", "pay", "gala", "1001", "50")
	clerk.Fails(65, "not a paddle", "auction", "pay", "gala", "Zoë", "5")
	clerk.Fails(64, "--why", "auction", "pay", "gala", "1001", "--void", slip)
	clerk.Run("auction", "pay", "gala", "1001", "--void", slip, "--why", "declined")
	clerk.Run("auction", "pay", "gala", "41", "$15.50", "--method", "cash")
	const invoices = "paddle,name,contact,lots,hammer,premium,tax,total,paid,due\n" +
		"1001,Zoë,,1 2 3,170.10,15.01,10.81,195.92,15.50,180.42\n1002,'=A1+1,,4,5.00,0.00,0.00,5.00,0.00,5.00"
	if got := clerk.Run("auction", "invoices", "gala"); got != invoices {
		t.Errorf("the invoices are\n%s", got)
	}
	if got := auctionJSON(t, clerk.Run("auction", "invoices", "gala", "--json")); len(got) != 2 || got[0]["due"] != "180.42" || got[0]["uncollected"] != 1.0 {
		t.Errorf("as JSON they are %v", got)
	}
	for command, wanted := range map[string][]string{
		"invoices gala 1001": {"20.00  lot 2 Jug (collected)", "premium, 12.5%", "payment 1 of 150.00, voided: declined", "180.42  due"},
		"watch gala":         {"lot 1 called (fair_warning)", "lot 3 closed: 50.00 pledged", "merged into paddle 1001"},
		"results gala":       {"2,Jug,sold,Zoë,20.00,1", "3,A new roof,sold,,50.00,1"},
		"checkout gala":      {"12.5%", "Cash"},
	} {
		got := clerk.Run(strings.Fields("auction " + command)...)
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q:\n%s", command, want, got)
			}
		}
	}
	clerk.Run("auction", "verify", auctionFile(t, c.Home, "record", clerk.Run("auction", "export", "gala")+"\n"))

	// In a file, accents come with the mark by which Excel knows UTF-8.
	file, err := os.Create(filepath.Join(c.Home, "invoices.csv"))
	auctionOK(t, err)
	command := clerk.Command("baton", "auction", "invoices", "gala")
	command.Stdout = file
	auctionOK(t, command.Run(), file.Close())
	if saved, err := os.ReadFile(file.Name()); string(saved) != "\uFEFF"+invoices+"\n" {
		t.Errorf("the file has %q, %v", saved, err)
	}
}
