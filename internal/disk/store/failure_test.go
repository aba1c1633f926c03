package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

// lifeOn opens a database on a disk that fails as told, and uses it. It returns why a node would have ended.
//
// A real node exits when it is stopped, and Pebble cannot go on from some failures. So whoever stops it waits
// for good, and a database that has failed is left as it is.
func lifeOn(t *testing.T, disk vfs.FS, fail func(errorfs.Op) error, use func(*DB) error) error {
	t.Helper()
	ended := make(chan error, 16)
	go func() {
		db, err := open(t.Context(), errorfs.Wrap(disk, errorfs.InjectorFunc(fail)), "db", slog.New(slog.DiscardHandler), func(cause error) {
			ended <- cause
			select {}
		})
		if err == nil {
			err = errors.Join(use(db), db.Close())
		}
		ended <- err
	}()
	select {
	case err := <-ended:
		return err
	case <-time.After(time.Minute):
		t.Fatal("the database hangs")
		return nil
	}
}

// exercise writes, flushes, compacts and reads.
func exercise(db *DB) error {
	err := db.Local().Update(Sync, func(tx kv.Txn) error {
		tx.Set(record(0))
		return nil
	})
	if err != nil {
		return err
	}
	if err := db.Pebble.Flush(); err != nil {
		return err
	}
	from, to := db.Local().Bounds()
	if err := db.Pebble.Compact(context.Background(), from, to, false); err != nil {
		return err
	}
	if err := db.scrub(context.Background()); err != nil {
		return err
	}
	return db.Local().View(func(r kv.Reader) error {
		key, _ := record(1)
		r.Get(key)
		return nil
	})
}

func isSync(op errorfs.Op) bool {
	return op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpFileSyncTo
}

func TestATableThatCannotBeWrittenStopsTheNode(t *testing.T) {
	for action, fails := range map[string]func(errorfs.Op) bool{
		"sync":   isSync,
		"write":  func(op errorfs.Op) bool { return op.Kind == errorfs.OpFileWrite },
		"create": func(op errorfs.Op) bool { return op.Kind == errorfs.OpCreate },
	} {
		for _, when := range []string{"at the start", "later"} {
			t.Run(action+" "+when, func(t *testing.T) {
				var broken atomic.Bool
				broken.Store(when == "at the start")
				err := lifeOn(t, killedDisk(t), func(op errorfs.Op) error {
					if broken.Load() && fails(op) && strings.HasSuffix(op.Path, ".sst") {
						return syscall.EIO // with no name, as Linux gives it for a sync
					}
					return nil
				}, func(db *DB) error {
					broken.Store(true)
					return exercise(db)
				})
				if text := fmt.Sprint(err); !errors.Is(err, syscall.EIO) || errors.Is(err, fault.Damaged) ||
					!strings.Contains(text, "cannot "+action+" db/0") || !strings.Contains(text, ".sst") {
					t.Errorf("the node ends with: %v", err)
				}
			})
		}
	}
}

// step names one operation in a way that does not depend on how Pebble's goroutines take turns.
type step struct {
	kind   errorfs.OpKind
	path   string
	number int // among those of that kind and path
}

// stepByStep returns a function for lifeOn that asks fails about each step, one at a time.
func stepByStep(fails func(step) bool) func(errorfs.Op) error {
	var mu sync.Mutex
	counts := map[step]int{}
	return func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		first := step{kind: op.Kind, path: op.Path}
		counts[first]++
		if fails(step{op.Kind, op.Path, counts[first]}) {
			return syscall.EIO
		}
		return nil
	}
}

func TestNoFailureOfTheDiskIsCalledDamage(t *testing.T) {
	killed := killedDisk(t)
	var steps []step
	need(t, lifeOn(t, killed.CrashClone(vfs.CrashCloneCfg{}), stepByStep(func(s step) bool {
		steps = append(steps, s)
		return false
	}), exercise))
	reported := map[errorfs.OpKind]bool{}
	for _, chosen := range steps {
		var reached atomic.Bool
		disk := killed.CrashClone(vfs.CrashCloneCfg{})
		err := lifeOn(t, disk, stepByStep(func(s step) bool {
			if s == chosen {
				reached.Store(true)
			}
			return s == chosen
		}), exercise)
		if !reached.Load() { // some of the work in the background is not done every time
			need(t, err)
			continue
		}
		op := errorfs.Op{Kind: chosen.kind, Path: chosen.path}
		what := fmt.Sprintf("at %+v", chosen)
		switch {
		case errors.Is(err, fault.Damaged) || pebble.IsCorruptionError(err):
			t.Errorf("%s: the failure is called damage: %v", what, err)
		case err != nil && !strings.Contains(err.Error(), path.Base(op.Path)):
			t.Errorf("%s: the error does not name the file: %v", what, err)
		case err == nil && isSync(op):
			t.Errorf("%s: the node goes on after a failed sync", what)
		}
		reported[op.Kind] = reported[op.Kind] || err != nil
		if wrong, err := reread(t, disk.CrashClone(vfs.CrashCloneCfg{})); wrong > 0 || err != nil {
			t.Errorf("%s: at the next start %d records are wrong, with the error %v", what, wrong, err)
		}
	}
	for _, kind := range []errorfs.OpKind{errorfs.OpRename, errorfs.OpFileSync, errorfs.OpFileReadAt, errorfs.OpCreate} {
		if !reported[kind] {
			t.Errorf("no failed operation of kind %d was reported", kind)
		}
	}
}

func TestAShortageThatPassesDoesNotStopTheNode(t *testing.T) {
	for name, shortage := range map[string]error{"descriptors": syscall.EMFILE, "room": syscall.ENOSPC} {
		t.Run(name, func(t *testing.T) {
			var left atomic.Int32
			err := lifeOn(t, killedDisk(t), func(op errorfs.Op) error {
				if op.Kind == errorfs.OpGetDiskUsage {
					return syscall.EIO
				}
				if op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, ".sst") && left.Add(-1) >= 0 {
					return shortage
				}
				return nil
			}, func(db *DB) error {
				left.Store(2)
				return exercise(db)
			})
			if err != nil || left.Load() >= 0 {
				t.Errorf("with %d failures to come, the node ends with: %v", left.Load(), err)
			}
		})
	}
}
