package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/catalogue"
)

// lastBatchPatience is how long an import waits, after a signal, for the answers to the rows that it has sent.
const lastBatchPatience = tidyPatience / 2

func (a *app) auctionImportCommand() *cobra.Command {
	var (
		exact bool
		file  sheet
	)
	cmd := &cobra.Command{
		Use:   "import NAME FILE [--exact]",
		Short: "Enter a clerk's floor and absentee bids from a spreadsheet",
		Long: `Enter bids from a spreadsheet with the columns lot, bidder and amount, in the file's order.
If the file cannot be read, none is entered. The exit code is 0 once every row has an answer, even a refusal.
If it is interrupted, it says which rows were entered.`,
		Example: "  baton auction import gala absentee.xlsx",
		Args:    arguments(2, 2),
		RunE: a.inAuction(0, func(ctx context.Context, s sale, args []string) error {
			file.path = args[0]
			return a.importBids(ctx, s, file, exact)
		}),
	}
	cmd.Flags().BoolVar(&exact, "exact", false, "take the amounts as exact bids, not as maximums")
	file.addFlags(cmd.Flags(), "amount")
	return cmd
}

func (a *app) importBids(ctx context.Context, s sale, file sheet, exact bool) error {
	path := file.path
	if path == "" {
		return fault.Usage.Errorf("name the file of bids")
	}
	rows, err := readSheet(a, file, s.info.Currency, catalogue.ReadBids)
	if err != nil {
		return err
	}
	bids := make([]baton.Bid, len(rows))
	for i, row := range rows {
		bidder, err := auction.ReadBidder(row.Bidder)
		if err != nil {
			return fault.Invalid.Errorf("%s: row %d: %w", path, row.Row, err)
		}
		bids[i] = baton.Bid{Lot: row.Lot, Amount: row.Amount, Exact: exact, For: bidder}
	}
	if err := a.enterBids(ctx, s, rows, bids); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// enterBids makes the rows' bids. If it stops short, its error says what has become of every row.
func (a *app) enterBids(ctx context.Context, s sale, rows []catalogue.Bid, bids []baton.Bid) error {
	if ctx.Err() != nil {
		return stoppedShort(context.Cause(ctx), rows, 0, 0)
	}
	// A batch that has been sent may stand, so a signal does not end the wait for its answers at once.
	sending, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(lastBatchPatience, func() { giveUp(context.Cause(ctx)) })
	})()
	silence := time.AfterFunc(2*auctionPatience, func() { giveUp(fault.Unavailable.Errorf("the hubs have stopped answering")) })
	defer silence.Stop()

	var shown atomic.Int64
	defer a.untilOutput(func() string { return fmt.Sprintf("%d of %d bids have answers", shown.Load(), len(bids)) })()
	answered, refused := 0, 0
	var unprinted error
	for v, err := range s.BidAll(sending, bids) {
		silence.Stop() // output that blocks is no outage
		if err != nil {
			return failedBatch(err, rows, answered)
		}
		if v.Outcome == baton.BidRefused {
			refused++
		}
		if unprinted == nil {
			unprinted = a.printImported(s.verdictLine(rows[answered].Row, bids[answered], v))
		}
		answered = int(shown.Add(1))
		// Only between two batches is every row either answered or unsent.
		betweenBatches := answered%auction.MaxBatch == 0 && answered < len(bids)
		if why := cmp.Or(context.Cause(ctx), unprinted); why != nil && betweenBatches {
			return stoppedShort(why, rows, answered, answered)
		}
		silence.Reset(2 * auctionPatience)
	}
	a.notify("%d of %d bids were accepted, and %d refused", answered-refused, answered, refused)
	return unprinted
}

// failedBatch explains an error that came after so many answers. The rest of that batch has been sent too.
func failedBatch(err error, rows []catalogue.Bid, answered int) error {
	// A conflict, such as no room for a new bidder, may hold for the first row alone.
	someMayStand := answered > 0 || errors.Is(err, fault.Unavailable) || errors.Is(err, fault.Conflict)
	if !someMayStand {
		return err
	}
	batchEnd := (answered/auction.MaxBatch + 1) * auction.MaxBatch
	return stoppedShort(err, rows, answered, min(batchEnd, len(rows)))
}

// stoppedShort adds to an error what has become of the rows, of which so many have been answered and so many sent.
func stoppedShort(why error, rows []catalogue.Bid, answered, sent int) error {
	var fates []string
	note := func(part []catalogue.Bid, fate string) {
		if len(part) > 0 {
			fates = append(fates, fmt.Sprintf("rows %d to %d: %s", part[0].Row, part[len(part)-1].Row, fate))
		}
	}
	note(rows[:answered], "entered, so do not import them again")
	note(rows[answered:sent], "may have been entered; see `baton auction bids` before you import them again")
	note(rows[sent:], "not entered")
	return fmt.Errorf("%w\n  %s", why, strings.Join(fates, "\n  "))
}

// printImported prints every answer with --json, and otherwise only refusals.
func (a *app) printImported(v shape.VerdictLine) error {
	if a.json {
		return a.print("", v)
	}
	if v.Outcome != baton.BidRefused {
		return nil
	}
	_, err := io.WriteString(a.stdout, harmless(fmt.Sprintf("row %d: %s by %s for lot %s is refused (%s): %s\n", v.Row, v.Amount, v.Bidder, v.Lot, v.Reason, v.Message)))
	return err
}
