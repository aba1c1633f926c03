package outbox

// Each of the rules' shelves is a file in a directory beside the outbox's own. Its first record names its group and its
// spell, and the rest are notes. Its name says all else that the rules need, so opening an outbox reads no message.
//
// Messages are durable in their new place before they leave the old one. After a crash, or if two clients take one
// shelf at once, some are in both. Those are only repeats.

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/files"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/journal"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// shelfName is a hash of the first record, the birth, the count of messages, and a random number.
const shelfName = "%x-%d-%d-%x"

// listShelves gives the rules the shelves that earlier clients left.
func (o *Outbox) listShelves() error {
	entries, err := os.ReadDir(o.file.shelves)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fault.Invalid.Errorf("cannot list the state directory: %w", err)
	}
	heads := map[string]*proto.GroupSend{} // by hash
	for _, entry := range entries {
		var (
			hash  string
			nonce uint64
		)
		shelf := &clientside.Shelf{Name: filepath.Join(o.file.shelves, entry.Name())}
		if _, err := fmt.Sscanf(entry.Name(), shelfName, &hash, &shelf.Birth, &shelf.Count, &nonce); err != nil || shelf.Count <= 0 {
			continue
		}
		if heads[hash] == nil {
			head := new(proto.GroupSend)
			err := journal.ReadFirst(shelf.Name, func(record []byte) error { return proto.Unmarshal(record, head) })
			if errors.Is(err, fs.ErrNotExist) { // another client has just taken it
				continue
			}
			if err != nil {
				return unreadable(err)
			}
			heads[hash] = head
		}
		shelf.Ref = group.RefOf(heads[hash].Origin)
		shelf.Spell = heads[hash].Spell
		o.rules.AddShelf(shelf)
	}
	return nil
}

func unreadable(cause error) error {
	if errors.Is(cause, fault.Damaged) {
		return cause
	}
	return fault.Invalid.Errorf("cannot read the messages that are kept in the state directory: %w", cause)
}

// tendShelves moves messages to shelves, and back, as the rules want. Only Run's goroutine calls it, with the mutex held.
func (o *Outbox) tendShelves() error {
	if o.file.usable() && !o.file.noShelf {
		some, err := o.rules.Shelve(o.writeShelf)
		o.file.noShelf = err != nil // the messages just stay where they are
		if some {
			o.file.synced(o.file.Rewrite(o.records))
			o.room.Ring()
		}
	}
	for shelf := o.rules.Wanted(); shelf != nil; shelf = o.rules.Wanted() {
		if err := o.takeShelf(shelf); err != nil {
			return err
		}
	}
	return nil
}

func (o *Outbox) writeShelf(shelf *clientside.Shelf, notes iter.Seq[*proto.GroupSend]) error {
	origin := &proto.GroupOrigin{Realm: shelf.Ref.Realm, Group: shelf.Ref.Name}
	head, err := proto.Marshal(&proto.GroupSend{Origin: origin, Spell: shelf.Spell})
	if err != nil {
		return err
	}
	dir := o.file.shelves
	if err := errors.Join(os.MkdirAll(dir, 0o700), files.SyncDir(filepath.Dir(dir))); err != nil {
		return err
	}
	hash := sha256.Sum256(head)
	shelf.Name = filepath.Join(dir, fmt.Sprintf(shelfName, hash[:12], shelf.Birth, shelf.Count, rand.Uint64()))
	return journal.Write(shelf.Name, func(yield func([]byte) bool) {
		if yield(head) {
			o.encode(notes, yield)
		}
	})
}

// takeShelf brings a shelf's messages back to the outbox and its file.
func (o *Outbox) takeShelf(shelf *clientside.Shelf) error {
	var loaded clientside.Outbox[*Pending]
	isHead := true
	err := journal.Read(shelf.Name, func(record []byte) error {
		if isHead {
			isHead = false
			return nil
		}
		return o.loadNote(record, &loaded)
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // if it has gone, another client has taken it
		return unreadable(err)
	}
	if err := o.rules.Unshelve(shelf, &loaded); err != nil {
		return err
	}
	if o.file.usable() {
		o.file.synced(o.file.Sync())
	}
	if o.file.usable() {
		_ = os.Remove(shelf.Name) // if it stays, a later client only repeats it
	}
	o.room.Ring()
	return nil
}
