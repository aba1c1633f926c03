package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/base/version"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/ruleset"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print this program's version, and those of its formats",
		Example: "  baton version",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return a.print(
				fmt.Sprintf("baton %s (protocol %s, format %d, rules %d)", version.String(), wire.Protocol, store.Format, ruleset.Latest),
				map[string]any{"version": version.String(), "protocol": wire.Protocol, "format": store.Format, "rules": ruleset.Latest},
			)
		},
	}
}
