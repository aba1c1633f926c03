package kv

import (
	"iter"
	"slices"
	"strings"
)

// Memory is a Txn with no disk behind it, for tests and the simulator. The zero value is empty.
type Memory struct {
	pairs []pair // in key order
}

type pair struct {
	key   string
	value []byte
}

func (m *Memory) find(key Key) (int, bool) {
	return slices.BinarySearchFunc(m.pairs, string(key), func(p pair, k string) int { return strings.Compare(p.key, k) })
}

func (m *Memory) span(from, to Key) (i, j int) {
	i, _ = m.find(from)
	j, _ = m.find(to)
	return i, max(i, j)
}

// Get implements Reader.
func (m *Memory) Get(key Key) []byte {
	if i, ok := m.find(key); ok {
		return m.pairs[i].value
	}
	return nil
}

// Scan implements Reader.
func (m *Memory) Scan(from, to Key) iter.Seq2[Key, []byte] {
	return func(yield func(Key, []byte) bool) {
		i, j := m.span(from, to)
		for _, p := range slices.Clone(m.pairs[i:j]) {
			if !yield(Key(p.key), p.value) {
				return
			}
		}
	}
}

// Fail panics: with no disk, only a bug can cause a failure.
func (m *Memory) Fail(err error) { panic(err) }

// Set implements Txn.
func (m *Memory) Set(key Key, value []byte) {
	p := pair{string(key), append([]byte{}, value...)}
	if i, ok := m.find(key); ok {
		m.pairs[i] = p
	} else {
		m.pairs = slices.Insert(m.pairs, i, p)
	}
}

// Delete implements Txn.
func (m *Memory) Delete(key Key) {
	if i, ok := m.find(key); ok {
		m.pairs = slices.Delete(m.pairs, i, i+1)
	}
}

// DeleteRange implements Txn.
func (m *Memory) DeleteRange(from, to Key) {
	i, j := m.span(from, to)
	m.pairs = slices.Delete(m.pairs, i, j)
}

// Len returns the number of keys.
func (m *Memory) Len() int { return len(m.pairs) }

// Clone returns an independent copy.
func (m *Memory) Clone() *Memory { return &Memory{slices.Clone(m.pairs)} }
