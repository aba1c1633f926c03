package consensus

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
)

// maxWaitingWrites bounds the appends that wait for a stalled disk. The leader repeats those that are dropped.
const maxWaitingWrites = 4096

// loop owns Raft. It never waits for a disk write, the Machine or a peer, so heartbeats keep their pace.
type loop struct {
	*Node
	raft         *raft.RawNode
	log          *raftLog
	cutter       cutter
	state        state // as far as Raft has been told that it is applied
	leader, term uint64
	ticks        int
	election     electionClock
	leading      *leadership // nil unless this hub leads
	acknowledged position    // the last acknowledgement that was sent since a heartbeat

	held     []*raftpb.Message // until the term and vote are synced
	directed bool              // the outbox knows of this leader and term

	writer, applier  worker
	toWrite, toApply []*raftpb.Message
	writeStarted     int // the tick at which the writer began its job
	ahead            headStart
	incoming         *received // a snapshot that Raft has accepted, and that is not yet installed

	reads    []*read
	lastRead uint64
}

func newLoop(n *Node, s state) (l *loop, err error) {
	l = &loop{Node: n, state: s, cutter: cutter{limit: n.cfg.LogBytes}, writer: newWorker(), applier: newWorker()}
	if l.log, err = openLog(n.cfg.Shard, &l.state, l.cutter.applied); err != nil {
		return nil, err
	}
	l.term = l.log.hard.term
	l.raft, err = raft.NewRawNode(&raft.Config{
		ID:                        n.cfg.Self.ID,
		ElectionTick:              electionTicks,
		HeartbeatTick:             1,
		Storage:                   l.log,
		Applied:                   s.applied.index,
		AsyncStorageWrites:        true,
		MaxSizePerMsg:             1 << 20,
		MaxCommittedSizePerReady:  4 << 20,
		MaxInflightMsgs:           1024,
		MaxInflightBytes:          8 << 20,
		CheckQuorum:               true,
		PreVote:                   true,
		DisableProposalForwarding: true,
		StepDownOnRemoval:         true,
		Logger:                    raftLogger{n.cfg.Log},
	})
	return l, err
}

func (l *loop) run() {
	var workers sync.WaitGroup
	workers.Go(func() { l.writer.run(l.Node) })
	workers.Go(func() { l.applier.run(l.Node) })
	err := l.drive()
	l.stop(err)
	close(l.writer.jobs)
	close(l.applier.jobs)
	workers.Wait()
	l.publish(func(s *Status) { s.Leader = raft.None })
	for _, s := range l.outbox.close() {
		s.finish(nil, l.stopped())
	}
}

func (l *loop) drive() (err error) {
	defer l.explainPanic(&err)
	// A ticker drops the ticks that a paused process misses.
	ticker := time.NewTicker(l.cfg.Tick)
	defer ticker.Stop()
	// A leader with no other member has no heartbeats to send, and waking is most of what it costs while idle.
	seldom := time.NewTicker(electionTicks * l.cfg.Tick)
	defer seldom.Stop()
	l.campaignIfAlone()
	for l.ctx.Err() == nil {
		l.advance()
		ticks := ticker.C
		if l.leading != nil && len(l.state.roster.members) == 1 {
			ticks = seldom.C
		}
		select {
		case m := <-l.inbox:
			l.receive(m)
			for range len(l.inbox) {
				l.receive(<-l.inbox)
			}
		case then := <-l.writer.finished:
			l.writer.busy = false
			then()
		case then := <-l.applier.finished:
			l.applier.busy = false
			then()
		case r := <-l.snapshots:
			l.offerSnapshot(r)
		case s := <-l.sent:
			l.snapshotEnded(s)
		case successor := <-l.handOver:
			l.transferTo(successor)
		case <-ticks:
			l.tick()
		case <-l.wake:
		case <-l.ctx.Done():
		}
	}
	return nil
}

// explainPanic catches Raft's way of reporting a log that cannot be read, or that breaks its invariants.
func (l *loop) explainPanic(err *error) {
	switch cause := recover().(type) {
	case nil:
	case brokenInvariant:
		*err = damaged(l.cfg.Shard, cause)
	case error:
		*err = explainDamage(l.cfg.Shard, fmt.Errorf("consensus failed: %w", cause))
	default:
		*err = fault.Internal.Errorf("consensus failed: %v", cause)
	}
}

func (l *loop) campaignIfAlone() {
	if l.leader != raft.None || !l.state.roster.soleVoter(l.cfg.Self.ID) {
		return
	}
	if l.raft.BasicStatus().RaftState == raft.StateFollower {
		_ = l.raft.Campaign() // never fails; a campaign that Raft puts off is tried again at the next tick
	}
}

func (l *loop) tick() {
	l.ticks++
	l.tickRaft()
	l.campaignIfAlone()
	if l.ticks%electionTicks == 0 {
		l.askLeader()
	}
	patience := max(l.electionTimeout(), l.patienceWith(l.leader))
	for _, s := range l.outbox.tick(patience) {
		s.finish(nil, l.gaveUp(s.ctx))
	}
	l.recordAddress()
	if l.leading != nil {
		l.watchFollowers()
		// Its heartbeats would otherwise keep in office a leader that can commit nothing.
		diskHasStalled := l.writer.busy && l.ticks-l.writeStarted > silentTicks
		if diskHasStalled {
			l.transfer()
		}
	}
}

func (l *loop) receive(m *raftpb.Message) {
	switch m.GetType() {
	case raftpb.MsgHeartbeat:
		l.acknowledged = position{}
		// A heartbeat commits no more than this hub has said that it synced.
		if m.GetTerm() >= l.term && m.GetCommit() > l.log.last {
			l.stop(damaged(l.cfg.Shard, fmt.Errorf("its log ends at entry %d, but it had acknowledged entry %d", l.log.last, m.GetCommit())))
			return
		}
	case raftpb.MsgPreVote, raftpb.MsgVote:
		if l.stopIfDiskWasLost() {
			return
		}
		if m.GetType() == raftpb.MsgPreVote {
			l.election.noteRival(m)
		}
	case raftpb.MsgPreVoteResp:
		l.learnCommitted(m)
		if l.election.yielded && !m.GetReject() {
			return
		}
	case raftpb.MsgApp:
		if len(l.toWrite) >= maxWaitingWrites {
			return
		}
	}
	if l.leading != nil {
		l.leading.heardFrom(m.GetFrom(), l.ticks)
	}
	l.step(m)
	if m.GetType() == raftpb.MsgHeartbeatResp {
		l.noteAnswer(m.GetFrom())
		l.drainRaft() // it may have caused a probe, which the next message could make look like any other append
	}
}

// stopIfDiskWasLost is called when another hub takes this one for a voter. A hub is promoted only once it has
// synced a state, so one with none has lost its disk, and its vote could undo what it had acknowledged.
func (l *loop) stopIfDiskWasLost() (stopped bool) {
	if l.state.applied.index != 0 {
		return false
	}
	l.stop(damaged(l.cfg.Shard, errors.New("it is empty, but the cluster knows this hub as a voter")))
	return true
}

func (l *loop) step(m *raftpb.Message) {
	if err := l.raft.Step(m); err != nil {
		l.cfg.Log.Debug("ignored a consensus message", "type", m.GetType(), "from", m.GetFrom(), "cause", err)
	}
}

// advance does all that can be done without waiting.
func (l *loop) advance() {
	for {
		l.drainRaft()
		l.release()
		l.propose()
		l.finishReads()
		l.startRead()
		l.drainRaft()
		l.finishReads() // a sole voter has answered already
		l.startApply()
		l.startWrite()
		if !l.raft.HasReady() {
			return
		}
	}
}

// drainRaft takes all of Raft's output. Messages for the disk wait for a worker, and the others leave if they may.
func (l *loop) drainRaft() {
	for l.raft.HasReady() {
		ready := l.raft.Ready()
		if ready.SoftState != nil || ready.HardState != nil {
			l.noteLeader()
		}
		synced := l.termSynced()
		for _, m := range ready.Messages {
			switch {
			case m.GetTo() == raft.LocalAppendThread:
				l.toWrite = append(l.toWrite, m)
			case m.GetTo() == raft.LocalApplyThread:
				l.toApply = append(l.toApply, m)
				l.noteCommitted(m)
			case synced:
				l.route(m)
			default:
				l.hold(m)
			}
		}
		for _, answer := range ready.ReadStates {
			l.readAnswered(answer)
		}
	}
}

// route sends a message of Raft's on its way, or drops one that is not needed.
func (l *loop) route(m *raftpb.Message) {
	switch m.GetType() {
	case raftpb.MsgApp:
		l.lighten(m)
	case raftpb.MsgPreVote:
		l.election.notePreVote(m)
	case raftpb.MsgPreVoteResp:
		l.tellApplied(m)
	}
	switch {
	case m.GetTo() == l.cfg.Self.ID:
		l.step(m)
	case m.GetType() == raftpb.MsgReadIndex && m.GetFrom() != l.cfg.Self.ID:
		// A former leader would pass it on, and the new one refuse the connection as false. Its sender asks again.
	case m.GetType() == raftpb.MsgSnap:
		l.startSnapshot(m)
	case m.GetType() == raftpb.MsgAppResp && !m.GetReject():
		l.acknowledge(m)
	default:
		queued := l.peers.send(m)
		if !queued && m.GetType() == raftpb.MsgApp {
			l.raft.ReportUnreachable(m.GetTo())
		}
	}
}

// acknowledge sends the acknowledgement of an append, unless it repeats the last. Raft also answers the append that only
// tells of a commit, which is one message in six when entries come singly. After a heartbeat it is sent again, in case it was lost.
func (l *loop) acknowledge(m *raftpb.Message) {
	reached := position{index: m.GetIndex(), term: m.GetTerm()}
	if reached == l.acknowledged {
		return
	}
	l.acknowledged = reached
	l.peers.send(m)
}

// noteLeader follows Raft to a new leader or term, if there is one.
func (l *loop) noteLeader() {
	status := l.raft.BasicStatus()
	if status.Lead == l.leader && status.GetTerm() == l.term {
		return
	}
	lost := l.leader != raft.None
	if status.GetTerm() != l.term {
		l.held = nil // they belong to a term that is over
	}
	l.leader = status.Lead
	l.term = status.GetTerm()
	l.election.noteTerm(status)
	if l.leading != nil {
		l.leading.end()
		l.leading = nil
	}
	name, _ := l.peers.carriers(l.leader)
	if l.leader == l.cfg.Self.ID {
		l.leading = newLeadership(l.ctx)
		name = l.cfg.Self.Name
	} else if l.leader != raft.None {
		l.election.followed = l.leader
	}
	l.suspendOutbox()
	l.askLeader()
	l.publish(func(s *Status) {
		s.Leader = l.leader
		s.Term = l.term
		l.answered = map[uint64]time.Time{}
		l.ledSince = time.Now()
	})
	if l.leader != raft.None {
		l.cfg.Log.Info("the hubs have a leader", "leader", name, "term", l.term)
	} else if lost {
		l.cfg.Log.Info("lost the leader", "term", l.term)
	}
}

// startWrite hands the writer every waiting append, up to the first that brings a snapshot.
func (l *loop) startWrite() {
	if l.writer.busy {
		return
	}
	count := slices.IndexFunc(l.toWrite, func(m *raftpb.Message) bool { return m.Snapshot != nil })
	if count == 0 {
		l.startInstall()
		return
	}
	if count < 0 {
		count = len(l.toWrite)
	}
	w := logWrite{appends: slices.Clone(l.toWrite[:count]), hard: l.log.hard, last: l.log.last}
	l.toWrite = slices.Delete(l.toWrite, 0, count)
	// A change of the commit index alone is not worth a sync, since the leader can tell it again.
	mustWrite := false
	for _, m := range w.appends {
		if m.Term != nil {
			w.hard = hardStateOf(m)
		}
		if len(m.Entries) > 0 {
			mustWrite = true
		}
	}
	if index := l.cutter.next(l.cutBound); index != 0 {
		l.log.cutAt(index)
		w.cut = l.log.cut
		mustWrite = true
		l.publish(func(s *Status) { s.FirstIndex = index + 1 })
	}
	w.newBallot = !w.hard.sameBallot(l.log.hard)
	if !mustWrite && !w.newBallot {
		l.written(w)
		if len(l.toWrite) > 0 {
			l.startInstall()
		}
		return
	}
	l.writeStarted = l.ticks
	commit := timed(l.cfg.Synced, func() error { return w.commit(l.cfg.Shard) })
	if l.mayRunAhead(w) {
		l.runAhead(w, commit)
		return
	}
	if l.leading != nil && len(l.state.roster.members) > 1 {
		commit = afterSenders(commit)
	}
	l.writer.start(job{work: commit, then: func() { l.written(w) }})
}

// written sends the acknowledgements and votes that were waiting for w to be durable.
func (l *loop) written(w logWrite) {
	l.log.hard = w.hard
	for _, m := range w.appends {
		l.log.append(m.Entries)
	}
	for _, m := range w.appends {
		for _, response := range m.Responses {
			l.route(response)
		}
	}
}

func (l *loop) noteCommitted(apply *raftpb.Message) {
	if n := len(apply.Entries); n > 0 {
		l.publish(func(s *Status) { s.Committed = apply.Entries[n-1].GetIndex() })
	}
}

func (l *loop) startApply() {
	if l.applier.busy || len(l.toApply) == 0 {
		return
	}
	a := &application{Node: l.Node, applies: l.toApply, state: l.state, ahead: l.ahead}
	l.toApply = nil
	l.applier.start(job{
		work: a.run,
		then: func() { l.applied(a) },
	})
}

// applied tells Raft, and the rest of the loop, of entries that are now in the state.
func (l *loop) applied(a *application) {
	l.state = a.state
	if len(a.changes) > 0 {
		l.peers.follow(l.state.roster)
	}
	// Once Raft has accepted a snapshot it holds that snapshot's configuration, which is newer than these.
	if l.incoming == nil {
		for _, c := range a.changes {
			l.raft.ApplyConfChange(c.roster.confChange(c.member.ID))
		}
	}
	for e := range entriesOf(a.applies) {
		l.cutter.applied(e)
		if l.leading != nil && e.GetTerm() == l.term {
			l.leading.applied(l.wake)
		}
	}
	for _, m := range a.applies {
		for _, response := range m.Responses {
			l.step(response)
		}
	}
}
