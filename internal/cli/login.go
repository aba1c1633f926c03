package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton"
)

func (a *app) loginCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "login TOKEN",
		Short: "Make a key, and enrol it with a token",
		Long: `Make a key, enrol it with a token, and save it with the stations' addresses.

Without --creds it becomes this user's login, which the other commands then use. With --station it
enrols there, and saves those addresses ahead of the token's.`,
		Example: "  baton login baton1_... --creds robot-7.creds",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			e, err := baton.Login(cmd.Context(), args[0], a.client)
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
}
