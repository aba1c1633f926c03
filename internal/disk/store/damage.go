package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
)

const (
	scrubEvery = 24 * time.Hour
	// scrubRate is how many bytes of tables are checked in a second.
	scrubRate = 16 << 20
)

// repairs say what to do about damage to the data of each role.
var repairs = map[string]string{
	"hub": "remove this hub with `baton identity revoke NAME`, and rebuild it as a new member, with a new name and an empty data directory; " +
		"restore a cluster's only hub from a backup",
	"station": "start this station again with a new token and an empty data directory; the stored messages and agents that only it had are lost; " +
		"first take any names that are placed at it, with `baton place PREFIX --hubs --site-is-gone`",
}

// Repair adds the next step to an error that reports damage to a role's data, and leaves any other alone.
func Repair(role string, err error) error {
	if step := repairs[role]; step != "" && errors.Is(err, fault.Damaged) {
		return fmt.Errorf("%w; %s", err, step)
	}
	return err
}

func damagedFile(path string, cause error) error {
	return fault.Damaged.Errorf("%s is damaged: %w", path, cause)
}

// explainRefusal adds the next step to an error that comes from the system, and leaves any other alone.
func explainRefusal(err error) error {
	if refusal, refused := errors.AsType[*diskError](err); refused {
		return diskFailed(refusal)
	}
	return err
}

// explainTable says why Pebble takes a table for damaged. It may only have been unable to read it.
func explainTable(path string, err error) error {
	if refusal, refused := errors.AsType[*diskError](err); refused {
		return diskFailed(refusal)
	}
	return damagedFile(path, err)
}

// backgroundFailed is told of a failed flush, compaction or count. Pebble would try it again for ever,
// while the writes that depend on it hang.
func (db *DB) backgroundFailed(err error) {
	_, refused := errors.AsType[*diskError](err)
	switch {
	case noSpace(err), errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		// Room and file descriptors come back, and a flood of callers must not be able to stop the node.
		db.disk.log.Warn("the database will try some of its work again", "dir", db.Path, "cause", err.Error())
	case refused:
		db.disk.stop(explainRefusal(err))
	case pebble.IsCorruptionError(err):
		db.disk.stop(fault.Damaged.Errorf("the database in %s is damaged: %w", db.Path, err))
	default:
		db.disk.stop(fmt.Errorf("the database in %s has failed: %w", db.Path, err))
	}
}

// explainOpen says why Pebble could not open the database. It is damage only if the system refused nothing.
func (db *DB) explainOpen(err error) error {
	if refusal := db.watchful.refusal.Load(); refusal != nil {
		if !errors.Is(err, refusal) {
			return diskFailed(fmt.Errorf("%w (%s)", refusal, err.Error()))
		}
		return diskFailed(refusal)
	}
	names, _ := db.FS.List(db.Path) // without them, the error names only the directory
	for _, name := range names {
		if path := db.FS.PathJoin(db.Path, name); strings.HasPrefix(name, "OPTIONS-") {
			if err := db.checkOptions(path); err != nil {
				return damagedFile(path, err)
			}
		}
	}
	return fault.Damaged.Errorf("the database in %s is damaged: %w", db.Path, err)
}

func (db *DB) checkOptions(path string) error {
	file, err := db.FS.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	return db.options.CheckCompatibility(db.Path, string(text))
}

// keepScrubbing finds damage in tables that nobody reads, while other hubs still have good copies.
func (db *DB) keepScrubbing(ctx context.Context) {
	for ctx.Err() == nil {
		err := db.scrub(ctx)
		if errors.Is(err, fault.Damaged) {
			db.disk.stop(err)
		} else if err != nil {
			db.disk.log.Warn("could not check the database for damage", "cause", err)
		}
		bell.Sleep(ctx, scrubEvery)
	}
}

func (db *DB) scrub(ctx context.Context) error {
	levels, err := db.Pebble.SSTables()
	for _, tables := range levels {
		for _, t := range tables {
			path := db.FS.PathJoin(db.Path, t.BackingSSTNum.String()+".sst")
			err := db.checkTable(ctx, path)
			switch {
			case ctx.Err() != nil:
				return nil //nolint:nilerr // the check was cut short on purpose
			case pebble.IsCorruptionError(err):
				return damagedFile(path, err)
			case err != nil && !errors.Is(err, fs.ErrNotExist): // a compaction may have replaced it
				return err
			}
		}
	}
	return err
}

func (db *DB) checkTable(ctx context.Context, path string) error {
	file, err := db.FS.Open(path)
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(&paced{File: file, ctx: ctx})
	if err != nil {
		return errors.Join(err, file.Close())
	}
	table, err := sstable.NewReader(ctx, readable, db.options.MakeReaderOptions())
	if err != nil {
		_ = readable.Close() // it was only read
		return err
	}
	defer table.Close()
	return table.ValidateBlockChecksums()
}

// paced is a file that is read at scrubRate, until ctx ends.
type paced struct {
	vfs.File
	ctx  context.Context
	owed int // bytes read since the last pause
}

func (f *paced) ReadAt(p []byte, offset int64) (int, error) {
	f.owed += len(p)
	if f.owed >= scrubRate/16 {
		if !bell.Sleep(f.ctx, time.Duration(f.owed)*time.Second/scrubRate) {
			return 0, f.ctx.Err()
		}
		f.owed = 0
	}
	return f.File.ReadAt(p, offset)
}
