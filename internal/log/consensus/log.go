package consensus

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
)

const (
	// These bound the newest entries, which are kept in memory.
	tailBytes   = 8 << 20
	tailEntries = 2048
	// entryCost is counted on top of an entry's data.
	entryCost = 64
)

// Keys of the log's space.
var (
	cutKey     = kv.Table("c") // the position before the first entry
	entryTable = kv.Table("e")
	hardKey    = kv.Table("h")
)

func entrySize(e *raftpb.Entry) int64 { return int64(len(e.Data)) + entryCost }

// hardState is what Raft must remember besides the log.
type hardState struct{ term, vote, commit uint64 }

func hardStateOf(m *raftpb.Message) hardState {
	return hardState{m.GetTerm(), m.GetVote(), m.GetCommit()}
}

// sameBallot reports whether two states differ in no more than what is committed.
func (h hardState) sameBallot(other hardState) bool {
	return h.term == other.term && h.vote == other.vote
}

func (h hardState) encode() []byte { return numbers(h.term, h.vote, h.commit) }

// raftLog is the loop's view of the entries on disk. It implements raft.Storage.
type raftLog struct {
	shard store.Shard
	state *state // the loop's
	hard  hardState
	cut   position
	last  uint64
	terms []position      // where each term begins; the first is at or before the cut
	tail  []*raftpb.Entry // the newest entries
	size  int64           // of tail
}

// openLog reads and checks the whole log, and calls applied for each entry that s includes.
func openLog(shard store.Shard, s *state, applied func(*raftpb.Entry)) (*raftLog, error) {
	g := &raftLog{shard: shard, state: s}
	err := shard.Log().View(func(r kv.Reader) error {
		var cut position
		if s.applied.index != 0 {
			cut = founding
		}
		if v := r.Get(cutKey); v != nil && !parseNumbers(v, &cut.index, &cut.term) {
			return fault.Damaged.Errorf("the record of the log's start does not decode")
		}
		if v := r.Get(hardKey); v != nil && !parseNumbers(v, &g.hard.term, &g.hard.vote, &g.hard.commit) {
			return fault.Damaged.Errorf("the record of the term and vote does not decode")
		}
		g.reset(cut)
		for _, value := range r.Scan(entryTable, entryTable.End()) {
			e, err := decodeStored(value, g.last+1)
			if err != nil {
				return err
			}
			g.append([]*raftpb.Entry{e})
			if e.GetIndex() <= s.applied.index {
				applied(e)
			}
		}
		return g.reconcile()
	})
	return g, explainDamage(shard, err)
}

// reconcile checks the log against the state.
func (g *raftLog) reconcile() error {
	applied := g.state.applied
	if applied == founding {
		g.hard.term = max(g.hard.term, founding.term)
	}
	// The commit index is seldom stored. What was applied was committed.
	g.hard.commit = max(g.hard.commit, applied.index)
	appliedTerm, err := g.Term(applied.index)
	holdsApplied := err == nil && appliedTerm == applied.term
	if !holdsApplied || g.hard.commit > g.last {
		return fault.Damaged.Errorf("the log runs from entry %d to %d, which does not fit entry %d being applied and %d committed",
			g.cut.index+1, g.last, applied.index, g.hard.commit)
	}
	if term := g.terms[len(g.terms)-1].term; term > g.hard.term {
		return fault.Damaged.Errorf("the log reaches term %d, but the recorded term is %d", term, g.hard.term)
	}
	return nil
}

func decodeStored(value []byte, index uint64) (*raftpb.Entry, error) {
	e := new(raftpb.Entry)
	if proto.Unmarshal(value, e) != nil || e.GetIndex() != index {
		return nil, fault.Damaged.Errorf("log entry %d is missing or does not decode", index)
	}
	return e, nil
}

// reset empties the log.
func (g *raftLog) reset(cut position) {
	g.cut = cut
	g.last = cut.index
	g.terms = []position{cut}
	g.dropTail()
}

func (g *raftLog) dropTail() {
	g.tail = nil
	g.size = 0
}

// append notes entries that are on disk. They replace any from their first index on.
func (g *raftLog) append(entries []*raftpb.Entry) {
	for _, e := range entries {
		index := e.GetIndex()
		if index <= g.last {
			g.terms = slices.DeleteFunc(g.terms, func(p position) bool { return p.index >= index })
			g.dropTail()
		}
		if g.terms[len(g.terms)-1].term != e.GetTerm() {
			g.terms = append(g.terms, position{index, e.GetTerm()})
		}
		g.last = index
		g.tail = append(g.tail, e)
		g.size += entrySize(e)
		for g.size > tailBytes || len(g.tail) > tailEntries {
			g.size -= entrySize(g.tail[0])
			g.tail[0] = nil // so that it can be collected
			g.tail = g.tail[1:]
		}
	}
}

// cutAt forgets the entries up to index, which must be applied.
func (g *raftLog) cutAt(index uint64) {
	g.terms = g.terms[g.termAt(index):]
	g.cut = position{index, g.terms[0].term}
}

func (g *raftLog) termAt(index uint64) int {
	return sort.Search(len(g.terms), func(i int) bool { return g.terms[i].index > index }) - 1
}

func (g *raftLog) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	hard := &raftpb.HardState{Term: new(g.hard.term), Vote: new(g.hard.vote), Commit: new(g.hard.commit)}
	return hard, g.state.roster.confState(), nil
}

func (g *raftLog) FirstIndex() (uint64, error) { return g.cut.index + 1, nil }

func (g *raftLog) LastIndex() (uint64, error) { return g.last, nil }

func (g *raftLog) Term(index uint64) (uint64, error) {
	if index < g.cut.index {
		return 0, raft.ErrCompacted
	}
	if index > g.last {
		return 0, raft.ErrUnavailable
	}
	return g.terms[g.termAt(index)].term, nil
}

func (g *raftLog) Entries(lo, hi, maxSize uint64) ([]*raftpb.Entry, error) {
	if lo <= g.cut.index {
		return nil, raft.ErrCompacted
	}
	if hi > g.last+1 {
		return nil, raft.ErrUnavailable
	}
	var entries []*raftpb.Entry
	room := int64(min(maxSize, math.MaxInt64))
	add := func(e *raftpb.Entry) (fitted bool) {
		room -= entrySize(e)
		if room < 0 && len(entries) > 0 { // Raft needs at least one, however large
			return false
		}
		entries = append(entries, e)
		return true
	}
	tailStart := g.last + 1 - uint64(len(g.tail))
	if lo >= tailStart {
		for _, e := range g.tail[lo-tailStart : hi-tailStart] {
			if !add(e) {
				break
			}
		}
		return entries, nil
	}
	err := g.shard.Log().View(func(r kv.Reader) error {
		for _, value := range r.Scan(entryTable.Number(lo), entryTable.Number(hi)) {
			e, err := decodeStored(value, lo+uint64(len(entries)))
			if err != nil {
				return err
			}
			if !add(e) {
				return nil
			}
		}
		if next := lo + uint64(len(entries)); next < hi {
			return fault.Damaged.Errorf("log entry %d is missing", next)
		}
		return nil
	})
	return entries, err
}

// Snapshot only tells Raft that one can be had. The one that is streamed is taken later, and may be newer.
func (g *raftLog) Snapshot() (*raftpb.Snapshot, error) { return g.state.snapshot(), nil }

func (s state) snapshot() *raftpb.Snapshot {
	return &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{
		Index: new(s.applied.index), Term: new(s.applied.term), ConfState: s.roster.confState(),
	}}
}

// logWrite is one synced write to the log.
type logWrite struct {
	appends []*raftpb.Message // of type MsgStorageAppend
	hard    hardState
	// newBallot says that hard has another term or vote than the disk.
	newBallot bool
	last      uint64   // the log's last index before this write
	cut       position // if not zero, where to cut
}

func (w logWrite) commit(shard store.Shard) error {
	err := shard.Log().Update(store.Sync, func(tx kv.Txn) error {
		last := w.last
		for _, m := range w.appends {
			overwrites := len(m.Entries) > 0 && m.Entries[0].GetIndex() <= last
			if overwrites {
				tx.DeleteRange(entryTable.Number(m.Entries[0].GetIndex()), entryTable.End())
			}
			for _, e := range m.Entries {
				last = e.GetIndex()
				kv.Save(tx, entryTable.Number(last), e)
			}
		}
		// The state up to the cut was written earlier to the same write-ahead log, of which a crash keeps
		// a prefix. So the cut cannot survive without it.
		if w.cut.index != 0 {
			tx.DeleteRange(entryTable, entryTable.Number(w.cut.index+1))
			tx.Set(cutKey, numbers(w.cut.index, w.cut.term))
		}
		// A hub that has one change of members must remember that the change before it is committed. Or after a crash
		// it could count votes by a roster two changes old, whose majority need share no hub with today's.
		// Other entries do without the commit index, whose key would make each of the log's files overlap the next.
		if w.newBallot || changesMembers(w.appends) {
			tx.Set(hardKey, w.hard.encode())
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("writing the log in %s: %w", shard.Path, err)
	}
	return nil
}
