package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
)

func (a *app) loginCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "login TOKEN",
		Short: "Make a key, and enrol it with a token",
		Long: `Make a key, enrol it with a token, and save it with the stations' addresses.

Without --creds it becomes this user's login, which the other commands then use. With --station it
enrols there, and saves those addresses ahead of the token's.

A fleet token needs --name, with a name that fits its pattern and that no identity has.`,
		Example: `  baton login baton1_... --creds robot-7.creds
  baton login baton1_... --name robot-7`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := baton.LoginAs(cmd.Context(), args[0], strings.TrimSpace(name), a.client)
			if err != nil {
				return err
			}
			if e.Moved != "" {
				a.notify("the earlier credentials are now in %s", e.Moved)
			}
			if a.json {
				return a.print("", map[string]string{"name": e.Name, "role": e.Role, "creds": e.Creds})
			}
			a.notify("logged in as the %s %s; the key is in %s", e.Role, e.Name, e.Creds)
			return nil
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "`NAME` to enrol under, with a fleet token")
	return cmd
}
