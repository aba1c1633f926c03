// Package kv is the small transaction interface behind which each service's rules keep their state.
//
// Its methods return no errors. A transaction remembers its first failure, reads as empty from then on,
// and cannot be committed, so rules never act on half of a result.
//
// The package does no I/O. Package store implements the interface on a disk, and Memory does so without one.
package kv

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Reader reads one consistent state.
type Reader interface {
	// Get returns the value of key, or nil if there is none. The caller must not change it.
	Get(key Key) []byte
	// Scan yields the keys in [from, to) in order. Both slices are valid for that step only.
	// It does not see writes made while it runs.
	Scan(from, to Key) iter.Seq2[Key, []byte]
	// Fail records that the state cannot be used.
	Fail(err error)
}

// Txn is a Reader that sees its own writes, which take effect together or not at all.
type Txn interface {
	Reader
	Set(key Key, value []byte)
	Delete(key Key)
	// DeleteRange deletes [from, to). It is for large ranges: many small ones slow every later read.
	DeleteRange(from, to Key)
}

// Key is a table's prefix followed by fields. Keys sort as their fields do. Methods return new keys.
type Key []byte

// Table starts a key. By convention the name is "service/letter".
func Table(name string) Key { return Key(nil).Text(name) }

// Messages is the table of the groups' entries. It is named here because a store gives it files of its own.
var Messages = Table("group/e")

// Text appends a field that holds no zero byte, such as a name.
func (k Key) Text(s string) Key { return append(k.Prefix(s), 0) }

// Prefix appends the start of a text field, for scanning.
func (k Key) Prefix(s string) Key {
	key := make(Key, 0, len(k)+len(s)+1) // with room for the zero byte that Text adds
	key = append(key, k...)
	return append(key, s...)
}

// Bytes appends a field of fixed length, such as a hash.
func (k Key) Bytes(b []byte) Key { return append(slices.Clip(k), b...) }

// Number appends a number.
func (k Key) Number(n uint64) Key { return binary.BigEndian.AppendUint64(slices.Clip(k), n) }

// End returns the first key after all those that start with k.
func (k Key) End() Key {
	for i := len(k) - 1; i >= 0; i-- {
		if k[i] != 0xff {
			return append(k[:i:i], k[i]+1)
		}
	}
	panic("kv: a key must start with a table")
}

// Load reads the record at key, or returns nil if there is none.
func Load[T any, M interface {
	*T
	proto.Message
}](r Reader, key Key) M {
	value := r.Get(key)
	if value == nil {
		return nil
	}
	return decode[T, M](r, key, value)
}

// Records yields the records in [from, to) in key order.
func Records[T any, M interface {
	*T
	proto.Message
}](r Reader, from, to Key) iter.Seq[M] {
	return func(yield func(M) bool) {
		for key, value := range r.Scan(from, to) {
			m := decode[T, M](r, key, value)
			if m == nil || !yield(m) {
				return
			}
		}
	}
}

func decode[T any, M interface {
	*T
	proto.Message
}](r Reader, key Key, value []byte) M {
	m := M(new(T))
	if err := proto.Unmarshal(value, m); err != nil {
		r.Fail(fault.Damaged.Errorf("the record %q is damaged: %w", key, err))
		return nil
	}
	return m
}

// Save writes m at key.
func Save(tx Txn, key Key, m proto.Message) {
	value, err := proto.Marshal(m)
	if err != nil {
		tx.Fail(fault.Internal.Errorf("encoding the record %q: %w", key, err))
		return
	}
	tx.Set(key, value)
}

// Number reads the number at key, or 0.
func Number(r Reader, key Key) uint64 {
	value := r.Get(key)
	if value == nil {
		return 0
	}
	if len(value) != 8 {
		r.Fail(fault.Damaged.Errorf("the number %q is damaged: it has %d bytes", key, len(value)))
		return 0
	}
	return binary.BigEndian.Uint64(value)
}

// SetNumber writes n at key.
func SetNumber(tx Txn, key Key, n uint64) { tx.Set(key, binary.BigEndian.AppendUint64(nil, n)) }

// Any reports whether there is a key in [from, to).
func Any(r Reader, from, to Key) bool {
	for range r.Scan(from, to) {
		return true
	}
	return false
}

// Erase deletes the keys in [from, to), in a time that does not depend on how many there are.
func Erase(tx Txn, from, to Key) {
	const few = 16
	n := 0
	for key := range tx.Scan(from, to) {
		n++
		if n > few {
			tx.DeleteRange(from, to)
			return
		}
		tx.Delete(key)
	}
}
