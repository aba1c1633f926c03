package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/auction"
)

func (a *app) auctionInviteCommand() *cobra.Command {
	var (
		link, clerk bool
		rekey       uint64
		revoke      string
	)
	cmd := &cobra.Command{
		Use:   "invite NAME {WHO... [--clerk] | --link | --rekey PADDLE | --revoke LINK|all}",
		Short: "Invite identities, or make a link by which guests join from a browser",
		Example: `  baton auction invite gala robot-7 robot-8
  baton auction invite gala --link
  baton auction invite gala --rekey 1004
  baton auction invite gala --revoke all`,
		Args: arguments(1, -1),
	}
	cmd.RunE = a.inAuction(auctionPatience, func(ctx context.Context, s sale, who []string) (err error) {
		asked := 0
		for _, given := range []bool{len(who) > 0, link, rekey != 0, revoke != ""} {
			if given {
				asked++
			}
		}
		status := "invited"
		switch {
		case asked != 1 || (clerk && len(who) == 0):
			return fault.Usage.Errorf("usage: %s; see `baton auction invite --help`", cmd.UseLine())
		case link:
			return a.printLink(s.GuestLink(ctx))
		case rekey != 0:
			return a.printLink(s.RekeyLink(ctx, rekey))
		case revoke == "all":
			status = "revoked"
			err = s.RevokeLinks(ctx)
		case revoke != "":
			status = "revoked"
			err = s.RevokeLink(ctx, revoke)
		case clerk:
			err = s.Appoint(ctx, who...)
		default:
			err = s.Invite(ctx, who...)
		}
		if err != nil {
			return err
		}
		return a.printDone(s.Name(), status)
	})
	cmd.Flags().BoolVar(&link, "link", false, "print a link for any number of guests")
	cmd.Flags().BoolVar(&clerk, "clerk", false, "make them clerks")
	cmd.Flags().Var((*paddleFlag)(&rekey), "rekey", "print a link that moves the guest with this `PADDLE` to another phone")
	cmd.Flags().StringVar(&revoke, "revoke", "", "stop a `LINK` from working, or all of them; guests who have joined stay")
	return cmd
}

func (a *app) printLink(url string, err error) error {
	if err != nil {
		return err
	}
	return a.print(url, map[string]string{"link": url})
}

func (a *app) auctionDeskCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "desk NAME",
		Short:   "Print a link that makes one browser a clerk of this auction",
		Long:    "Print a link to the auctioneer's page. It works once, within a day, and makes that browser a clerk of this auction alone.",
		Example: "  baton auction desk gala",
		Args:    arguments(1, 1),
		RunE:    a.inAuction(auctionPatience, func(ctx context.Context, s sale, _ []string) error { return a.printLink(s.DeskLink(ctx)) }),
	}
}

func (a *app) auctionRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME WHO",
		Short:   "Bar a bidder or a clerk, by name or paddle number; their bids stand",
		Example: "  baton auction remove gala 1004",
		Args:    arguments(2, 2),
		RunE:    a.changeAuction("removed", auctionPatience, func(ctx context.Context, s sale, who []string) error { return s.Remove(ctx, who[0]) }),
	}
}

func (a *app) auctionMergeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "merge NAME FROM INTO",
		Short: "Make one bidder of two paddles",
		Long: `Make one bidder of two paddles. FROM is retired for good, and its bids, lots and payments go to INTO.
An open lot on which they bid against each other is priced again. Once the auction has closed, only the bills change.`,
		Example: "  baton auction merge gala 41 1004",
		Args:    arguments(3, 3),
		RunE: a.changeAuction("merged", auctionPatience, func(ctx context.Context, s sale, args []string) error {
			from, err := auction.ReadPaddle(args[0])
			if err != nil {
				return err
			}
			into, err := auction.ReadPaddle(args[1])
			if err != nil {
				return err
			}
			return s.Merge(ctx, from, into)
		}),
	}
}

// paddleFlag is a flag that takes a paddle. A flag for any number would read 041 as octal.
type paddleFlag uint64

func (p *paddleFlag) Set(text string) error {
	paddle, err := auction.ReadPaddle(text)
	*p = paddleFlag(paddle)
	return err
}

func (p *paddleFlag) String() string { return strconv.FormatUint(uint64(*p), 10) }

func (p *paddleFlag) Type() string { return "paddle" }

func (a *app) auctionBiddersCommand() *cobra.Command {
	return &cobra.Command{
		Use: "bidders NAME", Short: "List the paddles, with guests' names and contacts", Example: "  baton auction bidders gala", Args: arguments(1, 1),
		RunE: a.inAuction(transferPatience, func(ctx context.Context, s sale, _ []string) error {
			var rows []row
			for b, err := range s.Bidders(ctx) {
				if err != nil {
					return err
				}
				object := struct {
					Paddle     uint64 `json:"paddle"`
					Name       string `json:"name"`
					Kind       string `json:"kind"`
					Status     string `json:"status"`
					GuestName  string `json:"guest_name,omitempty"`
					Contact    string `json:"contact,omitempty"`
					MergedInto uint64 `json:"merged_into,omitempty"`
				}{b.Paddle, b.Name, b.Kind, "bidder", b.GuestName, b.Contact, b.MergedInto}
				switch {
				case b.MergedInto != 0:
					object.Status = "merged"
				case b.Removed:
					object.Status = "removed"
				case b.Left:
					object.Status = "left"
				case b.Staff && b.Name == s.info.Owner: // a floor bidder may have that name too
					object.Status = "owner"
				case b.Staff:
					object.Status = "clerk"
				}
				if b.GuestName != "" {
					b.Name = b.GuestName
				}
				rows = append(rows, row{fmt.Sprintf("%d\t%s\t%s\t%s\t%s", b.Paddle, oneLine(b.Name), b.Kind, object.Status, oneLine(b.Contact)), object})
			}
			return a.printTable("PADDLE\tNAME\tKIND\tSTATUS\tCONTACT", rows)
		}),
	}
}
