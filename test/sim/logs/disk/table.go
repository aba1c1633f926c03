package disk

import (
	"cmp"
	"iter"
	"strings"

	"github.com/RaduBerinde/btreemap"

	"github.com/baton/baton/internal/base/kv"
)

// table is the keys of one space. A clone shares all that neither has changed.
type table = *btreemap.BTreeMap[string, []byte]

func newTable() table {
	const degree = 4 // small, since each write copies a path of nodes
	return btreemap.New[string, []byte](degree, strings.Compare)
}

// txn implements kv.Txn on a table.
type txn struct {
	table   table
	failure error
}

func (t *txn) Fail(err error) { t.failure = cmp.Or(t.failure, err) }

func (t *txn) outcome(err error) error { return cmp.Or(t.failure, err) }

func (t *txn) Get(key kv.Key) []byte {
	_, value, _ := t.table.Get(string(key))
	return value
}

func (t *txn) Scan(from, to kv.Key) iter.Seq2[kv.Key, []byte] {
	return func(yield func(kv.Key, []byte) bool) {
		for key, value := range t.table.Clone().Ascend(btreemap.GE(string(from)), btreemap.LT(string(to))) {
			if !yield(kv.Key(key), value) {
				return
			}
		}
	}
}

func (t *txn) Set(key kv.Key, value []byte) {
	t.table.ReplaceOrInsert(string(key), append([]byte{}, value...))
}

func (t *txn) Delete(key kv.Key) { t.table.Delete(string(key)) }

func (t *txn) DeleteRange(from, to kv.Key) {
	for key := range t.Scan(from, to) {
		t.Delete(key)
	}
}
