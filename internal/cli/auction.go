package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
)

const (
	// auctionPatience is how long a command waits for an answer. It outlasts a change of the hubs' leader many times over.
	auctionPatience = 30 * time.Second
	// transferPatience is for a command that may move a whole catalogue, once the hubs have been seen to answer.
	transferPatience = 30 * time.Minute
)

func patient(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, d,
		fault.Unavailable.Errorf("no station, or no majority of the hubs, has answered within %v; check them with `baton status`", d))
}

func (a *app) auctionCommand() *cobra.Command {
	cmd := parent("auction", "Run an auction, or bid in one",
		a.auctionCreateCommand(), a.auctionListCommand(),
		a.plainAuctionCommand("join", "joined", "Join an auction, and get a paddle number", (*baton.Auction).Join),
		a.plainAuctionCommand("leave", "left", "Leave an auction; your bids stand", (*baton.Auction).Leave),
		a.plainAuctionCommand("pause", "paused", "Stop the bidding and the clocks", (*baton.Auction).Pause),
		a.plainAuctionCommand("resume", "resumed", "Go on after a pause", (*baton.Auction).Resume),
		a.auctionDeleteCommand(), a.auctionOwnerCommand(), a.auctionReopenCommand(),
		a.auctionStartCommand(), a.auctionCloseCommand(), a.auctionInviteCommand(), a.auctionRemoveCommand(), a.auctionDeskCommand(),
		a.auctionAddCommand(), a.auctionEditCommand(), a.auctionWithdrawCommand(), a.auctionExtendCommand(),
		a.auctionBidCommand(), a.auctionImportCommand(), a.auctionVoidCommand(),
		a.auctionWatchCommand(), a.auctionLotsCommand(), a.auctionBidsCommand(), a.auctionBiddersCommand(),
		a.auctionCallCommand(), a.auctionMergeCommand(),
		a.auctionCheckoutCommand(), a.auctionInvoicesCommand(), a.auctionPayCommand(), a.auctionCollectCommand(),
		a.auctionResultsCommand(), a.auctionExportCommand(), a.auctionVerifyCommand())
	cmd.Example = `  baton auction create gala --lots lots.csv --closes 2h --soft-close 2m
  baton auction invite gala --link
  baton auction start gala
  baton auction bid gala 27A 120
  baton auction results gala
  baton auction invoices gala`
	return cmd
}

// sale is an auction that has answered, and what it said of itself.
type sale struct {
	*baton.Auction
	info   baton.AuctionInfo
	client *baton.Client
}

// inAuction returns the RunE of a command whose first argument is an auction. A patience of 0 has no end.
func (a *app) inAuction(patience time.Duration, run func(ctx context.Context, s sale, rest []string) error) func(*cobra.Command, []string) error {
	return a.connected(func(ctx context.Context, c *baton.Client, args []string) (err error) {
		s := sale{Auction: c.Auction(args[0]), client: c}
		first, cancel := patient(ctx, auctionPatience)
		defer cancel()
		if s.info, err = s.Info(first); err != nil {
			return err
		}
		if patience != 0 {
			ctx, cancel = patient(ctx, patience)
			defer cancel()
		}
		return run(ctx, s, args[1:])
	})
}

// changeAuction is inAuction for a command that has no result, except with --json.
func (a *app) changeAuction(status string, patience time.Duration, change func(ctx context.Context, s sale, rest []string) error) func(*cobra.Command, []string) error {
	return a.inAuction(patience, func(ctx context.Context, s sale, rest []string) error {
		if err := change(ctx, s, rest); err != nil {
			return err
		}
		return a.printDone(s.Name(), status)
	})
}

func (a *app) printDone(auction, status string) error {
	if !a.json {
		return nil
	}
	return a.print("", map[string]string{"auction": auction, "status": status})
}

func (a *app) plainAuctionCommand(name, status, short string, change func(*baton.Auction, context.Context) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " NAME", Short: short, Example: "  baton auction " + name + " gala", Args: arguments(1, 1),
		RunE: a.changeAuction(status, auctionPatience, func(ctx context.Context, s sale, _ []string) error { return change(s.Auction, ctx) }),
	}
}

func (a *app) auctionStartCommand() *cobra.Command {
	var closes string
	cmd := &cobra.Command{
		Use: "start NAME [--closes TIME|D]", Short: "Open the bidding", Example: "  baton auction start gala", Args: arguments(1, 1),
		RunE: a.changeAuction("started", auctionPatience, func(ctx context.Context, s sale, _ []string) error {
			closing, err := parseClosing(closes, time.Now())
			if err != nil {
				return err
			}
			return s.StartClosing(ctx, closing)
		}),
	}
	cmd.Flags().StringVar(&closes, "closes", "", "replace the first lot's closing time with this `TIME` or duration")
	return cmd
}

// oneLine keeps users' text in its cell of a table, and from giving orders to a terminal.
func oneLine(text string) string { return harmless(strings.Join(strings.Fields(text), " ")) }
