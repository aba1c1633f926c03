package cli

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/rules/auction"
)

func (a *app) auctionInvoicesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "invoices NAME [PADDLE]",
		Short: "Print what each buyer owes, as CSV, or one buyer's whole bill",
		Long: `Print what each buyer owes, as CSV, or one buyer's whole bill with its payments. A bidder can see their own.
The premium and the tax are each rounded once for a whole bill, to the nearest minor unit; a half rounds up.
Pledges bear neither, and count in the column hammer.`,
		Example: `  baton auction invoices gala > invoices.csv
  baton auction invoices gala 41`,
		Args: arguments(1, 2),
		RunE: a.inAuction(transferPatience, func(ctx context.Context, s sale, paddle []string) error {
			switch {
			case len(paddle) > 0:
				return a.printBill(ctx, s, paddle[0])
			case !a.json:
				return a.printCSV(ctx, s.WriteInvoices)
			}
			for bill, err := range s.Bills(ctx) {
				if err == nil {
					err = a.print("", billLineOf(bill, s.info.Currency))
				}
				if err != nil {
					return err
				}
			}
			return nil
		}),
	}
}

// billLine has the CSV's columns, so Hammer includes Pledged.
type billLine struct {
	Paddle      uint64        `json:"paddle"`
	Name        string        `json:"name"`
	Contact     string        `json:"contact"`
	Lots        []string      `json:"lots"`
	LotCount    int           `json:"lot_count"`
	Uncollected int           `json:"uncollected"`
	Hammer      string        `json:"hammer"`
	Pledged     string        `json:"pledged"`
	Premium     string        `json:"premium"`
	Tax         string        `json:"tax"`
	Total       string        `json:"total"`
	Paid        string        `json:"paid"`
	Due         string        `json:"due"`
	Items       []itemLine    `json:"items,omitempty"`
	Payments    []paymentLine `json:"payments,omitempty"`
}

type itemLine struct {
	Lot       string `json:"lot"`
	Title     string `json:"title"`
	Amount    string `json:"amount"`
	Pledge    bool   `json:"pledge"`
	Collected bool   `json:"collected"`
}

type paymentLine struct {
	ID     uint64    `json:"id"`
	Time   time.Time `json:"time"`
	Amount string    `json:"amount"`
	Method string    `json:"method"`
	Clerk  string    `json:"clerk,omitempty"`
	Voided bool      `json:"voided"`
	Why    string    `json:"why,omitempty"`
}

func billLineOf(b baton.Bill, money baton.Currency) billLine {
	line := billLine{
		Paddle: b.Paddle, Name: b.Name, Contact: b.Contact, Lots: append([]string{}, b.Lots...), LotCount: b.ItemCount, Uncollected: b.Uncollected,
		Hammer: money.Format(b.Hammer + b.Pledged), Pledged: money.Format(b.Pledged), Premium: money.Format(b.Premium), Tax: money.Format(b.Tax),
		Total: money.Format(b.Total), Paid: money.Format(b.Paid), Due: money.Format(b.Due),
	}
	for _, item := range b.Items {
		line.Items = append(line.Items, itemLine{item.Lot, item.Title, money.Format(item.Amount), item.Pledge, item.Collected})
	}
	for _, p := range b.Payments {
		line.Payments = append(line.Payments, paymentLine{p.ID, p.Time.UTC(), money.Format(p.Amount), p.Method, p.Clerk, p.Voided, p.Why})
	}
	return line
}

func (a *app) printBill(ctx context.Context, s sale, typed string) error {
	paddle, err := auction.ReadPaddle(typed)
	if err != nil {
		return err
	}
	bill, err := s.Bill(ctx, paddle)
	if err != nil {
		return err
	}
	return a.print(billText(bill, s.info), billLineOf(bill, s.info.Currency))
}

func billText(b baton.Bill, info baton.AuctionInfo) string {
	var text strings.Builder
	fmt.Fprintln(&text, oneLine(fmt.Sprintf("paddle %d %s %s", b.Paddle, b.Name, b.Contact)))
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	line := func(amount int64, format string, args ...any) {
		fmt.Fprintf(table, "%s\t  %s\n", info.Currency.Format(amount), oneLine(fmt.Sprintf(format, args...)))
	}
	for _, item := range b.Items {
		note := ""
		if item.Pledge {
			note = "(pledge)"
		} else if item.Collected {
			note = "(collected)"
		}
		line(item.Amount, "lot %s %s %s", item.Lot, item.Title, note)
	}
	line(b.Premium, "premium, %s", info.Checkout.Premium)
	line(b.Tax, "tax, %s", info.Checkout.Tax)
	line(b.Total, "total")
	for _, p := range b.Payments {
		if p.Voided {
			line(0, "payment %d of %s, voided: %s", p.ID, info.Currency.Format(p.Amount), p.Why)
		} else {
			line(-p.Amount, "payment %d, %s %s", p.ID, localTime(p.Time), p.Method)
		}
	}
	line(b.Due, "due, in %s", info.Currency.Code)
	_ = table.Flush() // a Builder takes all
	return strings.TrimSuffix(text.String(), "\n")
}
