package worker

import (
	"context"
	"net/http"
	"sync"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
)

// ServerConfig describes a worker that has a process to itself.
type ServerConfig struct {
	Config
	Data string
	Join node.Joining
	// Port is where other workers fetch an itinerary's state. If it has no address, the worker does not listen.
	Port node.PortConfig
	// Ready is called once a dock has first taken the worker.
	Ready func(name string)
}

// Serve runs a worker until ctx ends.
func Serve(ctx context.Context, config ServerConfig) error {
	needs := node.Config{Role: proto.Role_ROLE_WORKER, Data: config.Data, Join: config.Join, Log: config.Log}
	if config.Port.Listen != "" {
		needs.Port = &config.Port
	}
	return node.Run(ctx, needs, config.serve)
}

func (config ServerConfig) serve(ctx context.Context, n *node.Node) error {
	self := n.Self
	config.Name = self.Name
	config.Peers = self.WorkerConfig()

	var tasks []node.Task
	if n.Port != nil {
		config.tray = new(tray)
		config.address = n.Port.Address
		routes := http.NewServeMux()
		routes.HandleFunc("GET "+wire.HandoffRoute.Path, config.tray.serve(self))
		// The port is only a short cut, so unlike other nodes a worker outlives it.
		tasks = append(tasks, func(ctx context.Context) error {
			if err := n.Port.Serve(ctx, self, routes); err != nil {
				config.Log.Warn("no longer listening, so all state will pass through the dock", "cause", err)
			}
			return nil
		})
	}

	remote := station{
		dial: func(ctx context.Context) (conn *wire.Conn, err error) {
			err = wire.First(ctx, "station", self.Addresses, func(address string) (err error) {
				conn, err = wire.Dial(ctx, address, wire.WorkerRoute, self.DialConfig(node.AnyStation))
				return err
			})
			return conn, err
		},
		linked: sync.OnceFunc(func() {
			if err := self.Remember(); err != nil {
				config.Log.Warn("could not save the station's address, so the next start needs --join", "cause", err)
			}
			config.Ready(self.Name)
		}),
	}
	tasks = append(tasks, func(ctx context.Context) error { return run(ctx, config.Config, n.Dir, self.Pin, remote) })
	return n.Serve(ctx, node.Work{Tasks: tasks})
}

// ServeInside runs a worker beside a station in this process until ctx ends. Serve is the station's end of a link.
func ServeInside(ctx context.Context, config Config, dir *store.Dir, pin []byte, serve func(context.Context, *wire.Conn)) error {
	var links sync.WaitGroup
	defer links.Wait()
	return run(ctx, config, dir, pin, station{
		dial: func(ctx context.Context) (*wire.Conn, error) {
			ours, theirs := wire.Pipe()
			links.Go(func() { serve(ctx, theirs) }) // it ends when the worker closes its end
			return ours, nil
		},
		linked: func() {},
	})
}
