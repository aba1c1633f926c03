package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/door/shape"
)

func (a *app) auctionListCommand() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the auctions that you are in or may join; an admin sees all", Example: "  baton auction list", Args: arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			ctx, cancel := patient(ctx, auctionPatience)
			defer cancel()
			auctions, err := c.Auctions(ctx)
			if err != nil {
				return err
			}
			var rows []row
			for _, i := range auctions {
				size := "" // a bidder is not told
				if i.Bytes != 0 {
					size = humanize.IBytes(i.Bytes)
				}
				rows = append(rows, row{cells(i.Name, i.Kind, i.Currency.Code, i.State, i.Lots, i.OpenLots, i.Owner, size), shape.AuctionOf(i)})
			}
			return a.printTable("NAME\tKIND\tCURRENCY\tSTATE\tLOTS\tOPEN\tOWNER\tSIZE", rows)
		}),
	}
}

func localTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime + " MST")
}

// cells joins a table's cells, with a dash for each that is empty.
func cells(values ...any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = cmp.Or(oneLine(fmt.Sprint(value)), "-")
	}
	return strings.Join(texts, "\t")
}

func (a *app) auctionLotsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "lots NAME", Short: "List the lots as they stand, with your own bids", Example: "  baton auction lots gala", Args: arguments(1, 1),
		RunE: a.inAuction(transferPatience, func(ctx context.Context, s sale, _ []string) error { return a.printLots(ctx, s) }),
	}
}

func (a *app) printLots(ctx context.Context, s sale) error {
	var rows []row
	for l, err := range s.Lots(ctx) {
		if err != nil {
			return err
		}
		o := shape.LotOf(l, s.info.Currency)
		leader := o.Winner
		switch {
		case o.Leader != 0 && o.Leader == s.info.Paddle:
			leader = "you"
		case o.Leader != 0 && leader == "":
			leader = fmt.Sprint("paddle ", o.Leader)
		}
		price := o.Price
		if o.BelowReserve && price != "" {
			price += " (below reserve)"
		}
		rows = append(rows, row{cells(o.Lot, o.Status, price, leader, o.Bids, o.NextBid, o.Mine, localTime(o.Closes), o.Title), o})
	}
	return a.printTable("LOT\tSTATUS\tPRICE\tLEADER\tBIDS\tNEXT\tYOURS\tCLOSES\tTITLE", rows)
}

func (a *app) auctionBidsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "bids NAME LOT", Short: "List a lot's accepted bids, with their ids", Example: "  baton auction bids gala 27A", Args: arguments(2, 2),
		RunE: a.inAuction(transferPatience, func(ctx context.Context, s sale, args []string) error {
			var rows []row
			for b, err := range s.Bids(ctx, args[0]) {
				if err != nil {
					return err
				}
				o := struct {
					ID     uint64    `json:"id"`
					Time   time.Time `json:"time"`
					Paddle uint64    `json:"paddle"`
					Bidder string    `json:"bidder,omitempty"`
					Amount string    `json:"amount,omitempty"`
					Price  string    `json:"price,omitempty"`
					Exact  bool      `json:"exact,omitempty"`
					Floor  bool      `json:"floor,omitempty"`
					Voided bool      `json:"voided,omitempty"`
					Why    string    `json:"why,omitempty"`
				}{ID: b.ID, Time: b.Time.UTC(), Paddle: b.Paddle, Bidder: b.Bidder, Exact: b.Exact, Floor: b.Floor, Voided: b.Voided, Why: b.Why}
				if b.HasAmount {
					o.Amount = s.info.Currency.Format(b.Amount)
				}
				if b.Price != 0 {
					o.Price = s.info.Currency.Format(b.Price)
				}
				status := "stands"
				if b.Voided {
					status = "voided"
				}
				if b.Why != "" {
					status += ": " + b.Why
				}
				rows = append(rows, row{cells(o.ID, localTime(b.Time), o.Paddle, o.Bidder, o.Amount, o.Price, status), o})
			}
			return a.printTable("ID\tTIME\tPADDLE\tBIDDER\tAMOUNT\tPRICE\tSTATUS", rows)
		}),
	}
}

func (a *app) auctionWatchCommand() *cobra.Command {
	var (
		from            uint64
		fresh, noFollow bool
	)
	cmd := &cobra.Command{
		Use:   "watch NAME [--from SEQ | --new] [--no-follow]",
		Short: "Print what happens in an auction, from its beginning until it closes",
		Example: `  baton auction watch gala
  baton auction watch tasks --new --json`,
		Args: arguments(1, 1),
		RunE: a.inAuction(0, func(ctx context.Context, s sale, _ []string) error {
			if fresh {
				from = s.info.NextSeq
			}
			options := []baton.ReadOption{baton.From(from)}
			if noFollow {
				options = append(options, baton.NoFollow())
			}
			for e, err := range s.Watch(ctx, options...) {
				if err == nil {
					err = a.printEvent(s, e)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}),
	}
	cmd.Flags().Uint64Var(&from, "from", 1, "start at the event numbered `SEQ`")
	cmd.Flags().BoolVar(&fresh, "new", false, "start at the next event")
	cmd.Flags().BoolVar(&noFollow, "no-follow", false, "stop at the latest event")
	cmd.MarkFlagsMutuallyExclusive("from", "new")
	return cmd
}

func (a *app) printEvent(s sale, e baton.AuctionEvent) error {
	text := "auction " + string(e.Kind)
	switch e.Kind {
	case baton.EventCatalogue:
		text = "lots added or changed"
	case baton.EventCheckout:
		text = "terms of checkout changed"
	case baton.EventCalled:
		text = "no lot is being called"
	case baton.EventMerged:
		text = fmt.Sprintf("another paddle merged into paddle %d", e.Paddle)
	case baton.EventOwner:
		text = "auction given to a new owner"
	}
	if st := e.Standing; st.Lot != "" {
		text = fmt.Sprintf("lot %s %s", st.Lot, strings.TrimPrefix(string(e.Kind), "lot_"))
		if e.Bid != 0 {
			text += fmt.Sprintf(" (id %d)", e.Bid)
		}
		if e.Call != baton.CallNone {
			text += fmt.Sprintf(" (%s)", e.Call)
		}
		switch {
		case st.Pledge && st.Price != 0:
			text += fmt.Sprintf(": %s pledged", s.price(st))
		case st.Status == baton.LotSold:
			text += fmt.Sprintf(": sold to %s for %s", st.Winner, s.price(st))
		case st.Status == baton.LotUnsold:
			text += ": unsold"
		case e.Kind == baton.EventExtended && !st.Closes.IsZero():
			text += ": closes at " + localTime(st.Closes)
		case st.Leader != 0:
			text += fmt.Sprintf(": paddle %d leads at %s", st.Leader, s.price(st))
		}
	}
	return a.print(e.Time.Local().Format(time.TimeOnly)+"  "+oneLine(text), shape.EventOf(e, s.info.Currency).Line())
}
