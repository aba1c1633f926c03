package hub

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/metrics"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/role/station"
)

// Config describes a hub.
type Config struct {
	Data string
	// Disk holds the database; nil means the machine's own file system.
	Disk vfs.FS
	Port node.PortConfig
	// Name is for a hub that founds a cluster. One that joins takes its token's.
	Name string
	Join node.Joining
	// Slice is for the station inside.
	Slice time.Duration
	// SpoolBytes and Doors are for it too.
	SpoolBytes int64
	Doors      station.Doors
	// LogBytes is the size at which the log is cut; 0 means the default.
	LogBytes int64
	Log      *slog.Logger
	// Ready is called once the hub votes and serves.
	Ready func(address string)
	// Worker, if set, runs beside the station inside until ctx ends. An error stops the hub.
	Worker func(ctx context.Context, inside *station.Station) error
}

// Serve runs a hub until ctx ends, and then stops it cleanly.
func Serve(ctx context.Context, config Config) error {
	h := &hub{Config: config, metrics: metrics.New()}
	return node.Run(ctx, node.Config{
		Role: proto.Role_ROLE_HUB, Data: config.Data, Port: &config.Port, Database: true, Disk: config.Disk,
		Identify: h.identify, Log: config.Log,
	}, h.run)
}

func (h *hub) identify(ctx context.Context, n *node.Node) (*node.Self, error) {
	h.dir = n.Dir
	h.port = n.Port
	h.db = n.DB
	err := h.establish(ctx)
	return h.self, err
}

// run starts the log and the station inside, and serves until ctx ends.
func (h *hub) run(ctx context.Context, n *node.Node) (err error) {
	if err := h.startLog(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.replica.Close()) }()
	if err := h.pointAdminHere(); err != nil {
		return err
	}
	inside, err := station.New(station.Config{
		Self: h.self, Address: h.port.Address, Dir: h.dir, DB: h.db, Inside: true, Dial: h.dialSelf, Doors: h.Doors,
		Slice: h.Slice, SpoolBytes: h.SpoolBytes, PagesURL: station.PagesURL(h.Port, h.port.Address), Metrics: h.metrics, Log: h.Log,
		Upgraded: h.agents.upgraded,
	})
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	inside.Routes(routes)
	h.routes(routes)
	h.metrics.Add(h.report)

	defer h.inner.Wait()
	return n.Serve(ctx, node.Work{
		Routes:        routes,
		Unready:       func() error { return h.unready(inside) },
		UnreadyPlaced: inside.UnreadyPlaced,
		Tasks:         []node.Task{h.keepAdminPointed, h.explainQuiet, h.stopWithLog},
		Prepare:       func(ctx context.Context) error { return h.prepare(ctx, n, inside) },
		Ready:         h.Ready,
		Certifier:     h.certifySelf,
		Leave:         func(ctx context.Context) { h.leave(ctx, inside) },
	})
}

// stopWithLog stops the hub if its log fails.
func (h *hub) stopWithLog(ctx context.Context) error {
	bell.Wait(ctx, h.replica.Done())
	return h.replica.Err()
}

// prepare waits until the hub votes, and then starts all that needs the shared state.
func (h *hub) prepare(ctx context.Context, n *node.Node, inside *station.Station) error {
	if err := h.becomeVoter(ctx); err != nil {
		return err
	}
	n.Go(inside.Run, h.replica.RunChores, h.stayRegistered)
	if h.Worker != nil {
		n.Go(func(ctx context.Context) error { return h.Worker(ctx, inside) })
	}
	// A hub that restarts alone cannot wait for a majority: its peers may be waiting for it to be ready.
	patience, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := inside.Linked(patience); err != nil {
		h.Log.Debug("serving before the other hubs have answered", "cause", err)
	}
	return nil
}

// dialSelf links the station inside to this hub.
func (h *hub) dialSelf(_ context.Context, _ string, route wire.Route) (*wire.Conn, error) {
	ours, theirs := wire.Pipe()
	serve := h.serveStation
	if route == wire.TunnelRoute {
		serve = h.serveTunnel
	}
	h.inner.Go(func() { serve(ours, route, h.self.Name) }) // it ends when the station closes its end
	return theirs, nil
}
