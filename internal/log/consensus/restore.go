package consensus

import (
	"errors"
	"iter"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/disk/store"
)

// Records yields the whole state, in order.
func Records(r kv.Reader) iter.Seq2[kv.Key, []byte] { return r.Scan(firstKey, endKey) }

// Stamp returns the time of the last entry that a state includes.
func Stamp(r kv.Reader) int64 { return loadState(r).stamp }

// Refound makes a state from a backup the founding state of a cluster whose one voter is self, and whose time starts
// at stamp. The former members count as removed, so any that calls is told to stop.
func Refound(tx kv.Txn, self Member, stamp int64) error {
	if err := self.check(); err != nil {
		return err
	}
	old := loadState(tx).roster
	self.Voter = true
	s := state{applied: founding, stamp: stamp, roster: &roster{members: []Member{self}, removed: slices.Clone(old.removed)}}
	for _, m := range old.members {
		s.roster.removed = append(s.roster.removed, m.ID)
	}
	s.saveProgress(tx)
	s.roster.save(tx)
	return nil
}

// Salvage runs read on the state of a stopped hub as it would be with its whole log applied, and writes nothing.
//
// A hub learns that an entry is committed only after its proposer may have. Applying those of which it was unsure
// is what it would do itself if it were elected.
func Salvage(shard store.Shard, machine Machine, read func(kv.Reader) error) error {
	errDiscard := errors.New("the transaction is not to be kept")
	err := shard.State().Update(store.NoSync, func(tx kv.Txn) error {
		a := &application{Node: &Node{cfg: Config{Shard: shard, Machine: machine}}, state: loadState(tx)}
		if a.state.applied.index == 0 {
			return fault.NotFound.Errorf("the hub in %s never received the cluster's state; use another hub's data directory", shard.Path)
		}
		if err := a.applyRestOfLog(tx); err != nil {
			return err
		}
		a.state.saveProgress(tx)
		if err := read(tx); err != nil {
			return err
		}
		return errDiscard
	})
	if errors.Is(err, errDiscard) {
		return nil
	}
	return err
}

// applyRestOfLog applies every entry that the state does not include, whether or not it is known to be committed.
func (a *application) applyRestOfLog(tx kv.Txn) error {
	log, err := openLog(a.cfg.Shard, &a.state, func(*raftpb.Entry) {})
	if err != nil {
		return err
	}
	for a.state.applied.index < log.last {
		entries, err := log.Entries(a.state.applied.index+1, log.last+1, tailBytes)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if err := a.apply(tx, e); err != nil {
				return err
			}
			a.state.applied = position{e.GetIndex(), e.GetTerm()}
		}
	}
	return nil
}
