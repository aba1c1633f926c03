// Package worker runs a dock's agents in its slots.
//
// The dock is the only record of an agent. A worker holds agents for one link: when that ends,
// it kills its guests and forgets its queue, and the dock hands them out again.
//
// What the dock assigns is an attempt: one try at one step of a leg, which is a whole agent or one clone of it.
// A worker checks the owner's signature itself, and so trusts no station with what it runs. It touches its own
// directory, and those that its operator offers. Steps run in child processes, by package sandbox.
package worker

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/run/sandbox"
)

const sweepInterval = time.Minute

// Config is what a worker needs, whether it stands alone or is inside a hub.
type Config struct {
	Name string
	// Offer is as the worker starts. It names Services and Dirs too.
	Offer *proto.WorkerOffer
	// Services are commands, and AllowEnv the variables that agents may give them.
	Services map[string][]string
	AllowEnv []string
	Dirs     map[string]Dir
	// LockTTL is the lease under which steps hold their locks.
	LockTTL time.Duration
	// Sandbox is a command that calls sandbox.Serve, and Guard one that calls guard.Serve.
	Sandbox, Guard []string
	// Peers is for dialling other workers.
	Peers *tls.Config
	Log   *slog.Logger

	// These are set if the worker listens.
	tray    *tray
	address string
	// proc stands in for /proc, if it is set.
	proc fs.FS
}

// Dir is a directory that steps may ask for.
type Dir struct {
	Path     string
	Writable bool
}

// worker outlasts its links. Offer, which is replaced and never changed, and lastOrder are guarded by the mutex of the link in use.
type worker struct {
	Config
	pin       []byte
	lastOrder []byte
	scratch   string
	spare     chan scratch
	asNew     scratchState
	remover   *remover
	bodies    store.Space
	library   *sandbox.Library
	pool      *sandbox.Pool
	lines     lineCache
}

// station is how a worker reaches its dock.
type station struct {
	dial func(context.Context) (*wire.Conn, error)
	// linked is called each time that the dock has taken the worker's offer.
	linked func()
}

// run works until ctx ends, or the station refuses this worker. Nothing that it keeps in dir has to survive.
func run(ctx context.Context, config Config, dir *store.Dir, pin []byte, s station) (err error) {
	w := &worker{Config: config, pin: pin, spare: make(chan scratch, spareScratch), pool: &sandbox.Pool{Command: config.Sandbox, Guard: config.Guard}}
	w.Offer = proto.Clone(w.Offer)
	w.Offer.Nonce = identity.Random(nonceBytes)
	w.Offer.Address = w.address
	defer w.pool.Close()
	w.library, err = sandbox.OpenLibrary(filepath.Join(dir.Path("worker"), "modules"))
	if err != nil {
		return err
	}
	queue := filepath.Join(dir.Path("worker"), "queue")
	w.scratch, err = filepath.Abs(filepath.Join(dir.Path("worker"), "scratch"))
	if err != nil {
		return err
	}
	w.remover = newRemover()
	defer w.remover.close()
	w.clear(w.scratch)
	if err := cmp.Or(os.RemoveAll(queue), os.MkdirAll(w.scratch, 0o700)); err != nil {
		return err
	}
	if err := w.studyScratch(); err != nil {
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
	sweeper.Go(func() { w.sweep(ctx) })
	return w.keepLinked(ctx, s)
}

// sweep removes old modules and states until ctx ends.
func (w *worker) sweep(ctx context.Context) {
	for bell.Sleep(ctx, sweepInterval) {
		w.lines.sweep(time.Now())
		if w.tray != nil {
			w.tray.sweep(time.Now())
		}
		if err := w.library.Sweep(time.Now()); err != nil {
			w.Log.Warn("could not remove an old module", "cause", err)
		}
	}
}

// keepLinked works for the dock, on one link after another.
//
// A station that no longer knows this worker ends that. So does any other refusal before the dock has first taken
// the worker: it comes from how the worker was started, and the operator should hear of it at once.
func (w *worker) keepLinked(ctx context.Context, s station) error {
	accepted := false
	return bell.Reconnect{
		Hold: func(ctx context.Context, up func()) error {
			conn, err := s.dial(ctx)
			if err != nil {
				return err
			}
			return w.serve(ctx, conn, func() {
				accepted = true
				up()
				s.linked()
			})
		},
		Fatal: func(cause error) bool {
			refused := !errors.Is(cause, fault.Unavailable)
			return errors.Is(cause, fault.Unidentified) || (refused && !accepted)
		},
		Warn: func(cause error) { w.Log.Warn("looking for a station", "cause", cause) },
	}.Run(ctx)
}
