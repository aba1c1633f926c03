package cli

import (
	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/base/heap"
	"github.com/baton/baton/internal/base/slack"
	"github.com/baton/baton/internal/role/station"
)

// stationGCPercent keeps a station small. Its heap is mostly idle links, which Go would by default allow twice the room.
const stationGCPercent = 20

func (a *app) stationCommand() *cobra.Command {
	var f serverFlags
	cmd := &cobra.Command{
		Use:   "station --data DIR --listen ADDR --join HUB[,HUB...] --token TOKEN",
		Short: "Run a station, which serves one site's clients",
		Long: `Run a station, which serves one site's clients. It takes its site's name from its token.

It moves to another hub when one fails, so list them all in --join, or give a name that has
all their addresses. With --resolver in place of --join, it finds them by itself.`,
		Example: `  baton station --data depot --listen 127.0.0.1:7410 --join 127.0.0.1:7401,127.0.0.1:7402 \
    --token "$(baton token create depot --role station)"`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			join, err := f.joining()
			if err != nil {
				return err
			}
			log := a.logger(&f)
			doors, err := f.doors(log)
			if err != nil {
				return err
			}
			heap.Pace(stationGCPercent)
			slack.Widen()
			return station.Serve(cmd.Context(), station.ServerConfig{
				Data: f.data, Port: f.port, Join: join, Slice: f.slice, SpoolBytes: f.spool, Log: log, Doors: doors, Ready: a.ready,
			})
		},
	}
	f.addNode(cmd.Flags(), "hubs to dial")
	f.addStation(cmd.Flags())
	return cmd
}
