package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/door/shape"
)

func (a *app) locksCommand() *cobra.Command {
	var forced bool
	cmd := &cobra.Command{
		Use:   "locks [PREFIX]",
		Short: "List locks' holders and waiters",
		Long: `List the holders and waiters of the locks that you may use, each lock's waiters oldest first.

AGE is how long each has held, or else waited. SILENT is how long ago it was last heard from.`,
		Example: "  baton locks lift/",
		Args:    arguments(0, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			prefix := strings.Join(args, "")
			if forced {
				return a.listForced(ctx, c, prefix)
			}
			locks, err := c.Locks(ctx, prefix)
			if err != nil && len(locks) == 0 { // a site that is cut off still lists its own
				return err
			}
			var rows []row
			for _, l := range locks {
				rows = append(rows, shape.Each(shape.LockOf(l).Lines(), lockRow)...)
			}
			return errors.Join(a.printTable(lockColumns, rows), err)
		}),
	}
	cmd.Flags().BoolVar(&forced, "forced", false, "list the holds that were forced to end, with who did it and why")
	return cmd
}

const lockColumns = "NAME\tSTATE\tFENCE\tWHO\tSTATION\tAGE\tSILENT\tKIND"

func lockRow(l shape.LockLine) row {
	var kind []string
	if l.Shared {
		kind = append(kind, "shared")
	}
	if l.Limit > 1 || l.State == shape.Free {
		kind = append(kind, fmt.Sprint("limit ", l.Limit))
	}
	if l.Owner != "" {
		kind = append(kind, "kept")
	}
	if l.Any {
		kind = append(kind, "any of")
	}
	if l.Away {
		kind = append(kind, "away")
	}
	fence := ""
	if l.Fence != 0 {
		fence = strconv.FormatUint(l.Fence, 10)
	}
	cells := []string{l.Name, l.State, fence, holderName(l.Identity, l.Owner), l.Station, brief(l.Age), brief(l.Silent), strings.Join(kind, ", ")}
	for i := range cells {
		cells[i] = cmp.Or(cells[i], "-")
	}
	return row{strings.Join(cells, "\t"), l}
}

func holderName(identity, owner string) string {
	if owner == "" {
		return identity
	}
	return owner + " (" + identity + ")"
}

// brief writes a duration in whole seconds, or nothing for one that is not known.
func brief(d *shape.Seconds) string {
	if d == nil {
		return ""
	}
	return time.Duration(*d).Truncate(time.Second).String()
}

func (a *app) listForced(ctx context.Context, c *baton.Client, prefix string) error {
	holds, err := c.ForcedHolds(ctx, prefix)
	if err != nil {
		return err
	}
	rows := make([]row, len(holds))
	for i, h := range holds {
		fence := strconv.FormatUint(h.Fence, 10)
		when := h.Time.UTC().Format(time.RFC3339)
		rows[i] = row{
			strings.Join([]string{h.Name, fence, holderName(h.Identity, h.Owner), when, h.By, h.Why}, "\t"),
			map[string]string{"name": h.Name, "fence": fence, "identity": h.Identity, "owner": h.Owner, "time": when, "by": h.By, "why": h.Why},
		}
	}
	return a.printTable("NAME\tFENCE\tHOLDER\tTIME\tBY\tWHY", rows)
}
