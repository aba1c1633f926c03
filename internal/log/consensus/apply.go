package consensus

import (
	"fmt"
	"iter"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
)

// application is one transaction's worth of committed entries. It runs on the applying goroutine.
type application struct {
	*Node
	applies []*raftpb.Message // of type MsgStorageApply
	state   state             // moves forward as the entries are applied
	ahead   headStart
	waited  time.Duration // for the sync that it ran ahead of

	changes  []rosterChange
	outcomes []outcome
	used     bool // the Machine has been called
}

// rosterChange is a change that took effect, with the roster that it made.
type rosterChange struct {
	change
	roster *roster
}

func (a *application) run() error {
	began := time.Now()
	// A removed hub stops when a peer says so, and until then that peer may need its vote.
	// So no peer may say so on the strength of a roster that a crash could take back.
	durability := store.NoSync
	if changesMembers(a.applies) {
		durability = store.Sync
	}
	err := a.cfg.Shard.State().Update(durability, func(tx kv.Txn) error {
		tx = a.cache.Through(tx)
		for e := range entriesOf(a.applies) {
			if err := a.apply(tx, e); err != nil {
				return fmt.Errorf("applying log entry %d: %w", e.GetIndex(), err)
			}
			a.state.applied = position{e.GetIndex(), e.GetTerm()}
		}
		a.state.saveProgress(tx)
		return a.awaitSync()
	})
	if err != nil {
		return explainDamage(a.cfg.Shard, err)
	}
	a.publishState(a.state)
	for _, c := range a.changes {
		a.cfg.Log.Info(changeMessages[c.kind], "hub", c.member.Name, "address", c.member.Address)
	}
	if a.used {
		a.cfg.Machine.Committed()
	}
	a.outbox.deliver(a.outcomes)
	if a.cfg.Applied != nil {
		a.cfg.Applied(time.Since(began) - a.waited)
	}
	return nil
}

var changeMessages = map[proto.RaftChange_Kind]string{
	proto.RaftChange_ADD:     "added a hub",
	proto.RaftChange_PROMOTE: "promoted a hub to voter",
	proto.RaftChange_DEMOTE:  "made a hub a learner",
	proto.RaftChange_MOVE:    "recorded a hub's new address",
	proto.RaftChange_REMOVE:  "removed a hub",
}

func entriesOf(messages []*raftpb.Message) iter.Seq[*raftpb.Entry] {
	return func(yield func(*raftpb.Entry) bool) {
		for _, m := range messages {
			for _, e := range m.Entries {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// changesMembers reports whether any entry in the messages is a change of members.
func changesMembers(messages []*raftpb.Message) bool {
	for e := range entriesOf(messages) {
		if e.GetType() != raftpb.EntryNormal {
			return true
		}
	}
	return false
}

func (a *application) apply(tx kv.Txn, e *raftpb.Entry) error {
	if len(e.Data) == 0 {
		return nil // a new leader's first entry
	}
	c, err := contentsOf(e)
	if err != nil {
		return fault.Damaged.Errorf("%w", err)
	}
	var results []any
	if e.GetType() == raftpb.EntryNormal {
		results, err = a.applyCommands(tx, c)
	} else {
		results, err = a.applyChange(tx, c)
	}
	if err != nil {
		return err
	}
	for _, s := range c.spans {
		if s.origin == a.origin {
			a.outcomes = append(a.outcomes, outcome{s.class, s.number, results[s.from:s.to:s.to]})
		}
	}
	return nil
}

func contentsOf(e *raftpb.Entry) (contents, error) {
	if e.GetType() == raftpb.EntryNormal {
		return decodeEntry(e.Data)
	}
	var cc raftpb.ConfChange
	if err := proto.Unmarshal(e.Data, &cc); err != nil {
		return contents{}, err
	}
	return decodeEntry(cc.Context)
}

func (a *application) applyCommands(tx kv.Txn, c contents) ([]any, error) {
	a.state.stamp = max(a.state.stamp, c.stamp)
	a.used = true
	results, err := a.cfg.Machine.Apply(tx, a.state.stamp, c.commands)
	if err == nil && len(results) != len(c.commands) {
		err = fault.Internal.Errorf("%d commands gave %d results", len(c.commands), len(results))
	}
	return results, err
}

// applyChange returns one result: nil, or the error that refuses the change.
func (a *application) applyChange(tx kv.Txn, batch contents) ([]any, error) {
	c, err := decodeChange(batch)
	if err != nil {
		return nil, fault.Damaged.Errorf("%w", err)
	}
	next, refusal := a.state.roster.with(c)
	if next != a.state.roster {
		a.state.roster = next
		next.save(tx)
		a.changes = append(a.changes, rosterChange{c, next})
	}
	return []any{refusal}, nil
}

func (n *Node) publishState(s state) {
	n.publish(func(status *Status) {
		status.Applied = s.applied.index
		n.roster.Store(s.roster)
	})
}
