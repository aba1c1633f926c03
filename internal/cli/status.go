package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "List the cluster's nodes",
		Example: "  baton status --json",
		Args:    arguments(0, 0),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			rows := make([]row, len(status.Nodes))
			for i, n := range status.Nodes {
				rows[i] = nodeRow(n, status.LocksDelayedFor)
			}
			return a.printTable("NAME\tROLE\tADDRESS\tSTATE\tVERSION", rows)
		}),
	}
}

func nodeRow(n baton.Node, locksDelayedFor time.Duration) row {
	object := struct {
		Name    string `json:"name"`
		Role    string `json:"role"`
		Address string `json:"address"`
		Up      bool   `json:"up"`
		Leader  *bool  `json:"leader,omitempty"`
		Voter   *bool  `json:"voter,omitempty"`
		Site    string `json:"site,omitempty"`
		Version string `json:"version,omitempty"`
		DiskLow bool   `json:"disk_low,omitempty"`
		// LocksDelayedFor is in seconds.
		LocksDelayedFor float64 `json:"locks_delayed_for,omitempty"`
	}{Name: n.Name, Role: n.Role, Address: n.Address, Up: n.Up, Site: n.Site, Version: n.Version, DiskLow: n.DiskLow}
	if n.Role == "hub" {
		object.Leader = &n.Leader
		object.Voter = &n.Voter
		object.LocksDelayedFor = locksDelayedFor.Seconds()
	}
	state := "up"
	switch {
	case n.Leader:
		state = "leader"
	case n.Role == "hub" && !n.Voter:
		state = "joining"
	case !n.Up:
		state = "down"
	case n.Site != "":
		state = "up, at " + n.Site
	}
	if n.DiskLow {
		state += ", disk full or nearly so"
	}
	if object.LocksDelayedFor > 0 {
		state += fmt.Sprintf(", restored: no locks for another %v", locksDelayedFor)
	}
	return row{fmt.Sprintf("%s\t%s\t%s\t%s\t%s", n.Name, n.Role, n.Address, state, cmp.Or(n.Version, "-")), object}
}
