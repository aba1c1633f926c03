package cli

import (
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/role/station"
)

// serverCommands returns the commands that run a node. Each outlasts SIGHUP, which renewal hooks and log rotation
// send to ask for a reload. A node has nothing to reload: it reads --tls-cert as it needs it, and opens no log.
func (a *app) serverCommands() []*cobra.Command {
	commands := []*cobra.Command{a.serveCommand(), a.hubCommand(), a.stationCommand(), a.workerCommand(), a.resolverCommand()}
	for _, cmd := range commands {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // signal.Ignore would be inherited by agents' services
			return run(cmd, args)
		}
	}
	return commands
}

// serverFlags are those that servers share.
type serverFlags struct {
	data      string
	join      []string
	resolvers []string
	token     string
	verbose   bool

	port  node.PortConfig
	slice time.Duration
	spool int64
	mqtt  mqttFlags
}

// addNode adds the flags of every server. Joins says what --join takes.
func (f *serverFlags) addNode(flags *pflag.FlagSet, joins string) {
	flags.StringVar(&f.data, "data", "", "data `DIR`")
	flags.StringSliceVar(&f.join, "join", nil, joins+", as `ADDR[,ADDR...]`")
	flags.StringVar(&f.token, "token", "", "one-time `TOKEN` that enrols this node; ignored once it is enrolled")
	flags.BoolVar(&f.verbose, "verbose", false, "log in detail")
}

// addPort adds the flags of servers that listen.
func (f *serverFlags) addPort(flags *pflag.FlagSet) {
	flags.StringVar(&f.port.Listen, "listen", "127.0.0.1:"+wire.DefaultPort, "`ADDR` to listen on; port 0 picks a free one")
	flags.StringVar(&f.port.Advertise, "advertise", "", "`ADDR` at which others reach this node, if not the one it listens on")
}

// addStation adds the flags of servers that clients connect to.
func (f *serverFlags) addStation(flags *pflag.FlagSet) {
	f.addPort(flags)
	flags.StringSliceVar(&f.resolvers, "resolver", nil, "this zone's resolvers, which know where the hubs are, as `ADDR[,ADDR...]`")
	flags.StringVar(&f.port.TLSCert, "tls-cert", "", "certificate `FILE` to show browsers and other HTTPS callers; a renewed one is used at once")
	flags.StringVar(&f.port.TLSKey, "tls-key", "", "key `FILE` of --tls-cert")
	flags.BoolVar(&f.port.BehindProxy, "behind-proxy", false, "take plain HTTP from a proxy on another machine")
	flags.StringVar(&f.port.PublicURL, "public-url", "", "`URL` at which browsers reach this node")
	flags.StringSliceVar(&f.port.AllowOrigins, "allow-origin", nil, "let pages from this origin, a `URL` with no path, call the HTTP API with a bearer key; may be repeated")
	f.mqtt.add(flags)
	sizeVar(flags, &f.spool, "spool-size", station.DefaultSpoolBytes, "how much to keep of stored messages while the hubs are out of reach")
	durationVar(flags, &f.slice, "slice", "", 100*time.Millisecond, "how long to serve this site's waiters while another site waits for a lock")
}

// joining checks the flags of addNode.
func (f *serverFlags) joining() (node.Joining, error) {
	if f.data == "" {
		return node.Joining{}, fault.Usage.Errorf("give --data DIR, where this node keeps its key and its state")
	}
	addresses, err := wire.ParseAddresses(f.join...)
	if err != nil {
		return node.Joining{}, err
	}
	resolvers, err := wire.ParseAddresses(f.resolvers...)
	return node.Joining{Addresses: addresses, Resolvers: resolvers, Token: f.token}, err
}

func (a *app) logger(f *serverFlags) *slog.Logger {
	options := new(slog.HandlerOptions)
	if f.verbose {
		options.Level = slog.LevelDebug
	}
	if a.json {
		return slog.New(slog.NewJSONHandler(discreetWriter{a.stderr}, options))
	}
	return slog.New(slog.NewTextHandler(discreetWriter{a.stderr}, options))
}

// ready prints the line that scripts wait for. It is the same with --json.
func (a *app) ready(where string) { fmt.Fprintln(a.stdout, "ready", where) }
