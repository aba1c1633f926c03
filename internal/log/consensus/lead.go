package consensus

import (
	"context"
	"math"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/baton/baton/internal/base/proto"
)

// silentTicks is how long a silent follower may hold the log back, or a stalled disk the leadership.
const silentTicks = 10 * electionTicks

// forwardedBatches bounds what waits at the leader. A full channel stops the connection that feeds it.
var forwardedBatches = [classes]int{Urgent: 64, Bulk: 8, membership: 8}

// leadership is what a hub keeps for one term as leader.
type leadership struct {
	ctx       context.Context
	end       context.CancelFunc
	followers map[uint64]*follower

	unapplied []proposal // one for each entry of this term that is not yet applied
	load      load       // their sum
	bulk      bulkWindow
	ownTurn   [classes]bool // whether this hub's submissions were tried last

	seats seats
}

// proposal is an entry on its way.
type proposal struct {
	load     load
	at       time.Time
	bulkUsed int // of the window, with this entry
}

// load is bytes of each class.
type load [classes]int

type follower struct {
	heard int // the tick of its last message

	// A learner has caught up if it reaches goal, the commit index at tick goalSet, within the time that it has to answer.
	goal    uint64
	goalSet int
	readyTo int // the tick until which it counts as having caught up

	sending   bool   // a snapshot
	hold      uint64 // if not 0, it needs the entries after this one to go on from its snapshot
	holdLimit int64  // the size of log at which it has proved too slow to wait for
}

func newLeadership(ctx context.Context) *leadership {
	// Raft's own first entry counts as a change: no other is allowed until that is applied.
	d := &leadership{followers: map[uint64]*follower{}, bulk: bulkWindow{bytes: minBulkWindow}}
	d.ctx, d.end = context.WithCancel(ctx)
	d.proposed(load{membership: 1})
	return d
}

func (d *leadership) proposed(entry load) {
	for class, bytes := range entry {
		d.load[class] += bytes
	}
	bulkUsed := min(d.load[Bulk], d.bulk.limit())
	d.unapplied = append(d.unapplied, proposal{load: entry, at: time.Now(), bulkUsed: bulkUsed})
}

// applied notes that the oldest entry has been applied. If bulk must now rest, wake is signalled when it may go on.
func (d *leadership) applied(wake chan<- struct{}) {
	oldest := d.unapplied[0]
	d.unapplied = d.unapplied[1:]
	for class, bytes := range oldest.load {
		d.load[class] -= bytes
	}
	if oldest.load[Bulk] == 0 {
		return
	}
	took := time.Since(oldest.at)
	d.bulk.observe(oldest.bulkUsed, took)
	if oldest.load[Bulk] >= hugeEntry && d.load[Urgent] > 0 {
		time.AfterFunc(d.bulk.rest(took), func() { signal(wake) })
	}
}

func (d *leadership) follower(id uint64) *follower {
	if d.followers[id] == nil {
		d.followers[id] = &follower{heard: math.MinInt / 2}
	}
	return d.followers[id]
}

func (d *leadership) heardFrom(id uint64, tick int) { d.follower(id).heard = tick }

// propose packs the waiting commands into entries.
func (l *loop) propose() {
	d := l.leading
	if d == nil {
		// Their hubs send them again when they learn who leads.
		for _, c := range l.forwarded {
			for range len(c) {
				<-c
			}
		}
		return
	}
	// An entry made now would wait for the disk anyway, so let its commands gather instead.
	if l.writer.busy || l.transferring() {
		return
	}
	more := true
	for more {
		more = l.proposeEntry()
	}
	if d.load[membership] == 0 {
		if data := l.nextBatch(membership); data != nil {
			l.proposeChange(data)
		}
	}
}

// proposeEntry makes one entry of the urgent commands that wait, and a piece of the bulk.
// It reports whether there may be more.
func (l *loop) proposeEntry() (more bool) {
	var (
		d     = l.leading
		parts = [][]byte{nil} // the first is kept for the header
		entry load
	)
	room := load{Urgent: urgentWindow - d.load[Urgent], Bulk: d.bulk.room(d.load[Bulk])}
	for _, class := range []Class{Urgent, Bulk} {
		for entry[class] < room[class] {
			data := l.nextBatch(class)
			if data == nil {
				break
			}
			parts = append(parts, data)
			entry[class] += len(data)
		}
	}
	if len(parts) == 1 {
		return false
	}
	parts[0] = appendEntryHeader(nil, l.stamp())
	if err := l.raft.Propose(slices.Concat(parts...)); err != nil { // their hubs send the commands again
		return false
	}
	d.proposed(entry)
	return entry[Bulk] >= d.bulk.piece()
}

func (l *loop) transferring() bool { return l.raft.BasicStatus().LeadTransferee != raft.None }

// nextBatch takes turns between this hub's submissions and those of the others.
func (l *loop) nextBatch(class Class) []byte {
	for range 2 {
		own := !l.leading.ownTurn[class]
		l.leading.ownTurn[class] = own
		if own {
			if b, ok := l.outbox.pull(class, l.cfg.Self.ID, l.wake); ok {
				return b.data
			}
			continue
		}
		for range len(l.forwarded[class]) {
			b := <-l.forwarded[class]
			if b.term == l.term { // one of an earlier term is sent again, in its proper order
				return b.data
			}
		}
	}
	return nil
}

func (l *loop) stamp() int64 { return l.majorityTime(l.state.roster.members) }

// majorityTime returns the latest time that a majority of the voters' clocks have reached, or math.MinInt64 if too few are known.
func (n *Node) majorityTime(members []Member) int64 {
	clocks := []int64{n.cfg.Now().UnixNano()}
	for _, m := range members {
		if m.Voter && m.ID != n.cfg.Self.ID {
			clocks = append(clocks, n.peers.clock(m.ID))
		}
	}
	slices.Sort(clocks)
	return clocks[(len(clocks)-1)/2]
}

// Time returns about the stamp that an entry would get now, in Unix nanoseconds. What waits for the log's time should go by
// this, since the hub's own clock may be wrong. Until it has heard from a majority, that clock is all it has.
func (n *Node) Time() int64 {
	if agreed := n.majorityTime(n.roster.Load().members); agreed != math.MinInt64 {
		return agreed
	}
	return n.cfg.Now().UnixNano()
}

func (l *loop) proposeChange(batch []byte) {
	data := append(appendEntryHeader(nil, 0), batch...)
	// Batches were checked on arrival.
	decoded, _ := decodeEntry(data)
	c, _ := decodeChange(decoded)
	self := l.cfg.Self.ID
	removesSelf := c.kind == proto.RaftChange_REMOVE && c.member.ID == self
	if removesSelf && !l.state.roster.soleVoter(self) {
		// The cluster need not sit out an election: the next leader is sent the change again.
		l.transfer()
		return
	}
	if removesSelf && l.retire() {
		return
	}
	// Raft only sees to it that changes go one at a time. The roster decides what each one does.
	err := l.raft.ProposeConfChange(&raftpb.ConfChange{Context: data})
	if err == nil {
		l.leading.proposed(load{membership: 1})
	}
}

// transfer starts to pass leadership to the most caught-up voter that still answers.
func (l *loop) transfer() { l.transferTo(raft.None) }

// transferTo is transfer to one voter, unless that is raft.None.
func (l *loop) transferTo(wanted uint64) {
	if l.leading == nil || l.transferring() {
		return
	}
	var best, match uint64
	l.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		couldLead := id != l.cfg.Self.ID && !p.IsLearner && l.answers(id)
		if couldLead && p.Match >= match && (wanted == raft.None || wanted == id) {
			best = id
			match = p.Match
		}
	})
	if best != raft.None {
		l.raft.TransferLeader(best)
	}
}

func (l *loop) answers(id uint64) bool {
	return l.ticks-l.leading.follower(id).heard <= l.patienceWith(id)
}

// watchFollowers promotes a learner that has caught up, and ends holds on the log.
func (l *loop) watchFollowers() {
	d := l.leading
	commit := l.raft.BasicStatus().GetCommit()
	var ready uint64 // a learner to promote
	l.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		f := d.follower(id)
		caughtUp := f.goal != 0 && p.Match >= f.goal && p.State == tracker.StateReplicate
		if p.IsLearner && caughtUp && l.answers(id) {
			ready = id
			f.readyTo = l.ticks + l.patienceWith(id)
		}
		l.reviewHold(f, p.Match)
		if f.goal == 0 || l.ticks-f.goalSet >= l.patienceWith(id) {
			f.goal = commit
			f.goalSet = l.ticks
		}
	})
	for id := range d.followers {
		if _, isMember := l.state.roster.find(id); !isMember {
			delete(d.followers, id)
		}
	}
	if d.load[membership] != 0 || l.transferring() {
		return
	}
	if l.cfg.MostVoters != 0 {
		l.keepVotersOdd()
	} else if learner, found := l.state.roster.find(ready); found {
		l.reseat(change{proto.RaftChange_PROMOTE, learner})
	}
}

// reviewHold moves a follower's hold on the log up to the entry that it has reached.
// The hold ends once the follower has caught up, or is no longer worth the disk space that it costs.
func (l *loop) reviewHold(f *follower, reached uint64) {
	if f.hold == 0 || f.sending {
		return
	}
	f.hold = max(f.hold, reached)
	caughtUp := reached >= l.state.applied.index
	silent := l.ticks-f.heard > silentTicks
	tooSlow := l.cutter.bytes > f.holdLimit
	if caughtUp || silent || tooSlow {
		f.hold = 0
	}
}

// reseat proposes to give a member a vote, or to take it. Nobody waits for the result, so it goes as submission 0 of no hub.
func (l *loop) reseat(c change) {
	batch := appendBatchHeader(nil, origin{}, membership, 1)
	batch = append(batch, 0) // the submission's number
	batch = append(batch, encodeCommands([][]byte{c.encode()})...)
	l.proposeChange(batch)
}

// cutBound returns the last index that no follower with a snapshot still needs.
func (l *loop) cutBound() uint64 {
	bound := l.state.applied.index
	if l.leading != nil {
		for _, f := range l.leading.followers {
			if f.hold != 0 {
				bound = min(bound, f.hold)
			}
		}
	}
	return bound
}
