package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
)

func (a *app) auctionVoidCommand() *cobra.Command {
	var (
		why    string
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:   "void NAME BID {--why TEXT | --dry-run}",
		Short: "Strike out a bid, and work out its lot's price again",
		Long: `Strike out a bid, and work out its lot's price again.
After the lot's hammer, it first names the new buyer and price, and acts only if those still hold.`,
		Example: `  baton auction void gala 58 --dry-run
  baton auction void gala 58 --why "typed 5000 for 500"`,
		Args: arguments(2, 2),
		RunE: a.inAuction(auctionPatience, func(ctx context.Context, s sale, args []string) error {
			id, err := strconv.ParseUint(strings.TrimSpace(args[0]), 10, 64)
			switch {
			case err != nil:
				return fault.Invalid.Errorf("%q is not a bid's id, which is a number; see `baton auction bids`", args[0])
			case dryRun:
				return a.printForecast(ctx, s, id)
			case why == "":
				return fault.Usage.Errorf("give a reason for the record, with --why TEXT")
			}
			if err := a.void(ctx, s, id, why); err != nil {
				return err
			}
			return a.printDone(s.Name(), "voided")
		}),
	}
	cmd.Flags().StringVar(&why, "why", "", "the reason, as `TEXT` for the record and the bidder")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would become of the lot, and void nothing")
	return cmd
}

func (a *app) void(ctx context.Context, s sale, id uint64, why string) error {
	forecast, err := s.ForecastVoid(ctx, id)
	if errors.Is(err, fault.Protocol) {
		a.notify("until every hub is upgraded, they cannot say what a void will do; see `baton auction lots` afterwards")
		return s.Void(ctx, id, why)
	}
	if err != nil {
		return err
	}
	if forecast.Before.Status != baton.LotOpen {
		a.notify("%s", s.forecastText(id, forecast))
	}
	return s.VoidIf(ctx, id, why, forecast.After)
}

func (a *app) printForecast(ctx context.Context, s sale, id uint64) error {
	forecast, err := s.ForecastVoid(ctx, id)
	if err != nil {
		return err
	}
	object := map[string]any{"lot": forecast.Lot, "status": forecast.After.Status}
	if after := forecast.After; after.Status == baton.LotSold {
		object["winner"], object["paddle"], object["price"] = forecast.Buyer, after.Paddle, s.info.Currency.Format(after.Price)
	}
	return a.print(s.forecastText(id, forecast), object)
}

func (s sale) forecastText(id uint64, f baton.VoidForecast) string {
	outcome := string(f.After.Status)
	if f.After.Status == baton.LotSold {
		outcome = fmt.Sprintf("sold to %s for %s %s", f.Buyer, s.info.Currency.Format(f.After.Price), s.info.Currency.Code)
	}
	if f.After.Status == baton.LotSold && f.After.Paddle == 0 {
		outcome = fmt.Sprintf("closed with %s %s pledged", s.info.Currency.Format(f.After.Price), s.info.Currency.Code)
	}
	return oneLine(fmt.Sprintf("without bid %d, lot %s is %s", id, f.Lot, outcome))
}
