package worker

import (
	"context"
	"errors"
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
func Serve(ctx context.Context, config ServerConfig) (err error) {
	var port *node.Port
	if config.Port.Listen != "" {
		if port, err = node.Listen(config.Port); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, port.Close()) }()
	}
	dir, err := store.OpenDir(config.Data, "worker")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(node.Stopped(ctx, err), dir.Close()) }()
	self, err := node.Load(ctx, dir, proto.Role_ROLE_WORKER, config.Join, config.Log)
	if err != nil {
		return err
	}
	if err := self.Certify(ctx, nil, self.AskCluster); err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	tasks.Go(func() { self.KeepCertified(running, nil, self.AskCluster) })
	if port != nil {
		config.tray, config.address = new(tray), port.Address
		routes := http.NewServeMux()
		routes.HandleFunc("GET "+wire.HandoffRoute.Path, config.tray.serve(self))
		tasks.Go(func() {
			if err := port.Serve(running, self, routes); err != nil {
				config.Log.Warn("no longer listening, so all state will pass through the dock", "cause", err)
			}
		})
	}

	config.Name, config.Peers = self.Name, self.WorkerConfig()
	return run(ctx, config.Config, dir, self.Pin, station{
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
	})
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
