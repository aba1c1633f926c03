package hub

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/metrics"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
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
func Serve(ctx context.Context, config Config) (err error) {
	h := &hub{Config: config, metrics: metrics.New()}
	if h.dir, err = store.OpenDir(config.Data, "hub"); err != nil {
		return err
	}
	defer func() { err = errors.Join(node.Stopped(ctx, err), h.dir.Close()) }()
	if h.port, err = node.Listen(config.Port); err != nil {
		return err
	}
	defer h.port.Close()
	if h.db, err = h.dir.ServeDB(ctx, config.Disk, config.Log); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.db.Close()) }()
	if err := h.establish(ctx); err != nil {
		return err
	}
	h.addServices()
	h.consensus, err = consensus.Start(consensus.Config{
		Self: h.member, DB: h.db, Machine: h, Dial: h.dialConsensus, LogBytes: config.LogBytes, Log: config.Log,
		Synced:  h.metrics.Durations("consensus_sync_seconds", "How long each synced write to the log took."),
		Applied: h.metrics.Durations("consensus_apply_seconds", "How long each batch of entries took to apply."),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.consensus.Close()) }()
	return h.run(ctx)
}

func (h *hub) run(asked context.Context) error {
	if err := h.pointAdminHere(); err != nil {
		return err
	}
	inside, err := station.New(station.Config{
		Self: h.self, Address: h.port.Address, Dir: h.dir, DB: h.db, Inside: true, Dial: h.dialSelf, Doors: h.Doors,
		Slice: h.Slice, SpoolBytes: h.SpoolBytes, PagesURL: station.PagesURL(h.Port, h.port.Address), Metrics: h.metrics, Log: h.Log,
	})
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	inside.Routes(routes)
	h.routes(routes)
	h.metrics.Add(h.report)
	h.port.Unready = func() error { return h.unready(inside) }

	defer h.inner.Wait()
	work, awaitStop := node.Outlast(asked, h.Log, func(ctx context.Context) { h.leave(ctx, inside) })
	tasks, ctx := errgroup.WithContext(work)
	start := func(task func(context.Context) error) { tasks.Go(func() error { return task(ctx) }) }
	start(awaitStop)
	start(h.keepAdminPointed)
	start(h.explainQuiet)
	start(func(ctx context.Context) error { return h.port.Serve(ctx, h.self, routes) })
	start(func(ctx context.Context) error {
		bell.Wait(ctx, h.consensus.Done())
		return h.consensus.Err()
	})
	start(func(ctx context.Context) error {
		if err := h.becomeVoter(ctx); err != nil {
			return err
		}
		for _, task := range []func(context.Context) error{inside.Run, h.raiseRules, h.stayRegistered, h.locks.watch, h.groups.run, h.agents.run, h.auctions.run} {
			start(task)
		}
		if h.Worker != nil {
			start(func(ctx context.Context) error { return h.Worker(ctx, inside) })
		}
		// A hub that restarts alone cannot wait for a majority: its peers may be waiting for it to be ready.
		patience, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		if err := inside.Linked(patience); err != nil {
			h.Log.Debug("serving before the other hubs have answered", "cause", err)
		}
		if ctx.Err() == nil {
			h.Ready(h.port.Bound)
		}
		h.self.KeepCertified(ctx, h.port.Hosts, h.certifySelf)
		return nil
	})
	return tasks.Wait()
}

// dialSelf links the station inside to this hub.
func (h *hub) dialSelf(_ context.Context, _ string, route wire.Route) (*wire.Conn, error) {
	ours, theirs := wire.Pipe()
	h.inner.Go(func() { h.serveStation(ours, route, h.self.Name) }) // it ends when the station closes its end
	return theirs, nil
}
