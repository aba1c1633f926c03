package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/door/shape"
	placing "github.com/baton/baton/internal/rules/place"
)

func (a *app) placesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "places",
		Short: "List the prefixes that are placed at sites",
		Long: `List the prefixes that are placed at sites, whether each site is in reach, and how far the hubs' copy is behind.

A station that has names placed at it answers even while it is cut off.`,
		Example: "  baton places",
		Args:    arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			places, err := c.Places(ctx)
			if err != nil {
				return err
			}
			a.notifyOfPlaces(c, places)
			return a.printTable(placeColumns, shape.Each(places.Placements, placeRow))
		}),
	}
	cmd.AddCommand(a.goOnWithoutCommand())
	return cmd
}

func (a *app) goOnWithoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "go-on-without SITE...",
		Short: "Have restored hubs stop waiting for a site",
		Long: `After a restore, the hubs decide no lock or group until every site has linked, since any of them may have had names
placed at it after the backup. This has them stop waiting for a site. It needs an admin, and revokes nothing.

Use it only if the site has stopped, or if you know that nothing was placed at it or moved to it after the backup.
Otherwise it goes on granting the same locks as the hubs until it reaches one. It then stops serving those names,
and "baton salvage" prints the entries that the old hubs never got.

The restore's lock delay starts again, for holders at a site that has only just stopped.`,
		Example: "  baton places go-on-without wh1",
		Args:    arguments(1, -1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, sites []string) error {
			for _, site := range sites {
				if err := c.GoOnWithout(ctx, site); err != nil {
					return err
				}
				a.notify("the hubs no longer wait for %s", site)
			}
			return nil
		}),
	}
}

const placeColumns = "PREFIX\tSITE\tSTATE\tCOPY"

func placeRow(p baton.Placement) row {
	state := p.State
	if p.State == placing.Moving {
		state += " to " + cmp.Or(p.To, "the hubs")
	}
	if !p.InReach {
		state += ", out of reach"
	}
	return row{strings.Join([]string{p.Prefix, cmp.Or(p.Site, "(hubs)"), state, describeCopy(p)}, "\t"), shape.PlacementOf(p)}
}

func describeCopy(p baton.Placement) string {
	switch {
	case p.Site == placing.Hubs:
		return "-"
	case p.NoCopy:
		return "none"
	case p.Behind == 0:
		return "up to date"
	case p.Behind > 0:
		return fmt.Sprintf("%d behind", p.Behind)
	case p.Copied.IsZero():
		return "unknown"
	}
	return "as of " + exactTime(p.Copied)
}

// notifyOfPlaces says what a list cannot: that it is a cut-off station's own, or that it may lack something.
func (a *app) notifyOfPlaces(c *baton.Client, places baton.Places) {
	if places.CutOff {
		station, _ := c.Station()
		var own []string
		for _, p := range places.Placements {
			if p.InReach && p.State != placing.Lost {
				own = append(own, p.Prefix)
			}
		}
		a.notify("the station %s is cut off from the hubs. It still serves its own agents, and the locks and groups under: %s. Other names wait",
			station, cmp.Or(strings.Join(own, ", "), "none"))
	}
	if len(places.Unheard) > 0 {
		a.notify("the hubs decide no lock or group until these sites have linked, since the backup may lack their placements: %s. "+
			"If one cannot, see `baton places go-on-without --help`", strings.Join(places.Unheard, ", "))
	}
}
