// Package store keeps a node's data: a locked directory with a format version, and Pebble inside it.
// It touches nothing outside that directory, and knows nothing of what the keys mean.
//
// The database is divided into spaces, each with keys of its own. A replicated log has two, which make up its shard.
//
// Pebble reaches the disk through three wrappers. From the outside in: witness notes what has been synced, so that damage
// cannot pass for a torn write; watchful names the file in each failure; patient makes writes wait while the disk is full.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
)

// Format is the version of the layout that this program writes. It refuses a newer one.
//
// Format 2 only adds records to format 1, such as a station's batches, its schedules and its site's log.
// So nothing is migrated, and the number is there to keep an older program out.
const Format = 2

const (
	lockFile   = "LOCK"
	formatFile = "FORMAT"
	formatLine = "baton %s format %d\n"
)

var roles = []string{"hub", "station", "worker", "resolver"}

// Dir is a data directory that this process alone is using.
type Dir struct {
	path, role string
	format     int
	lock       *flock.Flock
}

// OpenDir locks the data directory of a role, and creates it if need be.
func OpenDir(path, role string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fault.Invalid.Errorf("cannot use %s as the data directory: %w", path, err)
	}
	if err := checkOurs(path); err != nil {
		return nil, err
	}
	d := &Dir{path: path, role: role, lock: flock.New(filepath.Join(path, lockFile))}
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot lock the data directory %s: %w", path, err)
	}
	if !locked {
		return nil, fault.Busy.Errorf("the data directory %s is in use by another baton process; stop that one, or choose another with --data", path)
	}
	if err := d.checkFormat(role); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Path returns the path of a file in the directory.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

// Raise gives the directory the present format, after which no older program opens it.
// Call it before writing anything that such a program would misread.
func (d *Dir) Raise() error {
	if d.format == Format {
		return nil
	}
	if err := files.Replace(d.Path(formatFile), fmt.Appendf(nil, formatLine, d.role, Format)); err != nil {
		return err
	}
	d.format = Format
	return nil
}

// Close unlocks the directory.
func (d *Dir) Close() error { return d.lock.Unlock() }

// checkOurs refuses a directory that has a database but no format file: its version would be a guess.
func checkOurs(path string) error {
	if _, err := os.Stat(filepath.Join(path, dbDir)); err != nil {
		return nil //nolint:nilerr // no database, so nothing to misread
	}
	// Any other failure shows when the file is read.
	if _, err := os.Stat(filepath.Join(path, formatFile)); errors.Is(err, fs.ErrNotExist) {
		return fault.Damaged.Errorf("%s has a %s folder but no %s file, so it is damaged or not Baton's; choose another with --data", path, dbDir, formatFile)
	}
	return nil
}

func (d *Dir) checkFormat(role string) error {
	path := d.Path(formatFile)
	text, err := files.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := d.Raise(); err != nil {
			return err
		}
		return files.SyncDir(filepath.Dir(filepath.Clean(d.path)))
	}
	if err != nil {
		return err
	}
	var (
		owner  string
		format int
	)
	line := strings.TrimSpace(string(text)) + "\n"
	_, err = fmt.Sscanf(line, formatLine, &owner, &format)
	namesRole := owner == role || slices.Contains(roles, owner)
	switch {
	case err != nil || format < 1 || !namesRole:
		return fault.Damaged.Errorf("%s is damaged: it does not name a role and a format version; put back its one line, such as %q",
			path, strings.TrimSpace(fmt.Sprintf(formatLine, role, Format)))
	case format > Format:
		return fault.Invalid.Errorf("%s has format %d, and this baton reads up to format %d; run a newer baton", d.path, format, Format)
	case owner != role:
		return fault.Invalid.Errorf("%s holds the data of a %s, not a %s; choose another with --data", d.path, owner, role)
	}
	d.format = format
	return nil
}

// OpenExisting is OpenDir for a directory that must be there already, with the data of one of some roles.
func OpenExisting(path string, roles ...string) (d *Dir, err error) {
	if _, err := os.Stat(filepath.Join(path, formatFile)); err != nil {
		return nil, fault.Invalid.Errorf("%s is not the data directory of a %s: %w", path, roles[0], err)
	}
	for _, role := range slices.Backward(roles) { // so that the error is about the first
		if d, err = OpenDir(path, role); err == nil {
			break
		}
	}
	return d, err
}
