package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

const (
	dbDir = "db"
	// Pebble takes its memtables out of the cache's room, and a busy node has two.
	memTableBytes = 16 << 20
	cacheBytes    = 32<<20 + 2*memTableBytes
)

// DB is a node's database.
type DB struct {
	Pebble *pebble.DB
	FS     vfs.FS
	Path   string // of the database's folder in FS

	options   *pebble.Options
	disk      *patient
	watchful  *watchful
	witness   *witness
	stopScrub context.CancelFunc
	scrubber  sync.WaitGroup
}

// OpenDB opens the database in d for a command. A full disk ends the process.
func (d *Dir) OpenDB(log *slog.Logger) (*DB, error) {
	impatient, cancel := context.WithCancel(context.Background())
	cancel()
	return d.ServeDB(impatient, nil, log)
}

// ServeDB opens the database in d for a server. Until ctx ends, writes to a full disk wait for room.
// The database is on disk, or on the machine's own file system if that is nil.
func (d *Dir) ServeDB(ctx context.Context, disk vfs.FS, log *slog.Logger) (*DB, error) {
	db, err := open(ctx, cmp.Or(disk, ownDisk), d.Path(dbDir), log, func(cause error) { exit(log, Repair(d.role, cause)) })
	return db, Repair(d.role, err)
}

// OpenDB opens or creates a database on any file system, such as one that forgets unsynced writes.
func OpenDB(disk vfs.FS, path string, log *slog.Logger) (*DB, error) {
	return open(context.Background(), disk, path, log, func(cause error) { exit(log, cause) })
}

// exit ends the process, since going on could lose data or pass damage on.
func exit(log *slog.Logger, cause error) {
	const damagedExit = 65
	log.Error("stopping, because storage has failed", "cause", cause.Error())
	if errors.Is(cause, fault.Damaged) {
		os.Exit(damagedExit)
	}
	os.Exit(1)
}

func open(ctx context.Context, disk vfs.FS, path string, log *slog.Logger, stop func(cause error)) (_ *DB, err error) {
	db := &DB{Path: path, disk: &patient{FS: padded{disk}, ctx: ctx, dir: path, log: log, stop: stop}}
	db.watchful = &watchful{FS: db.disk, stop: stop}
	if db.witness, err = openWitness(db.watchful, path, log); err != nil {
		return nil, explainRefusal(err)
	}
	db.FS = buffered{db.witness}
	db.options = &pebble.Options{
		FS:                    db.FS,
		FormatMajorVersion:    pebble.FormatValueSeparation, // named, so that a newer Pebble does not change it
		CacheSize:             cacheBytes,
		MemTableSize:          memTableBytes,
		L0CompactionThreshold: 8, // twice the default, so that each message is rewritten less often
		L0StopWritesThreshold: 24,
		// New files of entries or messages may overlap nothing. Then only their number has them compacted and compressed.
		L0CompactionFileThreshold: 64,
		FlushDelayDeleteRange:     10 * time.Second, // so that a large deletion frees its space even if little else is written
		Logger:                    logger{log, stop},
		EventListener: &pebble.EventListener{
			DataCorruption:  func(info pebble.DataCorruptionInfo) { stop(explainTable(info.Path, info.Details)) },
			BackgroundError: db.backgroundFailed,
		},
	}
	db.options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	// New tables are soon rewritten, so only the later levels are compressed. Each level takes after the one before it.
	db.options.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	db.options.Levels[1].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	db.options.Experimental.SpanPolicyFunc = keepApart
	db.options.EnsureDefaults()
	if db.Pebble, err = pebble.Open(path, db.options); err != nil {
		return nil, errors.Join(db.explainOpen(err), db.witness.file.Close())
	}
	ctx, db.stopScrub = context.WithCancel(ctx)
	db.scrubber.Go(func() { db.keepScrubbing(ctx) })
	return db, nil
}

// Close closes the database. Nothing may be using it.
func (db *DB) Close() error {
	db.stopScrub()
	db.scrubber.Wait()
	return errors.Join(db.Pebble.Close(), db.witness.file.Close())
}

// Space is a part of the database with keys of its own.
type Space struct {
	db     *pebble.DB
	prefix kv.Key
}

// Local is what belongs to this node alone.
func (db *DB) Local() Space { return Space{db.Pebble, kv.Key{localPrefix}} }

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

type logger struct {
	log  *slog.Logger
	stop func(error)
}

func (l logger) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l logger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf must not return: Pebble calls it when going on could lose data.
func (l logger) Fatalf(format string, args ...any) { l.stop(fmt.Errorf(format, args...)) }
