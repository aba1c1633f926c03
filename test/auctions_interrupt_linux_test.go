package test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/test/rig"
)

// pledgeRoom starts an auction with one pledge lot, and writes a file of so many pledges.
func pledgeRoom(t *testing.T, pledges int) (c *rig.Cluster, file string) {
	c = rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.Run("auction", "create", "gala")
	c.Run("auction", "add", "gala", "90", "A new roof", "--pledges", "1;5")
	c.Run("auction", "start", "gala")
	return c, auctionFile(t, c.Home, "bids.csv", "lot,bidder,amount\n"+strings.Repeat("90,41,1\n", pledges))
}

func TestAnInterruptedImportSaysWhichRowsStand(t *testing.T) {
	t.Parallel()
	const pledges = 6000
	c, file := pledgeRoom(t, pledges)
	// The answers would fill the pipe many times, and only the first is read. So the import cannot finish.
	command := c.Command("baton", "auction", "import", "gala", file, "--json")
	stderr := new(rig.Output)
	command.Stderr = stderr
	answers, err := command.StdoutPipe()
	auctionOK(t, err, command.Start())
	_, err = bufio.NewReader(answers).ReadString('\n')
	auctionOK(t, err, command.Process.Signal(os.Interrupt))
	if death := deathOf(t, command); death != syscall.SIGINT {
		t.Errorf("it ended with %v", command.ProcessState)
	}

	lot, err := c.Dial(baton.Config{}).Auction("gala").Lot(rig.Context(t), "90")
	auctionOK(t, err)
	last := 1 + lot.Standing.Bids // the header is row 1
	want := fmt.Sprintf("rows 2 to %d: entered, so do not import them again\n  rows %d to %d: not entered\n", last, last+1, 1+pledges)
	if !strings.HasSuffix(stderr.String(), want) {
		t.Errorf("%d pledges stand, and it says %q", lot.Standing.Bids, stderr)
	}
}

func TestAnInterruptedImportSaysWhichRowsGotNoAnswer(t *testing.T) {
	t.Parallel()
	c, file := pledgeRoom(t, 1000)
	bids, err := os.ReadFile(file)
	auctionOK(t, err)
	// The import opens this pipe after it has looked at the auction, and before it bids. That is when the link goes deaf.
	pipe := filepath.Join(c.Home, "pipe")
	auctionOK(t, syscall.Mkfifo(pipe, 0o600))
	gate := rig.NewGate(t, c.Hubs[0].Address)
	clerk := c.With("BATON_STATION=" + gate.Address)

	importer := clerk.Start("baton", "auction", "import", "gala", pipe)
	var feed *os.File
	rig.Until(t, "the import opens its file", func() bool {
		feed, err = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err == nil
	})
	gate.Down.On.Store(true)
	_, err = feed.Write(bids)
	auctionOK(t, err, feed.Close())
	sale := c.Dial(baton.Config{}).Auction("gala")
	rig.Until(t, "the first batch stands", func() bool {
		lot, err := sale.Lot(rig.Context(t), "90")
		return err == nil && lot.Standing.Bids == auction.MaxBatch
	})
	importer.Signal(os.Interrupt)
	code, said := importer.Wait(), importer.Stderr.String()
	if code != 130 || !strings.Contains(said, "rows 2 to 257: may have been entered") || !strings.Contains(said, "rows 258 to 1001: not entered") {
		t.Errorf("it exits with %d, and says %q", code, said)
	}
}
