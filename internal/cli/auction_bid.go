package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/catalogue"
)

// verdictLine returns the answer to a bid. Row is 0 unless the bid came from a spreadsheet.
func (s sale) verdictLine(row int, bid baton.Bid, v baton.Verdict) shape.VerdictLine {
	return shape.VerdictOf(v, bid, s.client.Name(), s.info.Currency).Line(row)
}

// price returns a lot's price, or nothing if it has none.
func (s sale) price(st baton.Standing) string { return shape.Price(st, s.info.Currency) }

func (a *app) auctionBidCommand() *cobra.Command {
	var (
		bid     baton.Bid
		receipt string
	)
	cmd := &cobra.Command{
		Use:   "bid NAME LOT AMOUNT [--exact] [--for BIDDER] [--receipt FILE]",
		Short: "Bid for a lot, and print the bid's id",
		Long: `Bid for a lot, and print the bid's id. The exit code is 1 if the bid is refused.
In an english auction the amount is your maximum, which stays secret: the referee bids for you up to it.`,
		Example: `  baton auction bid gala 27A 250 --receipt mine.receipts
  baton auction bid gala 27A 300 --exact --for 41`,
		Args: arguments(3, 3),
	}
	cmd.RunE = a.inAuction(auctionPatience, func(ctx context.Context, s sale, args []string) (err error) {
		if bid.Amount, err = catalogue.ParseAmount(args[1], catalogue.Money(s.info.Currency)); err != nil {
			return err
		}
		bid.Lot = args[0]
		bid.For = strings.TrimSpace(bid.For)
		// An empty variable in a clerk's script must not turn a floor bid into the clerk's own.
		if cmd.Flags().Changed("for") && bid.For == "" {
			return fault.Usage.Errorf("--for needs a paddle number or a name")
		}
		return a.bid(ctx, s, bid, receipt)
	})
	cmd.Flags().BoolVar(&bid.Exact, "exact", false, "bid the whole amount at once, as in a sale room")
	cmd.Flags().StringVar(&bid.For, "for", "", "as a clerk, bid for this `BIDDER`: a paddle number or any name")
	cmd.Flags().StringVar(&receipt, "receipt", "", "add the hubs' signed receipt to this `FILE`")
	return cmd
}

func (a *app) bid(ctx context.Context, s sale, bid baton.Bid, path string) error {
	var receipts *os.File
	if path != "" { // before the bid, which cannot be taken back
		var err error
		if receipts, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
			return fault.Invalid.Errorf("no bid was made, since its receipt could not be saved: %w", err)
		}
		defer receipts.Close()
	}
	v, err := s.Bid(ctx, bid)
	if errors.Is(err, fault.Unavailable) {
		return fmt.Errorf("%w; then see whether it stands with `baton auction bids`", err)
	}
	if err != nil {
		return err
	}
	if receipts != nil {
		if _, err := receipts.Write(v.Receipt); err != nil { // the exit code must still tell what became of the bid
			a.notify("the receipt could not be saved (%v); keep this line: %s", err, v.Receipt)
		}
	}
	if a.json || v.Outcome != baton.BidRefused {
		if err := a.print(strconv.FormatUint(v.ID, 10), s.verdictLine(0, bid, v)); err != nil {
			return err
		}
	}
	if v.Outcome == baton.BidRefused {
		return fault.Conflict.Errorf("refused (%s): %s", v.Reason, v.Message)
	}
	if !a.json {
		a.notify("%s", v.Message)
	}
	return nil
}
