package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/cli/load"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/run/sandbox/tiny"
)

const (
	longestBench    = 10 * time.Minute
	maxBenchClients = 1000
	// benchPatience is how long a measurement may take beyond its window, to set up and to tidy.
	benchPatience = 30 * time.Second
)

var benchServices = []string{"locks", "groups", "auctions", "agents"}

func (a *app) benchCommand() *cobra.Command {
	var (
		count   time.Duration
		clients int
	)
	cmd := &cobra.Command{
		Use:   "bench [locks|groups|auctions|agents]...",
		Short: "Measure this cluster, from this machine",
		Long: `Measure this cluster, from this machine, by putting as much work on it as it will take.

Other users will be slowed meanwhile. Everything is named bench/..., and is removed afterwards, except that
agents' results expire as any do. With no argument, it skips what it has no right or no worker for.`,
		Example:   "  baton bench\n  baton bench locks --clients 100 --for 10s",
		ValidArgs: benchServices,
		Args: func(_ *cobra.Command, args []string) error {
			for _, arg := range args {
				if !slices.Contains(benchServices, arg) {
					return fault.Usage.Errorf("there is no benchmark of %q; choose from locks, groups, auctions and agents", arg)
				}
			}
			if count <= 0 || count > longestBench || clients < 1 || clients > maxBenchClients {
				return fault.Usage.Errorf("--for must be above 0 and at most %v, and --clients from 1 to %d", longestBench, maxBenchClients)
			}
			return nil
		},
		RunE: a.connected(func(ctx context.Context, first *baton.Client, services []string) error {
			all := []*baton.Client{first}
			for len(all) < clients {
				c, err := baton.Dial(ctx, a.client)
				if err != nil {
					return err
				}
				defer c.Close()
				all = append(all, c)
			}
			return a.bench(ctx, benchWorks(all, load.Window{Warm: min(count/4, time.Second), Count: count}), services, count)
		}),
	}
	durationVar(cmd.Flags(), &count, "for", "", 2*time.Second, "how long to count each kind of work")
	cmd.Flags().IntVar(&clients, "clients", 32, "`N` clients that contend for the lock, or read the group")
	return cmd
}

// benchWork is one measurement. Name is unique to its run.
type benchWork struct {
	service, work, unit string
	measure             func(ctx context.Context, name string) (load.Result, error)
}

func benchWorks(clients []*baton.Client, w load.Window) []benchWork {
	c := clients[0]
	lockers := load.Lockers(clients...)
	pipeline := func(readers ...*baton.Client) func(context.Context, string) (load.Result, error) {
		return func(ctx context.Context, name string) (load.Result, error) {
			return load.InGroup(ctx, c.Group(name), func(send load.Sender) (load.Result, error) {
				return load.Pipeline(ctx, w, send, load.Messages, load.GroupReaders(name, readers...))
			})
		}
	}
	return []benchWork{
		{"locks", "one client, one lock", "turns", func(ctx context.Context, name string) (load.Result, error) {
			return load.Turns(ctx, w, lockers[:1], name, 0)
		}},
		{"locks", "all clients, one lock", "turns", func(ctx context.Context, name string) (load.Result, error) {
			return load.Turns(ctx, w, lockers, name, 0)
		}},
		{"locks", "a new lock each time", "turns", func(ctx context.Context, name string) (load.Result, error) {
			return load.NewNames(ctx, w, lockers[0], name)
		}},
		{"groups", "one message in flight", "messages", func(ctx context.Context, name string) (load.Result, error) {
			return load.InGroup(ctx, c.Group(name), func(send load.Sender) (load.Result, error) { return load.OneByOne(ctx, w, send) })
		}},
		{"groups", "many messages in flight", "messages", pipeline()},
		{"groups", "all clients reading", "deliveries", pipeline(clients...)},
		{"auctions", "signed bids", "bids", func(ctx context.Context, name string) (load.Result, error) {
			return load.Bidding(ctx, w, c.Auction(name))
		}},
		{"agents", "empty modules", "agents", func(ctx context.Context, name string) (load.Result, error) {
			sites, err := c.Sites(ctx)
			if err != nil {
				return load.Result{}, err
			}
			here, _ := c.Station()
			if !slices.ContainsFunc(sites, func(s baton.Site) bool { return s.Name == here && s.Open }) {
				return load.Result{}, fault.CannotRun.Errorf("the site %s has no worker; start one, or choose another station", here)
			}
			return load.Running(ctx, w, c, baton.Agent{Name: name, Module: tiny.Module{}.Bytes()})
		}},
	}
}

// bench prints each result as it comes.
func (a *app) bench(ctx context.Context, works []benchWork, services []string, count time.Duration) error {
	for _, w := range works {
		if len(services) > 0 && !slices.Contains(services, w.service) {
			continue
		}
		bounded, cancel := context.WithTimeoutCause(ctx, count+benchPatience,
			fault.Unavailable.Errorf("the cluster has stopped answering; check it with `baton status`"))
		r, err := w.measure(bounded, fmt.Sprintf("bench/%x", identity.Random(6)))
		cancel()
		if code := fault.CodeOf(err); len(services) == 0 && (code == fault.Denied || code == fault.CannotRun) {
			a.notify("skipped %s: %v", w.work, err)
			continue
		}
		if err == nil {
			err = a.printBench(w, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printBench(w benchWork, r load.Result) error {
	milliseconds := func(share float64) float64 { return float64(r.Wait(share).Microseconds()) / 1000 }
	object := struct {
		Service   string  `json:"service"`
		Work      string  `json:"work"`
		Unit      string  `json:"unit"`
		PerSecond float64 `json:"per_second"`
		P50       float64 `json:"p50_ms,omitempty"`
		P99       float64 `json:"p99_ms,omitempty"`
	}{w.service, w.work, w.unit, math.Round(r.Rate()*10) / 10, milliseconds(0.5), milliseconds(0.99)}
	text := fmt.Sprintf("%-9s %-24s %9.0f %s/s", w.service, w.work, object.PerSecond, w.unit)
	if len(r.Waits) > 0 {
		text = fmt.Sprintf("%-58s p50 %.2f ms, p99 %.2f ms", text, object.P50, object.P99)
	}
	return a.print(text, object)
}
