package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
)

// retentionFlags bound what a group keeps.
type retentionFlags struct {
	age   time.Duration
	count uint64
	bytes int64
	given func(flag string) bool
}

func (f *retentionFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	durationVar(flags, &f.age, "max-age", "", 0, "trim entries that are older than this")
	flags.Uint64Var(&f.count, "max-count", 0, "keep only the newest `N` entries")
	sizeVar(flags, &f.bytes, "max-size", 0, "keep only the newest entries that fit in this size")
	f.given = flags.Changed
}

// change returns the bounds that were given.
func (f *retentionFlags) change() (change baton.Retention) {
	if f.given("max-age") {
		change.MaxAge = &f.age
	}
	if f.given("max-count") {
		change.MaxCount = &f.count
	}
	if f.given("max-size") {
		change.MaxBytes = new(uint64(f.bytes))
	}
	return change
}

func (a *app) groupSetCommand() *cobra.Command {
	var keep retentionFlags
	cmd := &cobra.Command{
		Use:   "set NAME [--max-age D] [--max-count N] [--max-size SIZE]",
		Short: "Change how much a group keeps, as its owner or an admin",
		Long: `Change how much a group keeps, and trim what is now too much. Retained messages stay.

A bound that you leave out stays as it is, and 0 removes one.`,
		Example: `  baton group set ops --max-size 1GiB
  baton group set ops --max-age 24h --max-count 0`,
		Args: arguments(1, 1),
		PreRunE: func(*cobra.Command, []string) error {
			if keep.change() == (baton.Retention{}) {
				return fault.Usage.Errorf("say what to change, with --max-age, --max-count or --max-size")
			}
			return nil
		},
		RunE: a.changeGroup("set", func(ctx context.Context, g *baton.Group, _ []string) error { return g.SetRetention(ctx, keep.change()) }),
	}
	keep.add(cmd)
	return cmd
}

func (a *app) groupTrimCommand() *cobra.Command {
	var before uint64
	cmd := &cobra.Command{
		Use:     "trim NAME --before SEQ",
		Short:   "Drop a group's oldest entries, as its owner or an admin",
		Example: "  baton group trim ops --before 42000",
		Args:    arguments(1, 1),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("before") {
				return fault.Usage.Errorf("name the first entry to keep, with --before SEQ")
			}
			return nil
		},
		RunE: a.changeGroup("trimmed", func(ctx context.Context, g *baton.Group, _ []string) error { return g.Trim(ctx, before) }),
	}
	cmd.Flags().Uint64Var(&before, "before", 0, "keep the entries from `SEQ` on, and retained messages")
	return cmd
}
