package cli

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/lock"
)

// forcePatience outlasts the longest that a dead station can keep a baton.
const forcePatience = lock.StationLease + lock.MaxLentTTL + 10*time.Second

func (a *app) unlockCommand() *cobra.Command {
	var (
		owner, force, why string
		fence             uint64
	)
	cmd := &cobra.Command{
		Use:   "unlock (--owner OWNER NAME[,NAME...] | --force FENCE --why TEXT NAME)",
		Short: "Release a kept hold, or force any hold to end",
		Long: `Release an owner's kept holds, and withdraw its waits. It succeeds if there are none.

With --force, an admin ends the hold that has that fence, at once. The hubs keep who did it and why:
see "baton locks --forced".`,
		Example: `  baton unlock --owner robot-7 lift/3
  baton unlock --force 8193 --why 'robot-7 was towed away' lift/3`,
		Args: arguments(1, 1),
		PreRunE: func(*cobra.Command, []string) (err error) {
			if (owner == "") == (force == "") || (force == "") != (why == "") {
				return fault.Usage.Errorf("give --owner OWNER, or else --force FENCE with --why TEXT; see `baton unlock --help`")
			}
			if fence, err = strconv.ParseUint(strings.TrimSpace(force), 10, 63); force != "" && err != nil {
				return fault.Usage.Errorf("%q is not a fence; `baton locks` shows each holder's", force)
			}
			return nil
		},
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			if owner != "" {
				return c.Unlock(ctx, owner, lockNames(args[0])...)
			}
			ctx, cancel := context.WithTimeout(ctx, forcePatience)
			defer cancel()
			return c.Force(ctx, strings.TrimSpace(args[0]), fence, why)
		}),
	}
	cmd.Flags().StringVar(&owner, "owner", "", "`NAME` that the kept hold belongs to")
	cmd.Flags().StringVar(&force, "force", "", "end the hold that has this `FENCE`")
	cmd.Flags().StringVar(&why, "why", "", "`TEXT` for the record of a force")
	return cmd
}
