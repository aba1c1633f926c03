package auction

import (
	"iter"
	"strings"

	"github.com/RaduBerinde/btreemap"

	"github.com/baton/baton/internal/base/kv"
)

// scratch is the state of an auction that is being replayed. Unlike kv.Memory, it stays fast with a million keys.
type scratch struct {
	tree *btreemap.BTreeMap[string, []byte]
	err  error
}

func newScratch() *scratch { return &scratch{tree: btreemap.New[string, []byte](16, strings.Compare)} }

func (s *scratch) Get(key kv.Key) []byte {
	_, value, _ := s.tree.Get(string(key))
	return value
}

func (s *scratch) Scan(from, to kv.Key) iter.Seq2[kv.Key, []byte] {
	return func(yield func(kv.Key, []byte) bool) {
		// A clone shares the tree's nodes until one of the two is written to.
		for key, value := range s.tree.Clone().Ascend(btreemap.GE(string(from)), btreemap.LT(string(to))) {
			if !yield(kv.Key(key), value) {
				return
			}
		}
	}
}

func (s *scratch) Fail(err error) { s.err = err }

func (s *scratch) Set(key kv.Key, value []byte) {
	s.tree.ReplaceOrInsert(string(key), append([]byte{}, value...))
}

func (s *scratch) Delete(key kv.Key) { s.tree.Delete(string(key)) }

func (s *scratch) DeleteRange(from, to kv.Key) {
	for key := range s.Scan(from, to) {
		s.Delete(key)
	}
}
