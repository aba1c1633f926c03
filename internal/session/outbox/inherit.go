package outbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/journal"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// openFile opens the outbox's file, and loads what earlier clients left.
//
// An identity's first file is named for a hash of its name and its cluster, since messages must never go out under another
// name, or to another cluster. A file is locked while it is open. Clients that share a directory and run at once take
// further files, with ".2", ".3" and so on added to that name. So does a client for each further log that it uses.
func (o *Outbox) openFile(state State) (err error) {
	if state.Dir == "" {
		return nil
	}
	owner := sha256.Sum256(slices.Concat(o.creds.Pin, []byte(o.creds.Name)))
	first := filepath.Join(state.Dir, fmt.Sprintf("outbox-%x", owner[:8]))
	o.file.optional = state.IfPossible
	o.file.shelves = first + ".shelves"
	o.file.Journal, err = o.load(first, &o.rules)
	for n := 2; (state.IfPossible || state.Further) && errors.Is(err, fault.Busy); n++ {
		o.file.Journal, err = o.load(fmt.Sprintf("%s.%d", first, n), &o.rules)
	}
	switch {
	case err == nil:
	case errors.Is(err, fault.Damaged):
		return err
	case state.IfPossible:
		o.file.failure = err
		return nil
	case errors.Is(err, fault.Busy):
		return fault.Busy.Errorf("%w; give each client a state directory of its own", err)
	default:
		return fault.Invalid.Errorf("cannot use %s as the state directory: %w", state.Dir, err)
	}
	o.rules.Note = o.note
	if state.Further {
		return nil
	}
	err = o.adoptOthers(first)
	if err == nil {
		err = o.listShelves()
	}
	if err != nil {
		return errors.Join(err, o.file.Close())
	}
	return nil
}

// load opens and locks a file, and gives its notes to the rules.
func (o *Outbox) load(path string, into *clientside.Outbox[*Pending]) (*journal.Journal, error) {
	return journal.Open(path, func(record []byte) error { return o.loadNote(record, into) })
}

func (o *Outbox) loadNote(record []byte, into *clientside.Outbox[*Pending]) error {
	note := new(proto.GroupSend)
	if err := proto.Unmarshal(record, note); err != nil {
		return err
	}
	o.clock.Load(note)
	return into.Load(note)
}

// adoptOthers takes over the messages in this identity's other files, unless their clients are still running.
func (o *Outbox) adoptOthers(first string) error {
	dir, stem := filepath.Split(first)
	entries, err := os.ReadDir(filepath.Clean(dir))
	if err != nil {
		return fault.Invalid.Errorf("cannot list the state directory: %w", err)
	}
	for _, entry := range entries {
		suffix, hasStem := strings.CutPrefix(entry.Name(), stem)
		numbered := strings.Trim(suffix, ".0123456789") == ""
		if !hasStem || !numbered {
			continue
		}
		info, err := entry.Info()
		if err != nil || info.Size() == 0 {
			continue
		}
		// A file that is in use, as this client's own is, is passed over. Only damage is worth stopping for.
		err = o.adopt(filepath.Join(dir, entry.Name()))
		if errors.Is(err, fault.Damaged) {
			return err
		}
	}
	return nil
}

// adopt moves a file's messages to the client's own. It empties the other file only once they are durable here,
// so after a failure or a crash they stay, for a later client to send again.
func (o *Outbox) adopt(path string) error {
	var left clientside.Outbox[*Pending]
	other, err := o.load(path, &left)
	if err != nil {
		return err
	}
	err = o.rules.Adopt(&left)
	if err == nil {
		o.file.synced(o.file.Sync())
		err = o.file.failure
	}
	if err == nil {
		err = other.Clear()
	}
	return errors.Join(err, other.Close())
}
