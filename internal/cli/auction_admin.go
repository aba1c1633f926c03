package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
)

// changeUnread is changeAuction for a command that an admin may give without being able to read the auction.
func (a *app) changeUnread(status string, change func(ctx context.Context, auction *baton.Auction, rest []string) error) func(*cobra.Command, []string) error {
	return a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
		ctx, cancel := patient(ctx, auctionPatience)
		defer cancel()
		if err := change(ctx, c.Auction(args[0]), args[1:]); err != nil {
			return err
		}
		return a.printDone(args[0], status)
	})
}

func (a *app) auctionDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "delete NAME",
		Short:   "Erase an auction, with its record and its guests, as its owner or an admin",
		Example: "  baton auction delete gala",
		Args:    arguments(1, 1),
		RunE: a.changeUnread("deleted", func(ctx context.Context, auction *baton.Auction, _ []string) error {
			return auction.Delete(ctx)
		}),
	}
}

func (a *app) auctionOwnerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "owner NAME WHO",
		Short: "Give an auction a new owner, as an admin",
		Long: `Give an auction a new owner, as an admin. The former owner stays as a bidder, and the clerks stay.
An admin cannot name itself, unless it is a clerk of that auction already.`,
		Example: "  baton auction owner gala treasurer",
		Args:    arguments(2, 2),
		RunE: a.changeUnread("given", func(ctx context.Context, auction *baton.Auction, who []string) error {
			return auction.SetOwner(ctx, who[0])
		}),
	}
}
