// Package worker runs a dock's agents in a fixed number of slots.
//
// The dock is the only record of an agent. A worker holds agents for one link: when that ends,
// it kills its guests and forgets its queue, and the dock hands them out again.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/bell"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/sandbox"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/wire"
)

const sweepInterval = time.Minute

// Config is what a worker needs, whether it stands alone or is inside a hub.
type Config struct {
	Offer *proto.WorkerOffer
	// Sandbox is a command that calls sandbox.Serve.
	Sandbox []string
	Log     *slog.Logger
}

type worker struct {
	Config
	pin     []byte
	bodies  store.Space
	library *sandbox.Library
	pool    *sandbox.Pool
}

// station is how a worker reaches its dock.
type station struct {
	dial func(context.Context) (*wire.Conn, error)
	// linked is called each time that the dock has taken the worker's offer.
	linked func()
}

// run works until ctx ends, or the station refuses this worker. Nothing that it keeps in dir has to survive.
func run(ctx context.Context, config Config, dir *store.Dir, pin []byte, s station) (err error) {
	w := &worker{Config: config, pin: pin, pool: &sandbox.Pool{Command: config.Sandbox}}
	defer w.pool.Close()
	if w.library, err = sandbox.OpenLibrary(filepath.Join(dir.Path("worker"), "modules")); err != nil {
		return err
	}
	queue := filepath.Join(dir.Path("worker"), "queue")
	if err := os.RemoveAll(queue); err != nil {
		return err
	}
	db, err := store.OpenDB(vfs.Default, queue, w.Log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	w.bodies = db.Local()

	ctx, stop := context.WithCancel(ctx)
	var sweeper sync.WaitGroup
	defer sweeper.Wait()
	defer stop()
	sweeper.Go(func() {
		for bell.Sleep(ctx, sweepInterval) {
			if err := w.library.Sweep(time.Now()); err != nil {
				w.Log.Warn("could not remove an old module", "cause", err)
			}
		}
	})
	return w.keepLinked(ctx, s)
}

func (w *worker) keepLinked(ctx context.Context, s station) error {
	var backoff bell.Backoff
	for lastFailure, accepted := "", false; ; {
		conn, err := s.dial(ctx)
		if err == nil {
			err = w.serve(ctx, conn, func() {
				backoff, lastFailure, accepted = bell.Backoff{}, "", true
				s.linked()
			})
		}
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // the link ended because the worker was asked to stop
		case errors.Is(err, fault.Unidentified), !accepted && !errors.Is(err, fault.Unavailable):
			return err
		case err.Error() != lastFailure:
			w.Log.Warn("looking for a station", "cause", err)
			lastFailure = err.Error()
		}
		if !backoff.Sleep(ctx) {
			return nil
		}
	}
}
