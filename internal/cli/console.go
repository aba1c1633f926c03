package cli

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/credentials"
)

func (a *app) consoleCommand() *cobra.Command {
	var config baton.ConsoleConfig
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Print a link that opens the web console, once",
		Long: `Print a link that signs one browser in to the web console, once. It needs an admin, and whoever
opens it first has an admin's rights.

A new link voids your last one, and when it is opened it signs your last browser out. To keep several
browsers signed in, give each a --screen.

Making a link needs the hubs. One that was made earlier still opens the console of its station while that is cut off.`,
		Example: `  baton console
  baton console --screen wall --expires 1h`,
		Args: arguments(0, 0),
		PreRunE: func(*cobra.Command, []string) error {
			if config.Expires == 0 {
				return fault.Usage.Errorf("--expires must be more than 0: every link expires")
			}
			return nil
		},
		RunE: a.connected(func(ctx context.Context, c *baton.Client, _ []string) error {
			link, err := c.ConsoleLink(ctx, config)
			if err != nil {
				return err
			}
			return a.print(link, map[string]string{"url": link})
		}),
	}
	cmd.Flags().StringVar(&config.Screen, "screen", "", "`NAME` of a further browser, which does not sign the others out")
	durationVar(cmd.Flags(), &config.Expires, "expires", "", baton.DefaultConsoleLinkLife, "how long the link can be used")
	return cmd
}

// offerConsole prints a console link for the hub that is serving from a data directory, if its admin's credentials are there.
// Whoever opens the link is an admin, so it goes only to a terminal, and is not even made for a log.
func (a *app) offerConsole(ctx context.Context, data string, log *slog.Logger) {
	creds := filepath.Join(data, credentials.AdminFile)
	if _, err := os.Stat(creds); err != nil || !a.logsToTerminal() {
		log.Info("for a link to the console, run `baton console` as an admin")
		return
	}
	switch link, err := ownConsoleLink(ctx, creds); {
	case ctx.Err() != nil:
	case err != nil:
		log.Warn("no link to the console could be made; run `baton console` as an admin", "cause", err)
	case a.json:
		slog.New(slog.NewJSONHandler(a.stderr, nil)).Info("the console is open", "url", link) // the usual log would hide the token
	default:
		a.notify("open the console within %.0f minutes, or run `baton console` for another link:\n  %s", baton.DefaultConsoleLinkLife.Minutes(), link)
	}
}

func ownConsoleLink(ctx context.Context, path string) (string, error) {
	creds, err := credentials.Load(path)
	if err != nil {
		return "", err
	}
	c, err := baton.Dial(ctx, baton.Config{Creds: path, Stations: creds.Addresses}) // this hub, whatever BATON_STATION says
	if err != nil {
		return "", err
	}
	defer c.Close()
	return c.ConsoleLink(ctx, baton.ConsoleConfig{})
}
