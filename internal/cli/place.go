package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	placing "github.com/baton/baton/internal/rules/place"
)

func (a *app) placeCommand() *cobra.Command {
	var (
		config    baton.PlaceConfig
		wait      time.Duration
		hubs, yes bool
	)
	cmd := &cobra.Command{
		Use:   "place PREFIX --site SITE | --hubs",
		Short: "Have a site decide the locks and groups under a prefix, even while it is cut off",
		Long: `Have one site decide the locks and groups whose names start with PREFIX, in a log of its own. It goes on doing so
while it is cut off, and the rest of the cluster uses the same names. The same command moves them to another site,
or gives them back to the hubs. It needs an admin, and returns once the placement is in force.

Kept holds, limits and whole groups move. Leased holds must end first: if some remain after --wait, nothing moves.
If this command is interrupted, the move still finishes or is undone by itself.

With --site-is-gone the hubs take the prefix without its site, as their copy has it, and revoke that site's stations.
They cannot stop a site that is only cut off, so make sure that it is down. Without --yes it only says what that costs.`,
		Example: `  baton place wh1/ --site wh1
  baton place wh1/ --hubs`,
		Args: arguments(1, 1),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("wait") {
				config.Wait = &wait
			}
			switch {
			case hubs == (config.Site != ""):
				return fault.Usage.Errorf("give either --site SITE or --hubs")
			case config.SiteIsGone && !hubs:
				return fault.Usage.Errorf("--site-is-gone goes with --hubs; place the prefix at another site afterwards")
			case config.NoCopy && hubs:
				return fault.Usage.Errorf("--no-copy goes with --site")
			}
			return nil
		},
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			if config.SiteIsGone {
				return a.takeFromSite(ctx, c, args[0], config, yes)
			}
			return a.place(ctx, c, args[0], config)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Site, "site", "", "the `SITE` that is to decide, which has the name of its first station")
	flags.BoolVar(&hubs, "hubs", false, "give the names back to the hubs")
	flags.BoolVar(&config.NoCopy, "no-copy", false, "keep the messages at the site, unless somebody elsewhere reads them")
	durationVar(flags, &wait, "wait", "", placing.DefaultWait, "how long leased holds may take to end; with --site-is-gone, how long to grant no lock (as after a restore, unless given)")
	flags.BoolVar(&config.Evict, "evict", false, "end the holds that remain after --wait, in place of undoing the move")
	flags.BoolVar(&config.SiteIsGone, "site-is-gone", false, "take the prefix from a site that will not come back")
	flags.BoolVar(&yes, "yes", false, "go ahead with --site-is-gone")
	return cmd
}

func (a *app) place(ctx context.Context, c *baton.Client, prefix string, config baton.PlaceConfig) error {
	stop := a.progress(func() string { return "placing " + prefix })
	err := c.Place(ctx, prefix, config)
	stop()
	if err == nil {
		a.notify("the names under %s are decided at %s", prefix, placing.Title(config.Site))
	}
	return err
}

// takeFromSite says what taking a prefix from its site costs. With yes it does so, and lists the kept holds for review.
func (a *app) takeFromSite(ctx context.Context, c *baton.Client, prefix string, config baton.PlaceConfig, yes bool) error {
	places, err := c.Places(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(places.Placements, func(p baton.Placement) bool { return p.Prefix == prefix && p.Site != "" })
	if i < 0 {
		return fault.NotFound.Errorf("the prefix %q is not placed at any site; see `baton places`", prefix)
	}
	for _, cost := range costsOfTaking(places.Placements[i], places.Placements) {
		a.notify("%s", cost)
	}
	if !yes {
		return fault.Conflict.Errorf("nothing has been done; add --yes to go ahead")
	}
	if err := a.place(ctx, c, prefix, config); err != nil {
		return err
	}

	locks, err := c.Locks(ctx, prefix)
	var rows []row
	for _, l := range locks {
		kept := slices.DeleteFunc(shape.LockOf(l).Lines(), func(line shape.LockLine) bool { return line.Owner == "" || line.Fence == 0 })
		rows = append(rows, shape.Each(kept, lockRow)...)
	}
	if err != nil || len(rows) == 0 {
		return err
	}
	a.notify("review these kept holds, which the site may have ended or added to since the hubs' copy")
	return a.printTable(lockColumns, rows)
}

func costsOfTaking(p baton.Placement, all []baton.Placement) (costs []string) {
	if p.InReach && p.State != placing.Lost {
		costs = append(costs, fmt.Sprintf("the site %s has been in reach within the last few seconds; if it still is, plain --hubs loses nothing", p.Site))
	}
	costs = append(costs, fmt.Sprintf("this revokes every station of %s for good; if the site is only cut off, it goes on granting the same locks until it reaches a hub", p.Site))
	if p.NoCopy {
		costs = append(costs, "the groups keep their members and lose every message, since the hubs have no copy")
	} else {
		costs = append(costs, fmt.Sprintf("whatever the site has done since the hubs' copy last changed, at %s, is lost to the cluster", exactTime(p.Copied)))
	}
	costs = append(costs, "readers and cursors of those groups must start again; `baton salvage` prints the lost entries from the site's disk")
	var others []string
	for _, other := range all {
		if other.Site == p.Site && other.Prefix != p.Prefix {
			others = append(others, other.Prefix)
		}
	}
	if len(others) > 0 {
		costs = append(costs, fmt.Sprintf("that site also has %s, which nobody decides until you take them in the same way", strings.Join(others, ", ")))
	}
	return costs
}
