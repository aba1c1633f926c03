package cli

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/catalogue"
)

type createFlags struct {
	config                baton.AuctionConfig
	lots                  sheet
	steps, images, closes string
}

func (a *app) auctionCreateCommand() *cobra.Command {
	var f createFlags
	cmd := &cobra.Command{
		Use:   "create NAME [--lots FILE] [flags]",
		Short: "Create an auction from a catalogue, with you as its owner",
		Long: `Create an auction from a catalogue in CSV, TSV or xlsx, with all of its lots or not at all.
With no --closes, lots close by the hammer. With no lots at the start, it stays open for lots that are added later.`,
		Example: `  baton auction create gala --lots lots.xlsx --images photos --closes "2030-06-01 21:30" --stagger 20s --soft-close 2m
  baton auction create tender --lots lots.csv --kind vickrey --currency EUR --invite acme,globex
  baton auction create fete --lots donated.csv --number-lots --column start='Bids from'
  baton auction create tasks --kind reverse --closes 2s`,
		Args: arguments(1, 1),
	}
	flags := cmd.Flags()
	cmd.RunE = a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
		if _, err := readCheckoutFlags(flags, &f.config.Checkout); err != nil {
			return err
		}
		return a.createAuction(ctx, c, args[0], f)
	})
	f.lots.addCatalogueFlags(flags)
	flags.StringVar((*string)(&f.config.Kind), "kind", "english", "`KIND` of auction: english, sealed, vickrey or reverse")
	flags.StringVar(&f.config.Currency, "currency", "USD", "currency `CODE`")
	flags.StringVar(&f.closes, "closes", "", "the first lot's closing `TIME`, or a duration from the start")
	durationVar(flags, &f.config.SoftClose, "soft-close", "", 0, "the least time that a lot has left after an accepted bid")
	durationVar(flags, &f.config.Stagger, "stagger", "", 0, "time from one lot's close to the next's")
	addCheckoutFlags(flags)
	flags.StringVar(&f.steps, "steps", "", "`FILE` of bid increments, with the columns from and step")
	flags.StringVar(&f.images, "images", "", "`DIR` of the lots' pictures")
	flags.StringSliceVar(&f.config.Clerks, "clerk", nil, "make `WHO` a clerk; may be repeated")
	flags.StringSliceVar(&f.config.Invited, "invite", nil, "invite only `WHO[,WHO...]`, in place of everyone")
	flags.BoolVar(&f.config.InvitedOnly, "private", false, "admit only those who are invited or have a link")
	flags.BoolVar(&f.config.NoLateJoin, "no-late-join", false, "admit no new bidders after the start")
	flags.BoolVar(&f.config.SignedOnly, "signed-only", false, "refuse bids that come over HTTP by a bearer key, which their bidders have not signed")
	return cmd
}

func (a *app) createAuction(ctx context.Context, c *baton.Client, name string, f createFlags) error {
	auction := c.Auction(name)
	config := f.config
	config.InvitedOnly = config.InvitedOnly || len(config.Invited) > 0
	money, err := baton.ParseCurrency(config.Currency)
	if err != nil {
		return err
	}
	if config.Closes, err = parseClosing(f.closes, time.Now()); err != nil {
		return err
	}
	steps, err := readSheet(a, sheet{path: f.steps}, money, catalogue.ReadSteps)
	if err != nil {
		return err
	}
	for _, step := range steps {
		config.Increments = append(config.Increments, baton.Increment(step))
	}
	first, cancel := patient(ctx, auctionPatience)
	defer cancel()
	_, err = c.Auction(name).Info(first)
	if err == nil { // better said before the pictures are sent
		return fault.Exists.Errorf("an auction named %q exists already; choose another name, or delete it", name)
	}
	if !errors.Is(err, fault.NotFound) && !errors.Is(err, fault.Denied) {
		return err
	}
	ctx, cancel = patient(ctx, transferPatience)
	defer cancel()
	if f.lots.numberLots {
		f.lots.choices.FirstNumber = 1
	}
	if config.Lots, err = a.readLots(ctx, auction, money, f.lots, f.images); err != nil {
		return err
	}
	if err := auction.Create(ctx, config); err != nil {
		return err
	}
	return a.printDone(name, "created")
}

// readLots reads a catalogue, and uploads its pictures.
func (a *app) readLots(ctx context.Context, auction *baton.Auction, money baton.Currency, file sheet, images string) ([]baton.Lot, error) {
	rows, err := readSheet(a, file, money, catalogue.ReadLots)
	if err != nil {
		return nil, err
	}
	files, err := a.findPictures(rows, file.path, images)
	if err != nil {
		return nil, err
	}
	lots := make([]baton.Lot, len(rows))
	sent := uploads{}
	var done atomic.Int64
	defer a.progress(func() string { return fmt.Sprintf("sending the pictures of lot %d of %d", done.Load(), len(rows)) })()
	for i, row := range rows {
		done.Add(1)
		lots[i] = baton.Lot{
			ID: row.ID, Title: row.Title, Description: row.Description,
			LowEstimate: row.LowEstimate, HighEstimate: row.HighEstimate, Start: row.Start, Reserve: row.Reserve, BuyNow: row.BuyNow,
			Pledges: row.Pledges,
		}
		if lots[i].Pictures, err = sent.pictures(ctx, auction, files[i]); err != nil {
			return nil, err
		}
	}
	return lots, nil
}
