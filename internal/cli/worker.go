package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/heap"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/role/station"
	"github.com/baton/baton/internal/role/worker"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/run/guard"
	"github.com/baton/baton/internal/run/sandbox"
)

// slots is a flag that reads M or MIN-MAX.
type slots struct{ least, most int }

func (s *slots) Set(text string) error {
	least, most, ranged := strings.Cut(strings.ReplaceAll(text, " ", ""), "-")
	if !ranged {
		most = least
	}
	var leastErr, mostErr error
	s.least, leastErr = strconv.Atoi(least)
	s.most, mostErr = strconv.Atoi(most)
	if leastErr != nil || mostErr != nil || s.least < 1 || s.least > s.most || s.most > agent.MaxSlots {
		return fmt.Errorf("a worker needs from 1 to %d slots; give a number, or a range such as 2-8", agent.MaxSlots)
	}
	return nil
}

func (s *slots) String() string {
	if s.least == s.most {
		return strconv.Itoa(s.least)
	}
	return fmt.Sprintf("%d-%d", s.least, s.most)
}

func (s *slots) Type() string { return "M" }

// workerFlags are those that worker and serve share.
type workerFlags struct {
	slots                            slots
	rule                             string
	ageing, lockTTL                  time.Duration
	labels, dirs, services, allowEnv []string
}

func (f *workerFlags) add(flags *pflag.FlagSet) {
	processors := min(runtime.GOMAXPROCS(0), agent.MaxSlots)
	f.slots = slots{processors, processors}
	flags.Var(&f.slots, "slots", "run up to `M` agents at once; MIN-MAX adapts between those bounds")
	flags.StringVar(&f.rule, "rule", "priority", "`RULE` that picks the next agent: fifo, shortest or priority")
	durationVar(flags, &f.ageing, "ageing", "", 10*time.Second, "waiting this long counts as one point of urgency; 0 for never")
	flags.StringSliceVar(&f.labels, "label", nil, "label `L` that agents may ask for; repeat for more")
	flags.StringArrayVar(&f.dirs, "dir", nil, "directory that agents may read, as `NAME=PATH`, or write too, as NAME=PATH:rw; repeat for more")
	flags.StringArrayVar(&f.services, "service", nil, "native command that agents may run, as `NAME=COMMAND`; repeat for more")
	flags.StringSliceVar(&f.allowEnv, "allow-env", nil, "variable `K` that agents may give to services; repeat for more")
	durationVar(flags, &f.lockTTL, "lock-ttl", "", lock.DefaultTTL, "how long a step's locks outlast this worker's silence")
}

// config checks the flags.
func (f *workerFlags) config() (worker.Config, error) {
	rule, ruleErr := agent.ParseRule(f.rule)
	dirs, dirsErr := named("dir", "PATH", f.dirs, parseDir)
	services, servicesErr := named("service", "COMMAND", f.services, parseService)
	self, selfErr := sandbox.Self()
	offer := &proto.WorkerOffer{
		Slots: uint32(f.slots.least), MinSlots: uint32(f.slots.least), MaxSlots: uint32(f.slots.most), Rule: rule, Ageing: int64(f.ageing),
		Labels: f.labels, Dirs: slices.Sorted(maps.Keys(dirs)), Services: slices.Sorted(maps.Keys(services)),
	}
	return worker.Config{
		Offer: offer, Dirs: dirs, Services: services, AllowEnv: f.allowEnv, LockTTL: f.lockTTL,
		Sandbox: []string{self, sandboxName}, Guard: []string{self, guard.Command},
	}, cmp.Or(ruleErr, dirsErr, servicesErr, selfErr, lock.CheckTTL(f.lockTTL), agent.CheckOffer(offer))
}

// named reads the values of a flag that each say NAME=WHAT.
func named[T any](flag, what string, values []string, parse func(name, text string) (T, error)) (map[string]T, error) {
	all := map[string]T{}
	for _, value := range values {
		name, text, _ := strings.Cut(value, "=")
		name = strings.TrimSpace(name)
		if _, twice := all[name]; twice || name == "" || strings.TrimSpace(text) == "" {
			return nil, fault.Usage.Errorf("--%s %q: write NAME=%s, with each name once", flag, value, what)
		}
		var err error
		if all[name], err = parse(name, text); err != nil {
			return nil, fault.Invalid.Errorf("--%s %s: %w", flag, name, err)
		}
	}
	return all, nil
}

func parseDir(name, text string) (worker.Dir, error) {
	path, writable := strings.CutSuffix(strings.TrimSuffix(text, ":ro"), ":rw")
	path, err := filepath.Abs(path)
	if err = cmp.Or(err, agent.CheckDir(name)); err != nil {
		return worker.Dir{}, err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return worker.Dir{}, fmt.Errorf("%w; give the path of a directory", err)
	}
	return worker.Dir{Path: path, Writable: writable}, root.Close()
}

// parseService splits a command into words as a shell would, and expands nothing.
func parseService(name, text string) ([]string, error) {
	words, err := shellquote.Split(text)
	if err = cmp.Or(agent.CheckService(name), err); err != nil || len(words) == 0 {
		return nil, cmp.Or(err, errors.New("the command is empty"))
	}
	if words[0], err = exec.LookPath(words[0]); err == nil {
		words[0], err = filepath.Abs(words[0]) // it will run in another directory
	}
	return words, err
}

// inside checks the flags, and returns what runs a worker beside a hub's own station.
func (f *workerFlags) inside() (func(context.Context, *station.Station) error, error) {
	config, err := f.config()
	return func(ctx context.Context, s *station.Station) error {
		config.Name, config.Peers, config.Log = s.Self.Name, s.Self.WorkerConfig(), s.Log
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

It dials the station, and needs no open port. If it dies, its agents run again on another.`,
		Example: `  baton worker --data bench --join 127.0.0.1:7410 --slots 4 --label camera \
    --dir logs=/var/log --service 'photograph=gphoto2 --capture-image-and-download' \
    --token "$(baton token create bench --role worker)"`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			join, err := f.joining()
			if err != nil {
				return err
			}
			if f.port.Advertise != "" && f.port.Listen == "" {
				return fault.Usage.Errorf("--advertise needs --listen")
			}
			config, err := w.config()
			if err != nil {
				return err
			}
			config.Log = a.logger(&f)
			heap.Pace(heap.Usual)
			return worker.Serve(cmd.Context(), worker.ServerConfig{Config: config, Data: f.data, Join: join, Port: f.port, Ready: a.ready})
		},
	}
	f.addNode(cmd.Flags(), "station to dial")
	cmd.Flags().StringVar(&f.port.Listen, "listen", "", "`ADDR` at which to hand an itinerary's state straight to the next worker")
	cmd.Flags().StringVar(&f.port.Advertise, "advertise", "", "`ADDR` at which other workers reach this one, if not the one it listens on")
	w.add(cmd.Flags())
	return cmd
}
