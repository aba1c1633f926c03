package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/identity"
)

func (a *app) tokenCommand() *cobra.Command {
	var config baton.TokenConfig
	create := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Print a token that enrols one identity, once",
		Long: `Print a token that enrols one identity, once. It needs an admin.

A user may lock, and create and take part in groups and auctions, but not run agents. --allow replaces
those rights. A token for a name that exists replaces that identity's key when it is used; its rights stay
as they are unless you give --allow.`,
		Example: `  baton token create depot --role station
  baton token create robot-7 --role user --allow 'lock:lift/*' --allow group:ops`,
		Args: arguments(1, 1),
		PreRunE: func(*cobra.Command, []string) error {
			if config.Role == "" {
				return fault.Usage.Errorf("give --role: admin, user, hub, station, worker or resolver")
			}
			if _, err := identity.ParseRole(config.Role); err != nil {
				return fault.Usage.Errorf("%w", err)
			}
			if config.Expires == 0 {
				return fault.Usage.Errorf("--expires must be more than 0: every token expires")
			}
			return nil
		},
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error {
			config.Name = args[0]
			token, err := c.CreateToken(ctx, config)
			if err != nil {
				return err
			}
			return a.print(token, map[string]string{"token": token})
		}),
	}
	flags := create.Flags()
	flags.StringVar(&config.Role, "role", "", "`ROLE`: admin, user, hub, station, worker or resolver")
	flags.StringArrayVar(&config.Allow, "allow", nil, "a user's right, as a `PATTERN` such as lock:lift/* or agent:wasm; may be repeated")
	durationVar(flags, &config.Expires, "expires", "", baton.DefaultTokenLife, "how long the token can be used")
	return parent("token", "Enrol users and nodes", create)
}
