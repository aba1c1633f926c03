package cli

import (
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/catalogue"
)

func addLotFlags(flags *pflag.FlagSet) {
	flags.String("title", "", "the lot's title")
	flags.String("description", "", "the lot's description")
	flags.String("start", "", "opening `PRICE`; in a reverse auction, the ceiling")
	flags.String("reserve", "", "hidden `PRICE` short of which the lot is unsold; 0 for none")
	flags.String("buy-now", "", "`PRICE` at which a bid buys the lot at once; 0 for none")
	flags.String("low-estimate", "", "low estimate, as a `PRICE`")
	flags.String("high-estimate", "", "high estimate, as a `PRICE`")
	flags.String("pledges", "", "make it a pledge lot, with these `AMOUNTS`, as in '50; 100; 250'")
	flags.StringArray("picture", nil, "picture `FILE`; may be repeated")
}

// readLotFlags returns those of addLotFlags that were given, and uploads the pictures.
func readLotFlags(ctx context.Context, s sale, flags *pflag.FlagSet) (edit baton.LotEdit, err error) {
	for name, field := range map[string]**string{"title": &edit.Title, "description": &edit.Description} {
		if flag := flags.Lookup(name); flag.Changed {
			*field = new(flag.Value.String())
		}
	}
	for name, field := range map[string]**int64{
		"start": &edit.Start, "reserve": &edit.Reserve, "buy-now": &edit.BuyNow, "low-estimate": &edit.LowEstimate, "high-estimate": &edit.HighEstimate,
	} {
		if flag := flags.Lookup(name); flag.Changed {
			amount, err := catalogue.ParseAmount(flag.Value.String(), catalogue.Money(s.info.Currency))
			if err != nil {
				return edit, fault.CodeOf(err).Errorf("--%s: %w", name, err)
			}
			*field = &amount
		}
	}
	if flag := flags.Lookup("pledges"); flag.Changed {
		amounts, err := catalogue.ParsePledges(flag.Value.String(), catalogue.Money(s.info.Currency))
		if err != nil {
			return edit, fault.CodeOf(err).Errorf("--pledges: %w", err)
		}
		edit.Pledges = &amounts
	}
	paths, _ := flags.GetStringArray("picture") // addLotFlags made it one
	edit.Pictures, err = uploads{}.pictures(ctx, s.Auction, paths)
	return edit, err
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

func (a *app) auctionAddCommand() *cobra.Command {
	var (
		file           sheet
		images, closes string
	)
	cmd := &cobra.Command{
		Use:   "add NAME {LOT [TITLE] | --lots FILE} [flags]",
		Short: "Add a lot, or a catalogue of them, even to a running auction",
		Example: `  baton auction add gala 27A "A week in the mountains" --start 200 --reserve 500
  baton auction add gala 90 "A new roof" --pledges '50; 100; 250'
  baton auction add gala --lots late.csv --images photos
  baton auction add tasks pallet-93 --start 600 --closes 2s`,
		Args: arguments(1, 3),
	}
	cmd.RunE = a.changeAuction("added", transferPatience, func(ctx context.Context, s sale, args []string) error {
		closing, err := parseClosing(closes, time.Now())
		if err != nil {
			return err
		}
		e, err := readLotFlags(ctx, s, cmd.Flags())
		switch {
		case err != nil:
			return err
		case file.path != "" && len(args) == 0 && reflect.ValueOf(e).IsZero():
			if file.numberLots {
				if file.choices.FirstNumber, err = nextLotNumber(ctx, s.Auction); err != nil {
					return err
				}
			}
			lots, err := a.readLots(ctx, s.Auction, s.info.Currency, file, images)
			if err != nil {
				return err
			}
			return s.Add(ctx, closing, lots...)
		case file.path != "" || images != "" || len(args) == 0 || (len(args) == 2 && e.Title != nil):
			return fault.Usage.Errorf("give either one lot, with its title and prices, or --lots FILE; see `baton auction add --help`")
		case len(args) == 2:
			e.Title = &args[1]
		}
		if err := file.checkUnused(); err != nil {
			return err
		}
		return s.Add(ctx, closing, baton.Lot{
			ID: strings.TrimSpace(args[0]), Title: orZero(e.Title), Description: orZero(e.Description), Pictures: e.Pictures,
			LowEstimate: orZero(e.LowEstimate), HighEstimate: orZero(e.HighEstimate),
			Start: orZero(e.Start), Reserve: orZero(e.Reserve), BuyNow: orZero(e.BuyNow), Pledges: orZero(e.Pledges),
		})
	})
	addLotFlags(cmd.Flags())
	file.addCatalogueFlags(cmd.Flags())
	cmd.Flags().StringVar(&images, "images", "", "`DIR` of the catalogue's pictures")
	cmd.Flags().StringVar(&closes, "closes", "", "closing `TIME` or duration, if not by the auction's terms")
	return cmd
}

func (a *app) auctionEditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "edit NAME LOT [flags]",
		Short:   "Change an open lot; once it has bids, the only price that can change is an eased reserve",
		Example: `  baton auction edit gala 27A --title "Two weeks in the mountains" --reserve 400`,
		Args:    arguments(2, 2),
	}
	cmd.RunE = a.changeAuction("edited", transferPatience, func(ctx context.Context, s sale, args []string) error {
		edit, err := readLotFlags(ctx, s, cmd.Flags())
		switch {
		case err != nil:
			return err
		case reflect.ValueOf(edit).IsZero():
			return fault.Usage.Errorf("say what to change, as with --title or --reserve; see `baton auction edit --help`")
		}
		return s.Edit(ctx, args[0], edit)
	})
	addLotFlags(cmd.Flags())
	return cmd
}

func (a *app) auctionWithdrawCommand() *cobra.Command {
	return &cobra.Command{
		Use: "withdraw NAME LOT", Short: "Take an open lot out of the sale", Example: "  baton auction withdraw gala 27A", Args: arguments(2, 2),
		RunE: a.changeAuction("withdrawn", auctionPatience, func(ctx context.Context, s sale, args []string) error { return s.Withdraw(ctx, args[0]) }),
	}
}

func (a *app) auctionExtendCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "extend NAME LOT TIME|D",
		Short: "Give an open lot more time, or a later closing time",
		Example: `  baton auction extend gala 27A 5m
  baton auction extend gala 27A 22:15`,
		Args: arguments(3, 3),
		RunE: a.changeAuction("extended", auctionPatience, func(ctx context.Context, s sale, args []string) error {
			closing, err := parseClosing(args[1], time.Now())
			if err != nil {
				return err
			}
			return s.Extend(ctx, args[0], closing)
		}),
	}
}
