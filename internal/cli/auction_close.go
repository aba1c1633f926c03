package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/catalogue"
)

func (a *app) auctionCloseCommand() *cobra.Command {
	var (
		expect string
		paddle uint64
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:   "close NAME [LOT [--expect PRICE [--paddle N]] | --dry-run]",
		Short: "Bring the hammer down on one lot, or close every lot and the auction for good",
		Long: `Bring the hammer down on one lot, or close every lot and the auction for good.
With --expect, the hammer falls only if it sells the lot for that price; otherwise the exit code is 1, and the lot stays open.`,
		Example: `  baton auction close gala 27A --expect 250
  baton auction close gala --dry-run
  baton auction close gala`,
		Args: arguments(1, 2),
	}
	cmd.RunE = a.inAuction(4*auctionPatience, func(ctx context.Context, s sale, lot []string) (err error) {
		// An empty variable in a clerk's script must not turn a checked hammer into a blind one.
		checked := cmd.Flags().Changed("expect")
		switch {
		case checked && len(lot) == 0:
			return fault.Usage.Errorf("--expect is for one lot; name it after the auction")
		case cmd.Flags().Changed("paddle") && !checked:
			return fault.Usage.Errorf("--paddle needs --expect PRICE")
		case dryRun && len(lot) > 0:
			return fault.Usage.Errorf("--dry-run is for the whole auction; to see one lot, use `baton auction lots`")
		case dryRun:
			return a.printEnding(ctx, s)
		case len(lot) == 0:
			err = s.Close(ctx)
		case checked:
			err = s.hammerAt(ctx, lot[0], expect, paddle)
		default:
			err = s.Hammer(ctx, lot[0])
		}
		if err != nil {
			return err
		}
		return a.printDone(s.Name(), "closed")
	})
	cmd.Flags().StringVar(&expect, "expect", "", "refuse unless the lot sells for this `PRICE`; \"unsold\" expects no sale")
	cmd.Flags().Var((*paddleFlag)(&paddle), "paddle", "with --expect, also refuse unless the buyer has paddle `N`")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say how many lots closing the auction would sell, and close nothing")
	return cmd
}

func (s sale) hammerAt(ctx context.Context, lot, price string, paddle uint64) error {
	expected := baton.Ruling{Status: baton.LotUnsold, Paddle: paddle}
	if !strings.EqualFold(strings.TrimSpace(price), string(baton.LotUnsold)) {
		var err error
		if expected.Price, err = catalogue.ParseAmount(price, catalogue.Money(s.info.Currency)); err != nil {
			return fmt.Errorf("--expect: %w", err)
		}
	}
	if expected.Price > 0 {
		expected.Status = baton.LotSold
	} else if paddle != 0 {
		return fault.Usage.Errorf("a lot that is unsold has no buyer; leave out --paddle")
	}
	return s.HammerIf(ctx, lot, expected)
}

// printEnding says what closing the whole auction would do now.
func (a *app) printEnding(ctx context.Context, s sale) error {
	var selling, sealed, unsold int
	for l, err := range s.Lots(ctx) {
		if err != nil {
			return err
		}
		st := l.Standing
		switch {
		case st.Status != baton.LotOpen:
		case st.Bids == 0 || st.BelowReserve:
			unsold++
		case s.info.Kind != baton.English:
			sealed++
		default:
			selling++
		}
	}
	object := map[string]any{"auction": s.Name(), "sold": selling, "sealed": sealed, "unsold": unsold}
	if s.info.Kind != baton.English {
		return a.print(fmt.Sprintf("closing would open the bids on %d of the open lots, and leave %d unsold", sealed, unsold), object)
	}
	return a.print(fmt.Sprintf("closing would sell %d of the open lots, and leave %d unsold", selling, unsold), object)
}

func (a *app) auctionReopenCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "reopen NAME LOT",
		Short:   "Take back a wrong hammer, or a withdrawal; the lot's bids stand",
		Example: "  baton auction reopen gala 27A",
		Args:    arguments(2, 2),
		RunE: a.changeAuction("reopened", auctionPatience, func(ctx context.Context, s sale, lot []string) error {
			return s.Reopen(ctx, lot[0])
		}),
	}
}

func (a *app) auctionCallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "call NAME [LOT [once|twice|fair-warning|pass]]",
		Short: "Show every phone which lot is being sold now, and what the auctioneer calls",
		Long: `Show every phone, and the room's screen, which lot is being sold now and what the auctioneer calls.
A call closes nothing, and the next bid cancels it. With no lot, none is shown.`,
		Example: `  baton auction call gala 27A
  baton auction call gala 27A twice`,
		Args: arguments(1, 3),
		RunE: a.changeAuction("called", auctionPatience, func(ctx context.Context, s sale, args []string) error {
			args = append(args, "", "")
			return s.Call(ctx, args[0], baton.LotCall(strings.ReplaceAll(args[1], "-", "_")))
		}),
	}
}
