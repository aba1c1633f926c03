package consensus

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/disk/store"
)

// This package's records in the replicated state.
var (
	progressKey = kv.Table("raft/p")
	rosterKey   = kv.Table("raft/r")
)

// position names a log entry.
type position struct{ index, term uint64 }

// state is this package's part of the replicated state.
type state struct {
	applied position
	stamp   int64
	roster  *roster
}

func (s state) saveProgress(tx kv.Txn) {
	tx.Set(progressKey, numbers(s.applied.index, s.applied.term, uint64(s.stamp)))
}

func loadState(r kv.Reader) state {
	s, err := decodeState(r.Get(progressKey), r.Get(rosterKey))
	if err != nil {
		r.Fail(fault.Damaged.Errorf("%w", err))
	}
	return s
}

func decodeState(progress, members []byte) (state, error) {
	s := state{roster: &roster{}}
	if progress == nil && members == nil {
		return s, nil
	}
	var stamp uint64
	if !parseNumbers(progress, &s.applied.index, &s.applied.term, &stamp) || s.applied.index == 0 {
		return s, errors.New("the record of the applied index does not decode")
	}
	s.stamp = int64(stamp)
	return s, s.roster.decode(members)
}

func readState(shard store.Shard) (s state, err error) {
	err = shard.State().View(func(r kv.Reader) error {
		s = loadState(r)
		return nil
	})
	return s, explainDamage(shard, err)
}

// explainDamage adds the next step to an error that reports damage, and leaves any other alone.
func explainDamage(shard store.Shard, err error) error {
	if errors.Is(err, fault.Damaged) || pebble.IsCorruptionError(err) {
		return damaged(shard, err)
	}
	return err
}
