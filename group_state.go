package baton

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/proto"
)

// journalSlack is how much of the outbox's file may be out of date before it is rewritten.
const journalSlack = 8 << 20

// outboxFile is the outbox's copy on disk. A message is there before it is sent, or else a later process
// could give its counter to another, which the hubs would take for a repeat.
type outboxFile struct {
	*journal.Journal // nil if the outbox is in memory only
	optional         bool
	unsynced         bool  // some note is
	urgent           bool  // some new message is
	failure          error // of a write; nothing is sent until it has been dealt with
}

// openState loads what an earlier process left.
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
	g.file.optional = config.StateIfPossible
	g.file.Journal, err = journal.Open(filepath.Join(dir, fmt.Sprintf("outbox-%x", owner[:8])), func(record []byte) error {
		note := new(proto.GroupSend)
		if err := proto.Unmarshal(record, note); err != nil {
			return err
		}
		return g.outbox.Load(note)
	})
	switch {
	case err == nil:
		g.outbox.Note = g.note
	case errors.Is(err, fault.Damaged):
		return err
	case g.file.optional && g.outbox.Len() == 0:
	case errors.Is(err, fault.Busy):
		return fault.Busy.Errorf("%w; give each client a state directory of its own", err)
	default:
		return fault.Invalid.Errorf("cannot use %s as the state directory: %w", dir, err)
	}
	return nil
}

// KeepsState reports whether the client keeps its unordered messages on disk, for the next one to send.
func (c *Client) KeepsState() bool {
	c.groups.mu.Lock()
	defer c.groups.mu.Unlock()
	return c.groups.file.Journal != nil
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

// syncState makes the notes so far durable. Only sendBatches calls it, holding the mutex, which it lets go of meanwhile.
func (g *groups) syncState() error {
	f := &g.file
	if f.Journal == nil {
		return nil
	}
	if f.failure == nil && f.unsynced {
		f.unsynced, f.urgent = false, false
		if f.Size() > journalSlack+2*int64(g.outbox.Bytes()+g.outbox.Len()<<10) {
			f.failure = f.Rewrite(g.records)
		} else {
			g.mu.Unlock()
			err := f.Sync()
			g.mu.Lock()
			f.failure = errors.Join(f.failure, err)
		}
	}
	switch {
	case f.failure == nil:
		return nil
	case f.optional && g.outbox.Inherited() == 0 && f.Remove() == nil:
		_ = f.Close() // it has nothing left to lose
		*f, g.outbox.Note = outboxFile{}, nil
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

// closeState is called, with the mutex, once nothing more will be sent.
func (g *groups) closeState() error {
	f := &g.file
	if f.Journal == nil {
		return nil
	}
	g.outbox.Note = nil
	err := f.failure
	if err == nil && g.outbox.Len() == 0 {
		err = f.Clear()
	} else if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
