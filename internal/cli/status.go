package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/door/shape"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "List the cluster's nodes, and where names are placed",
		Example: "  baton status --json",
		Args:    arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			rows := make([]row, len(status.Nodes))
			for i, n := range status.Nodes {
				rows[i] = nodeRow(n, status)
			}
			a.notifyOfPlaces(c, status.Places)
			if err := a.printTable("NAME\tROLE\tADDRESS\tSTATE\tVERSION", rows); err != nil || a.json || len(status.Placements) == 0 {
				return err
			}
			fmt.Fprintln(a.stdout)
			return a.printTable(placeColumns, shape.Each(status.Placements, placeRow))
		}),
	}
}

func nodeRow(n baton.Node, status baton.Status) row {
	locksDelayedFor := status.LocksDelayedFor
	object := struct {
		Name    string `json:"name"`
		Role    string `json:"role"`
		Address string `json:"address"`
		Up      bool   `json:"up"`
		Leader  *bool  `json:"leader,omitempty"`
		Voter   *bool  `json:"voter,omitempty"`
		Site    string `json:"site,omitempty"`
		Seat    string `json:"seat,omitempty"`
		Version string `json:"version,omitempty"`
		DiskLow bool   `json:"disk_low,omitempty"`
		// LocksDelayedFor is in seconds.
		LocksDelayedFor float64           `json:"locks_delayed_for,omitempty"`
		Placed          []shape.Placement `json:"placed,omitempty"`
		CutOff          bool              `json:"cut_off,omitempty"`
		Unheard         bool              `json:"unheard,omitempty"`
	}{Name: n.Name, Role: n.Role, Address: n.Address, Up: n.Up, Site: n.Site, Seat: n.Seat, Version: n.Version, DiskLow: n.DiskLow}
	if n.Role == "hub" {
		object.Leader = &n.Leader
		object.Voter = &n.Voter
		object.LocksDelayedFor = locksDelayedFor.Seconds()
	}
	for _, p := range status.Placements {
		if p.Site == siteOf(n) {
			object.Placed = append(object.Placed, shape.PlacementOf(p))
		}
	}
	object.CutOff = status.CutOff && n.Role != "worker" && n.Up
	object.Unheard = slices.Contains(status.Unheard, siteOf(n))
	state := "up"
	switch {
	case object.CutOff:
		state = "up, cut off from the hubs"
	case n.Leader:
		state = "leader"
	case n.Role == "hub" && !n.Voter:
		state = "joining"
	case !n.Up:
		state = "down"
	case n.Role == "worker" && n.Site != "":
		state = "up, at " + n.Site
	}
	if n.Seat != "" {
		state += ", " + describeSeat(n, status)
	}
	if object.Unheard {
		state += ", not linked since the restore"
	}
	if n.DiskLow {
		state += ", disk full or nearly so"
	}
	switch {
	case n.Role == "hub" && len(status.Unheard) > 0:
		state += ", restored: locks and groups wait for sites"
	case object.LocksDelayedFor > 0:
		state += fmt.Sprintf(", restored: no locks for another %v", locksDelayedFor)
	}
	return row{fmt.Sprintf("%s\t%s\t%s\t%s\t%s", n.Name, n.Role, n.Address, state, cmp.Or(n.Version, "-")), object}
}

// siteOf returns the site of a hub or station, and any other node's own name.
func siteOf(n baton.Node) string {
	if n.Seat != "" {
		return n.Site
	}
	return n.Name
}

// describeSeat says what part a station has in a site of several.
func describeSeat(n baton.Node, status baton.Status) string {
	leads := func(other baton.Node) bool { return other.Site == n.Site && other.Seat == "leader" && other.Up }
	switch {
	case leads(n):
		return "leads " + n.Site
	case n.Seat == "joining":
		return "joining " + n.Site
	case n.Seat == "learner":
		return "a learner at " + n.Site
	case n.Up && !slices.ContainsFunc(status.Nodes, leads):
		return "votes at " + n.Site + ", which has no leader"
	}
	return "votes at " + n.Site
}
