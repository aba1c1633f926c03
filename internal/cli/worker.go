package cli

import (
	"context"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/internal/station"
	"github.com/baton/baton/internal/worker"
)

// workerFlags are those that worker and serve share.
type workerFlags struct {
	slots  uint32
	rule   string
	ageing time.Duration
	labels []string
}

func (f *workerFlags) add(flags *pflag.FlagSet) {
	flags.Uint32Var(&f.slots, "slots", uint32(min(runtime.GOMAXPROCS(0), agent.MaxSlots)), "run up to `M` agents at once")
	flags.StringVar(&f.rule, "rule", "priority", "`RULE` that picks the next agent: fifo, shortest or priority")
	durationVar(flags, &f.ageing, "ageing", "", 10*time.Second, "waiting this long counts as one point of urgency; 0 for never")
	flags.StringSliceVar(&f.labels, "label", nil, "label `L` that agents may ask for; repeat for more")
}

// config checks the flags.
func (f *workerFlags) config() (worker.Config, error) {
	rule, err := agent.ParseRule(f.rule)
	if err != nil {
		return worker.Config{}, err
	}
	self, err := sandbox.Self()
	if err != nil {
		return worker.Config{}, err
	}
	offer := &proto.WorkerOffer{Slots: f.slots, Labels: f.labels, Rule: rule, Ageing: int64(f.ageing)}
	return worker.Config{Offer: offer, Sandbox: []string{self, sandboxName}}, agent.CheckOffer(offer)
}

// inside checks the flags, and returns what runs a worker beside a hub's own station.
func (f *workerFlags) inside() (func(context.Context, *station.Station) error, error) {
	config, err := f.config()
	return func(ctx context.Context, s *station.Station) error {
		config.Log = s.Log
		return worker.ServeInside(ctx, config, s.Dir, s.Self.Pin, s.ServeOwnWorker)
	}, err
}

func (a *app) workerCommand() *cobra.Command {
	var (
		f serverFlags
		w workerFlags
	)
	cmd := &cobra.Command{
		Use:   "worker --data DIR --join STATION --token TOKEN",
		Short: "Run a worker, which runs one site's agents",
		Long: `Run a worker, which runs the agents that its station accepts. It takes its name from its token.

It dials the station, and listens on no port. If it dies, its agents run again on another.`,
		Example: `  baton worker --data bench --join 127.0.0.1:7410 --slots 4 --label camera \
    --token "$(baton token create bench --role worker)"`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			join, err := f.joining()
			if err != nil {
				return err
			}
			config, err := w.config()
			if err != nil {
				return err
			}
			config.Log = a.logger(&f)
			return worker.Serve(cmd.Context(), worker.ServerConfig{Config: config, Data: f.data, Join: join, Ready: a.ready})
		},
	}
	f.addNode(cmd.Flags(), "station to dial")
	w.add(cmd.Flags())
	return cmd
}
