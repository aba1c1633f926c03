package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/kv"
)

const replacementsDir = "incoming"

// Replacement is a file that holds the next contents of a whole space. Nothing changes until it is installed.
type Replacement struct {
	path   string
	prefix kv.Key
	table  *sstable.Writer
}

// Replace starts a replacement for s. A space has one at a time.
func (db *DB) Replace(s Space) (*Replacement, error) {
	dir := db.FS.PathJoin(db.Path, replacementsDir)
	if err := db.FS.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	r := &Replacement{path: db.replacementPath(s), prefix: s.prefix}
	file, err := db.FS.Create(r.path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	// Syncing as it grows keeps one huge sync from stalling the database's own.
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 512 << 10})
	// The table has no bloom filter. That is one block for all of its keys, so with millions of them it would not fit in
	// the cache, and every read would fetch it whole. The tables that compaction makes of this one have theirs.
	r.table = sstable.NewWriter(objstorageprovider.NewFileWritable(file), sstable.WriterOptions{TableFormat: db.Pebble.TableFormat()})
	// This hides the older keys, and not those of the same file. Excising them instead would pull them
	// from under a View that is running.
	if err := r.table.DeleteRange(s.Bounds()); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Set adds a key, which must sort after all earlier ones.
func (r *Replacement) Set(key kv.Key, value []byte) error {
	return r.table.Set(r.prefix.Bytes(key), value)
}

// Close finishes and syncs the file.
func (r *Replacement) Close() error { return r.table.Close() }

// Install makes closed replacements take effect together, durably.
func (db *DB) Install(replacements ...*Replacement) error {
	var paths []string
	for _, r := range replacements {
		paths = append(paths, r.path)
	}
	if err := db.Pebble.Ingest(context.Background(), paths); err != nil {
		return err
	}
	// Pebble may have recorded the files in its write-ahead log only.
	return db.Pebble.LogData(nil, pebble.Sync)
}

// replacementPath names the file of a space's replacement after the space, so that no two spaces share one.
func (db *DB) replacementPath(s Space) string {
	return db.FS.PathJoin(db.Path, replacementsDir, fmt.Sprintf("%x.sst", s.prefix))
}
