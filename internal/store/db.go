package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/kv"
)

const dbDir = "db"

// DB is a node's database.
type DB struct {
	// Pebble, FS and Path are for package consensus, which writes its log and installs snapshots directly.
	Pebble *pebble.DB
	FS     vfs.FS
	Path   string
}

// OpenDB opens the database in d.
func (d *Dir) OpenDB(log *slog.Logger) (*DB, error) { return OpenDB(vfs.Default, d.Path(dbDir), log) }

// OpenDB opens or creates a database on any file system, such as one that forgets unsynced writes.
func OpenDB(fs vfs.FS, path string, log *slog.Logger) (*DB, error) {
	opts := &pebble.Options{
		FS:                 fs,
		FormatMajorVersion: pebble.FormatValueSeparation, // named, so that a newer Pebble does not change it
		CacheSize:          32 << 20,
		MemTableSize:       16 << 20,
		Logger:             logger{log},
	}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	db, err := pebble.Open(path, opts)
	if pebble.IsCorruptionError(err) {
		return nil, fault.Damaged.Errorf("the database in %s is damaged: %w", path, err)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the database in %s: %w", path, err)
	}
	return &DB{Pebble: db, FS: fs, Path: path}, nil
}

// Close closes the database. Nothing may be using it.
func (db *DB) Close() error { return db.Pebble.Close() }

// Space is a part of the database with keys of its own.
type Space struct {
	db     *pebble.DB
	prefix kv.Key
}

// State is the replicated state of shard 0. A snapshot is exactly this space.
func (db *DB) State() Space { return Space{db.Pebble, kv.Key{'s', 0, 0}} }

// Log is the consensus log of shard 0.
func (db *DB) Log() Space { return Space{db.Pebble, kv.Key{'r', 0, 0}} }

// Local is what belongs to this node alone.
func (db *DB) Local() Space { return Space{db.Pebble, kv.Key{'l'}} }

// Bounds returns the range of Pebble keys that s covers. Each of its keys is stored behind from.
func (s Space) Bounds() (from, to kv.Key) { return s.prefix, s.prefix.End() }

// View runs read on the state of one moment. A storage failure outranks read's own error.
func (s Space) View(read func(kv.Reader) error) error {
	snapshot := s.db.NewSnapshot()
	r := reader{source: snapshot, prefix: s.prefix}
	err := read(&r)
	if failure := errors.Join(r.err, snapshot.Close()); failure != nil {
		return failure
	}
	return err
}

// Durability says whether Update waits for the disk.
type Durability bool

// A write that is not synced survives a crash only if a later synced one does.
const (
	Sync   Durability = true
	NoSync Durability = false
)

// Update runs write, and commits what it wrote unless it fails.
// Updates are not isolated from each other: those that touch the same keys must take turns.
func (s Space) Update(durability Durability, write func(kv.Txn) error) error {
	batch := s.db.NewIndexedBatch()
	tx := txn{reader{source: batch, prefix: s.prefix}, batch}
	err := write(&tx)
	if tx.err != nil {
		err = tx.err
	}
	if err == nil {
		err = batch.Commit(&pebble.WriteOptions{Sync: bool(durability)})
	}
	if closeErr := batch.Close(); err == nil {
		err = closeErr
	}
	return err
}

type logger struct{ log *slog.Logger }

func (l logger) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l logger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return: Pebble calls it when going on could lose data.
func (l logger) Fatalf(format string, args ...any) {
	l.log.Error("stopping, because storage has failed", "cause", fmt.Sprintf(format, args...))
	os.Exit(1)
}
