package consensus

import (
	"bytes"
	"sync/atomic"

	"github.com/baton/baton/internal/base/kv"
)

var (
	countKey  = kv.Table("test/c")
	placeKeys = kv.Table("test/p")
	valueKeys = kv.Table("test/v")
)

// ledger gives each command, "name" or "name=value", the next place, and a repeat the place that it had.
type ledger struct {
	hub      string
	restored atomic.Int64
	before   atomic.Pointer[func(commands [][]byte) error]
}

// receipt is a ledger's result.
type receipt struct {
	hub   string
	place uint64
	stamp int64
}

func (m *ledger) Apply(tx kv.Txn, stamp int64, commands [][]byte) ([]any, error) {
	if before := m.before.Load(); before != nil {
		if err := (*before)(commands); err != nil {
			return nil, err
		}
	}
	count := kv.Number(tx, countKey)
	results := make([]any, len(commands))
	for i, c := range commands {
		name, value, _ := bytes.Cut(c, []byte("="))
		place := kv.Number(tx, placeKeys.Bytes(name))
		if place == 0 {
			count++
			place = count
			kv.SetNumber(tx, placeKeys.Bytes(name), place)
			tx.Set(valueKeys.Bytes(name), value)
		}
		results[i] = receipt{m.hub, place, stamp}
	}
	kv.SetNumber(tx, countKey, count)
	return results, nil
}

func (m *ledger) Committed() {}

func (m *ledger) Restored() error {
	m.restored.Add(1)
	return nil
}
