package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/lock"
)

func (a *app) limitCommand() *cobra.Command {
	var limit int
	return &cobra.Command{
		Use:   "limit NAME K",
		Short: "Set how many may hold a lock at once",
		Long: `Set how many may hold a lock at once, whatever --limit they give. It needs an admin.

It takes effect at once and lasts until it is changed. Lowering it evicts nobody.
A K of "none" leaves the limit to the callers again.`,
		Example: "  baton limit reboot/default 2",
		Args:    arguments(2, 2),
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			if strings.EqualFold(args[1], "none") {
				return nil
			}
			limit, err = strconv.Atoi(args[1])
			if err != nil || limit < 1 || limit > lock.MaxQueue {
				return fault.Usage.Errorf("K is from 1 to %d, or \"none\" to leave the limit to the callers; not %q", lock.MaxQueue, args[1])
			}
			return nil
		},
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			return c.SetLimit(ctx, strings.TrimSpace(args[0]), limit)
		}),
	}
}
