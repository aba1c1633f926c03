package baton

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

// journalSlack is how much of the outbox's file may be out of date before it is rewritten.
const journalSlack = 8 << 20

// outboxFile is the outbox's copy on disk.
type outboxFile struct {
	*journal.Journal // nil if the outbox is in memory only
	optional         bool
	unsynced         bool  // some note is
	urgent           bool  // some new message is
	failure          error // of a write or a sync; no note is added after it
	doubtful         bool  // a sync has failed, so no note is known to be durable
}

// usable reports whether the file has every message.
func (f *outboxFile) usable() bool { return f.Journal != nil && f.failure == nil }

// openState loads what earlier processes left.
func (g *groups) openState(config Config) (err error) {
	dir, creds := config.StateDir, g.client.creds
	if dir == "" && config.StateIfPossible {
		dir = g.client.credsPath + ".state"
	}
	if dir == "" {
		return nil
	}
	// Messages must never go out under another name, or to another cluster.
	owner := sha256.Sum256(slices.Concat(creds.Pin, []byte(creds.Name)))
	first := filepath.Join(dir, fmt.Sprintf("outbox-%x", owner[:8]))
	g.file.optional = config.StateIfPossible
	g.file.Journal, err = openOutbox(first, &g.outbox)
	// Clients that run at once have a file each.
	for n := 2; g.file.optional && errors.Is(err, fault.Busy); n++ {
		g.file.Journal, err = openOutbox(fmt.Sprintf("%s.%d", first, n), &g.outbox)
	}
	switch {
	case err == nil:
		g.outbox.Note = g.note
		if err = g.adoptOthers(first); err != nil {
			return errors.Join(err, g.file.Close())
		}
	case errors.Is(err, fault.Damaged):
		return err
	case g.file.optional:
		g.file.failure = err
	case errors.Is(err, fault.Busy):
		return fault.Busy.Errorf("%w; give each client a state directory of its own", err)
	default:
		return fault.Invalid.Errorf("cannot use %s as the state directory: %w", dir, err)
	}
	return nil
}

func openOutbox(path string, into *clientside.Outbox[*Pending]) (*journal.Journal, error) {
	return journal.Open(path, func(record []byte) error {
		note := new(proto.GroupSend)
		if err := proto.Unmarshal(record, note); err != nil {
			return err
		}
		return into.Load(note)
	})
}

// adoptOthers takes over the messages in this identity's other files, unless their clients are still running.
func (g *groups) adoptOthers(first string) error {
	dir, stem := filepath.Split(first)
	entries, err := os.ReadDir(filepath.Clean(dir))
	if err != nil {
		return fault.Invalid.Errorf("cannot list the state directory: %w", err)
	}
	for _, entry := range entries {
		number, ours := strings.CutPrefix(entry.Name(), stem)
		if !ours || strings.Trim(number, ".0123456789") != "" {
			continue
		}
		if info, err := entry.Info(); err != nil || info.Size() == 0 {
			continue
		}
		if err := g.adopt(filepath.Join(dir, entry.Name())); errors.Is(err, fault.Damaged) {
			return err
		}
	}
	return nil
}

// adopt moves a file's messages to the client's own. If that fails they stay, for a later client to send again.
func (g *groups) adopt(path string) error {
	var left clientside.Outbox[*Pending]
	other, err := openOutbox(path, &left) // the client's own file is busy too
	if err != nil {
		return err
	}
	if err = g.outbox.Adopt(&left); err == nil {
		g.file.synced(g.file.Sync())
		err = g.file.failure
	}
	if err == nil {
		err = other.Clear()
	}
	return errors.Join(err, other.Close())
}

// KeepsState reports whether the client keeps its unordered messages on disk, for the next one to send.
func (c *Client) KeepsState() bool {
	c.groups.mu.Lock()
	defer c.groups.mu.Unlock()
	return c.groups.file.usable()
}

func (g *groups) note(note *proto.GroupSend) {
	if g.file.failure != nil {
		return
	}
	record, err := proto.Marshal(note)
	if err == nil {
		err = g.file.Append(record)
	}
	g.file.failure, g.file.unsynced, g.file.urgent = err, true, g.file.urgent || len(note.Packed) > 0
}

// synced takes the result of a sync.
func (f *outboxFile) synced(err error) {
	if err != nil {
		f.failure, f.doubtful = err, true
	}
}

// syncState makes the notes so far durable. Only sendBatches calls it, holding the mutex, which it lets go of meanwhile.
func (g *groups) syncState() error {
	f := &g.file
	if g.outbox.Note == nil {
		return nil
	}
	if f.failure == nil && f.unsynced {
		f.unsynced, f.urgent = false, false
		if f.Size() > journalSlack+2*int64(g.outbox.Bytes()+g.outbox.Len()<<10) {
			f.synced(f.Rewrite(g.records))
		} else {
			g.mu.Unlock()
			err := f.Sync()
			g.mu.Lock()
			f.synced(err)
		}
	}
	switch {
	case f.failure == nil:
		return nil
	case f.optional: // the file stays as it is, and later messages are in memory only
		g.outbox.StopNotes()
		return nil
	}
	return fault.Internal.Errorf("the client cannot write to its state directory (%w); make room there, and start it again", f.failure)
}

func (g *groups) records(yield func([]byte) bool) {
	for note := range g.outbox.Notes() {
		record, _ := proto.Marshal(note) // it was encoded before, when it was first noted
		if !yield(record) {
			return
		}
	}
}

// closeState is called, with the mutex, once nothing more will be sent. It reports whether the notes are durable.
func (g *groups) closeState() bool {
	f := &g.file
	if f.Journal == nil {
		return false
	}
	g.outbox.Note = nil
	if g.outbox.Len() == 0 {
		_ = f.Clear() // if they stay, they are only repeats
	} else {
		f.synced(f.Sync())
	}
	f.synced(f.Close())
	return !f.doubtful
}
