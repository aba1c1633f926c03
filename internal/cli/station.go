package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/station"
)

func (a *app) stationCommand() *cobra.Command {
	var f serverFlags
	cmd := &cobra.Command{
		Use:   "station --data DIR --listen ADDR --join HUB[,HUB...] --token TOKEN",
		Short: "Run a station, which serves one site's clients",
		Long: `Run a station, which serves one site's clients. It takes its site's name from its token.

It dials only the hubs in --join, so list them all: it moves to the next when one fails.`,
		Example: `  baton station --data depot --listen 127.0.0.1:7410 --join 127.0.0.1:7401,127.0.0.1:7402 \
    --token "$(baton token create depot --role station)"`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			join, err := f.joining()
			if err != nil {
				return err
			}
			return station.Serve(cmd.Context(), station.ServerConfig{
				Data: f.data, Port: f.port, Join: join, Slice: f.slice, Log: a.logger(&f), Ready: a.ready,
			})
		},
	}
	f.addNode(cmd.Flags(), "hubs to dial")
	f.addStation(cmd.Flags())
	return cmd
}
