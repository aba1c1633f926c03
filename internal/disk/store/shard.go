package store

import (
	"encoding/binary"
	"errors"

	"github.com/baton/baton/internal/base/kv"
)

// The first byte of a key in Pebble says which kind of space it belongs to.
const (
	statePrefix = 's'
	logPrefix   = 'r'
	localPrefix = 'l'
)

// shardPrefixBytes is the length of that byte and a shard's number.
const shardPrefixBytes = 3

// Shard is the part of a database that one replicated log has to itself: the space of its entries, the space of its
// state, and the files in which snapshots arrive. The disk, and so the room on it, is common to all shards.
type Shard struct {
	*DB
	number uint16
}

// Shard returns the shard that has this number. The hubs' log is in shard 0.
func (db *DB) Shard(number uint16) Shard { return Shard{DB: db, number: number} }

// OfHubs reports whether this is the shard of the hubs' log, and not of a site's.
func (s Shard) OfHubs() bool { return s.number == 0 }

// State is the replicated state. A snapshot is exactly this space.
func (s Shard) State() Space { return s.space(statePrefix) }

// Log holds the entries of the log, and what else consensus must remember.
func (s Shard) Log() Space { return s.space(logPrefix) }

func (s Shard) space(kind byte) Space {
	prefix := binary.BigEndian.AppendUint16(kv.Key{kind}, s.number)
	return Space{db: s.Pebble, prefix: prefix}
}

// ClearReplacements removes the files of this shard's replacements that were not installed.
// It leaves their folder, in which another shard may be receiving a snapshot.
func (s Shard) ClearReplacements() error {
	return errors.Join(
		s.FS.RemoveAll(s.replacementPath(s.State())),
		s.FS.RemoveAll(s.replacementPath(s.Log())),
	)
}
