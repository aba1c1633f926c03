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
	return &cobra.Command{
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
		a.notify("not linked since the restore, and so perhaps with placements that the backup lacks: %s", strings.Join(places.Unheard, ", "))
	}
}
