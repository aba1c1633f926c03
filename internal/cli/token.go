package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/identity"
)

func (a *app) tokenCommand() *cobra.Command {
	var config baton.TokenConfig
	create := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Print a token that enrols one identity, or a fleet",
		Long: `Print a token that enrols one identity, once. It needs an admin.

A user may lock, and create and take part in groups and auctions, but not run agents. --allow replaces
those rights. A token for a name that exists replaces that identity's key when it is used; its rights stay
as they are unless you give --allow. In a right, {self} stands for the identity's name.

With --uses it is a fleet token. NAME is then a pattern, and the token enrols up to that many users, each
with "baton login TOKEN --name NAME". It never replaces an identity.

With --site it enrols a further station of that site. With three, the site bears the loss of any one.`,
		Example: `  baton token create depot --role station
  baton token create depot-b --role station --site depot
  baton token create robot-7 --role user --allow 'lock:lift/*' --allow group:ops
  baton token create 'robot-*' --role user --uses 200 --allow 'lock:robots/{self}/*'`,
		Args: arguments(1, 1),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if config.Role == "" {
				return fault.Usage.Errorf("give --role: admin, user, hub, station, worker or resolver")
			}
			if _, err := identity.ParseRole(config.Role); err != nil {
				return fault.Usage.Errorf("%w", err)
			}
			if config.Expires == 0 {
				return fault.Usage.Errorf("--expires must be more than 0: every token expires")
			}
			if cmd.Flags().Changed("uses") && (config.Uses < 1 || config.Uses > identity.MaxUses) {
				return fault.Usage.Errorf("--uses is from 1 to %d; leave it out for a token that works once", identity.MaxUses)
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
	flags.StringVar(&config.Site, "site", "", "make the station a further one of this `SITE`")
	flags.IntVar(&config.Uses, "uses", 0, "make a fleet token, which enrols up to `N` users whose names fit NAME")
	return parent("token", "Enrol users and nodes", create, &cobra.Command{
		Use:     "list",
		Short:   "List the tokens that can still be used",
		Example: "  baton token list",
		Args:    arguments(0, 0),
		RunE:    a.connected(a.listTokens),
	}, &cobra.Command{
		Use:   "revoke ID|NAME|TOKEN",
		Short: "Make a token useless",
		Long: `Make a token useless. Give its id, the token itself, or a name or pattern to revoke every token for it.

The identities that a fleet token has enrolled stay; shut those out with "baton identity revoke".`,
		Example: `  baton token revoke 3f9c01d2a7b4
  baton token revoke 'robot-*'`,
		Args: arguments(1, 1),
		RunE: a.connected(func(ctx context.Context, c *baton.Client, args []string) error { return c.RevokeToken(ctx, args[0]) }),
	})
}

type tokenObject struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Role    string    `json:"role"`
	Allow   []string  `json:"allow"`
	Uses    int       `json:"uses"`
	Used    int       `json:"used"`
	Expires time.Time `json:"expires"`
}

func (a *app) listTokens(ctx context.Context, c *baton.Client, _ []string) error {
	tokens, err := c.Tokens(ctx)
	if err != nil {
		return err
	}
	rows := make([]row, len(tokens))
	for i, t := range tokens {
		used := fmt.Sprintf("%d of %d", t.Used, t.Uses)
		cells := []string{t.ID, t.Name, t.Role, used, t.Expires.Format(time.DateTime), cmp.Or(strings.Join(t.Allow, " "), "-")}
		object := tokenObject{t.ID, t.Name, t.Role, append([]string{}, t.Allow...), t.Uses, t.Used, t.Expires.UTC()}
		rows[i] = row{strings.Join(cells, "\t"), object}
	}
	return a.printTable("ID\tNAME\tROLE\tUSED\tEXPIRES\tRIGHTS", rows)
}
