package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/catalogue"
)

func addCheckoutFlags(flags *pflag.FlagSet) {
	flags.String("premium", "", "buyer's premium, as a `PERCENT` of the hammer prices")
	flags.String("tax", "", "tax, as a `PERCENT` of the hammer prices and the premium")
	flags.String("pay-link", "", "your own page for paying, as a `URL` to show with each bill")
	flags.String("pay-text", "", "`TEXT` on how to pay, to show with each bill")
}

// readCheckoutFlags puts those of addCheckoutFlags that were given into c, and reports whether there were any.
func readCheckoutFlags(flags *pflag.FlagSet, c *baton.Checkout) (given bool, err error) {
	for name, rate := range map[string]*baton.Percent{"premium": &c.Premium, "tax": &c.Tax} {
		if flag := flags.Lookup(name); flag.Changed {
			given = true
			if *rate, err = baton.ParsePercent(flag.Value.String()); err != nil {
				return true, fault.CodeOf(err).Errorf("--%s: %w", name, err)
			}
		}
	}
	for name, text := range map[string]*string{"pay-link": &c.Link, "pay-text": &c.Instructions} {
		if flag := flags.Lookup(name); flag.Changed {
			given = true
			*text = strings.TrimSpace(flag.Value.String())
		}
	}
	return given, nil
}

func (a *app) auctionCheckoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkout NAME [--premium PERCENT] [--tax PERCENT] [--pay-link URL] [--pay-text TEXT]",
		Short: "Show or change the buyer's premium, the tax, and how to pay",
		Long: `Show or change the buyer's premium, the tax, and how to pay. A change holds for every bill.
Once there are bids, the premium cannot be raised.`,
		Example: `  baton auction checkout gala --premium 15 --tax 8.875
  baton auction checkout gala --pay-link https://pay.example.org/gala --pay-text "Quote your paddle"`,
		Args: arguments(1, 1),
	}
	cmd.RunE = a.inAuction(auctionPatience, func(ctx context.Context, s sale, _ []string) error {
		c := s.info.Checkout
		given, err := readCheckoutFlags(cmd.Flags(), &c)
		if given && err == nil {
			err = s.SetCheckout(ctx, c)
		}
		if err != nil {
			return err
		}
		object := map[string]string{"premium": c.Premium.String(), "tax": c.Tax.String(), "pay_link": c.Link, "pay_text": c.Instructions}
		return a.printTable("PREMIUM\tTAX\tLINK\tTEXT", []row{{cells(c.Premium, c.Tax, c.Link, c.Instructions), object}})
	})
	addCheckoutFlags(cmd.Flags())
	return cmd
}

type payFlags struct {
	method, why string
	refund      bool
	void        uint64
}

func (a *app) auctionPayCommand() *cobra.Command {
	var f payFlags
	cmd := &cobra.Command{
		Use:   "pay NAME PADDLE {AMOUNT [--method TEXT] [--refund] | --void ID --why TEXT}",
		Short: "Note that a buyer has paid all or part of their bill, and print the payment's id",
		Long: `Note that a buyer has paid all or part of their bill, and print the payment's id. Baton itself moves no money.
The exit code is 1 if the amount is more than is due. To correct a payment, void it and note the right one.`,
		Example: `  baton auction pay gala 41 250 --method cash
  baton auction pay gala 41 --void 3 --why "meant for paddle 14"
  baton auction pay gala 41 20 --refund --method cash`,
		Args: arguments(2, 3),
	}
	cmd.RunE = a.inAuction(auctionPatience, func(ctx context.Context, s sale, args []string) error {
		paddle, err := auction.ReadPaddle(args[0])
		if err != nil {
			return err
		}
		pays := len(args) == 2 && !cmd.Flags().Changed("void") && f.why == ""
		voids := len(args) == 1 && f.void != 0 && f.why != "" && f.method == "" && !f.refund
		switch {
		case pays:
			return a.pay(ctx, s, paddle, args[1], f)
		case !voids:
			return fault.Usage.Errorf("give either an amount, or --void ID with --why TEXT; see `baton auction pay --help`")
		}
		if err := s.VoidPayment(ctx, paddle, f.void, f.why); err != nil {
			return err
		}
		return a.printDone(s.Name(), "voided")
	})
	cmd.Flags().StringVar(&f.method, "method", "", "how it was paid, as `TEXT` such as cash")
	cmd.Flags().BoolVar(&f.refund, "refund", false, "the money went back to the buyer")
	cmd.Flags().Uint64Var(&f.void, "void", 0, "strike out the payment with this `ID`")
	cmd.Flags().StringVar(&f.why, "why", "", "with --void, the reason, as `TEXT` for the bill")
	return cmd
}

func (a *app) pay(ctx context.Context, s sale, paddle uint64, typed string, f payFlags) error {
	money := s.info.Currency
	amount, err := catalogue.ParseAmount(typed, catalogue.Money(money))
	if err != nil {
		return err
	}
	note := s.Pay
	if f.refund {
		note = s.Refund
	}
	id, err := note(ctx, paddle, amount, f.method)
	if fault.CodeOf(err) == fault.Unavailable {
		return fmt.Errorf("%w; before you note it again, see `baton auction invoices %s %d`", err, s.Name(), paddle)
	}
	if err != nil {
		return err
	}
	object := map[string]any{"id": id, "paddle": paddle, "amount": money.Format(amount), "refund": f.refund}
	// The payment stands, so the exit code must say so even if the bill cannot be read now.
	if bill, err := s.Bill(ctx, paddle); err == nil {
		object["due"] = money.Format(bill.Due)
		if !a.json {
			a.notify("paddle %d now owes %s %s", bill.Paddle, money.Format(bill.Due), money.Code)
		}
	}
	return a.print(strconv.FormatUint(id, 10), object)
}

func (a *app) auctionCollectCommand() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:   "collect NAME PADDLE [LOT...] [--undo]",
		Short: "Note that a buyer has taken away some lots, or all that they have won",
		Example: `  baton auction collect gala 41
  baton auction collect gala 41 27A --undo`,
		Args: arguments(2, -1),
		RunE: a.changeAuction("noted", auctionPatience, func(ctx context.Context, s sale, args []string) error {
			paddle, err := auction.ReadPaddle(args[0])
			if err != nil {
				return err
			}
			return s.SetCollected(ctx, paddle, !undo, args[1:]...)
		}),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "note that they have not")
	return cmd
}
