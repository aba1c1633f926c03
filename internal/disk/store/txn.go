package store

import (
	"errors"
	"iter"

	"github.com/cockroachdb/pebble/v2"

	"github.com/baton/baton/internal/base/kv"
)

// reader implements kv.Reader on a snapshot or a batch.
type reader struct {
	source pebble.Reader
	prefix kv.Key
	err    error
}

// Fail keeps the first failure. It does nothing with nil.
func (r *reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) Get(key kv.Key) []byte {
	if r.err != nil {
		return nil
	}
	value, closer, err := r.source.Get(r.prefix.Bytes(key))
	if err != nil {
		if !errors.Is(err, pebble.ErrNotFound) {
			r.Fail(err)
		}
		return nil
	}
	value = append([]byte{}, value...)
	r.Fail(closer.Close())
	return value
}

func (r *reader) Scan(from, to kv.Key) iter.Seq2[kv.Key, []byte] {
	return func(yield func(kv.Key, []byte) bool) {
		if r.err != nil || string(from) >= string(to) {
			return
		}
		it, err := r.source.NewIter(&pebble.IterOptions{LowerBound: r.prefix.Bytes(from), UpperBound: r.prefix.Bytes(to)})
		if err != nil {
			r.Fail(err)
			return
		}
		defer func() { r.Fail(it.Close()) }()
		// A key is its own prefix here. Next would step through every old value of a key that is often rewritten.
		for it.First(); it.Valid(); it.NextPrefix() {
			value, err := it.ValueAndErr()
			r.Fail(err)
			if r.err != nil { // this failure, or one in the body of the caller's loop
				return
			}
			key := it.Key()[len(r.prefix):]
			if !yield(key, value) {
				return
			}
		}
	}
}

// txn implements kv.Txn on an indexed batch.
type txn struct {
	reader
	batch *pebble.Batch
}

func (t *txn) Set(key kv.Key, value []byte) { t.Fail(t.batch.Set(t.prefix.Bytes(key), value, nil)) }

func (t *txn) Delete(key kv.Key) { t.Fail(t.batch.Delete(t.prefix.Bytes(key), nil)) }

func (t *txn) DeleteRange(from, to kv.Key) {
	if string(from) < string(to) {
		t.Fail(t.batch.DeleteRange(t.prefix.Bytes(from), t.prefix.Bytes(to), nil))
	}
}
