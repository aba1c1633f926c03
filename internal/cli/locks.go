package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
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
			if err != nil {
				return err
			}
			var rows []row
			for _, l := range locks {
				rows = append(rows, lockRows(l)...)
			}
			return a.printTable("NAME\tSTATE\tFENCE\tWHO\tSTATION\tAGE\tSILENT\tKIND", rows)
		}),
	}
	cmd.Flags().BoolVar(&forced, "forced", false, "list the holds that were forced to end, with who did it and why")
	return cmd
}

// lockLine is one line of the listing. Age and Silent are in seconds.
type lockLine struct {
	Name     string   `json:"name"`
	State    string   `json:"state"`
	Fence    string   `json:"fence,omitempty"`
	Identity string   `json:"identity,omitempty"`
	Owner    string   `json:"owner,omitempty"`
	Station  string   `json:"station,omitempty"`
	Age      *float64 `json:"age,omitempty"`
	Silent   *float64 `json:"silent,omitempty"`
	Shared   bool     `json:"shared,omitempty"`
	Limit    int      `json:"limit,omitempty"`
	Away     bool     `json:"away,omitempty"`
}

func lockRows(l baton.LockInfo) []row {
	var rows []row
	for _, station := range l.Unreachable {
		rows = append(rows, lockLine{Name: l.Name, State: "unknown", Station: station}.row())
	}
	for _, p := range slices.Concat(l.Holders, l.Waiters) {
		line := lockLine{
			Name: l.Name, State: "waiting", Identity: p.Identity, Owner: p.Owner, Station: p.Station,
			Age: seconds(p.Age), Silent: seconds(p.Silent), Shared: p.Shared, Limit: p.Limit, Away: p.Away,
		}
		if p.Reserved {
			line.State = "reserved"
		}
		if p.Fence != 0 {
			line.State, line.Fence = "held", strconv.FormatUint(p.Fence, 10)
		}
		if p.Shared {
			line.Limit = 0
		}
		rows = append(rows, line.row())
	}
	if len(rows) == 0 {
		rows = append(rows, lockLine{Name: l.Name, State: "free", Limit: l.Limit}.row())
	}
	return rows
}

func (l lockLine) row() row {
	var kind []string
	for _, k := range []struct {
		applies bool
		text    string
	}{{l.Shared, "shared"}, {l.Limit > 1 || l.State == "free", fmt.Sprint("limit ", l.Limit)}, {l.Owner != "", "kept"}, {l.Away, "away"}} {
		if k.applies {
			kind = append(kind, k.text)
		}
	}
	cells := []string{l.Name, l.State, l.Fence, holderName(l.Identity, l.Owner), l.Station, brief(l.Age), brief(l.Silent), strings.Join(kind, ", ")}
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

// seconds returns nil for a duration that is not known.
func seconds(d time.Duration) *float64 {
	if d < 0 {
		return nil
	}
	return new(float64(d.Milliseconds()) / 1000)
}

func brief(seconds *float64) string {
	if seconds == nil {
		return ""
	}
	return time.Duration(*seconds * float64(time.Second)).Truncate(time.Second).String()
}

func (a *app) listForced(ctx context.Context, c *baton.Client, prefix string) error {
	holds, err := c.ForcedHolds(ctx, prefix)
	if err != nil {
		return err
	}
	rows := make([]row, len(holds))
	for i, h := range holds {
		fence, when := strconv.FormatUint(h.Fence, 10), h.Time.UTC().Format(time.RFC3339)
		rows[i] = row{
			strings.Join([]string{h.Name, fence, holderName(h.Identity, h.Owner), when, h.By, h.Why}, "\t"),
			map[string]string{"name": h.Name, "fence": fence, "identity": h.Identity, "owner": h.Owner, "time": when, "by": h.By, "why": h.Why},
		}
	}
	return a.printTable("NAME\tFENCE\tHOLDER\tTIME\tBY\tWHY", rows)
}
