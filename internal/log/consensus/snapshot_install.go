package consensus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/disk/store"
)

// received is a snapshot that has been checked, and lies in a file.
type received struct {
	from  Member
	term  uint64 // the sender's
	state state
	file  *store.Replacement
	done  chan struct{} // closed when the file is no longer needed
}

func clearIncoming(shard store.Shard) error {
	if err := shard.ClearReplacements(); err != nil {
		return fmt.Errorf("removing an unfinished snapshot from %s: %w", shard.Path, err)
	}
	return nil
}

// receiveSnapshot returns errTaken once the snapshot is installed, or Raft has no use for it.
func (in *inbound) receiveSnapshot() error {
	if err := put(in.connection.ctx, in.receiving, struct{}{}); err != nil {
		return err
	}
	r, err := in.spool()
	if err == nil {
		err = put(in.connection.ctx, in.snapshots, r)
	}
	if err == nil {
		select {
		case <-r.done:
			err = errTaken
		case <-in.ctx.Done():
			// The install may still be running, so the file is left for the next start to remove.
			return context.Cause(in.ctx)
		}
	}
	if err := clearIncoming(in.cfg.Shard); err != nil {
		in.stop(err)
	}
	<-in.receiving
	return err
}

// spool writes the connection's pairs to a file.
func (in *inbound) spool() (r *received, err error) {
	shard := in.cfg.Shard
	file, err := shard.Replace(shard.State())
	if err != nil {
		return nil, cannotStore(err)
	}
	defer func() {
		if closeErr := file.Close(); err == nil && closeErr != nil {
			err = cannotStore(closeErr)
		}
	}()
	r = &received{from: in.from, file: file, done: make(chan struct{})}
	var (
		own  kv.Memory // this package's records, from among the pairs
		last []byte    // the key of the pair before
		sum  uint32
	)
	for {
		kind, data, err := in.connection.read(maxFrame)
		if err != nil {
			return nil, err
		}
		if kind != pairFrame {
			var want uint64
			if kind != snapshotFrame || !parseNumbers(data, &r.term, &want) || want != uint64(sum) {
				return nil, fault.Protocol.Errorf("a snapshot does not match its checksum")
			}
			r.state, err = decodeState(own.Get(progressKey), own.Get(rosterKey))
			if err != nil || r.state.applied.index == 0 || r.state.applied.term > r.term {
				return nil, fault.Protocol.Errorf("a snapshot has no valid index or members")
			}
			return r, nil
		}
		sum = crc32.Update(sum, castagnoli, data)
		d := decoder{rest: data}
		key := d.field()
		if d.err != nil || bytes.Compare(key, last) <= 0 {
			return nil, fault.Protocol.Errorf("a snapshot's keys are malformed or out of order")
		}
		last = key
		if bytes.Equal(key, progressKey) || bytes.Equal(key, rosterKey) {
			own.Set(key, d.rest)
		}
		if err := r.file.Set(key, d.rest); err != nil {
			return nil, cannotStore(err)
		}
	}
}

func cannotStore(err error) error { return fault.Internal.Errorf("cannot store a snapshot: %w", err) }

// offerSnapshot lets Raft decide whether a snapshot is of use. If it is, Raft asks for an append that brings it.
func (l *loop) offerSnapshot(r *received) {
	self, _ := r.state.roster.find(l.cfg.Self.ID)
	if self.Voter && l.stopIfDiskWasLost() {
		return
	}
	l.step(&raftpb.Message{
		Type: raftpb.MsgSnap.Enum(), From: new(r.from.ID), To: new(l.cfg.Self.ID), Term: new(r.term), Snapshot: r.state.snapshot(),
	})
	l.drainRaft()
	waiting := len(l.toWrite)
	accepted := waiting > 0 && l.toWrite[waiting-1].Snapshot != nil
	if accepted {
		l.incoming = r
	} else {
		close(r.done)
	}
}

// startInstall installs the snapshot that the first waiting append brings, once all earlier entries are applied.
// That append stays where it is until then, and so holds back every write behind it.
func (l *loop) startInstall() {
	if l.applier.busy || len(l.toApply) > 0 {
		return
	}
	r := l.incoming
	m := l.toWrite[0]
	hard := hardStateOf(m)
	hard.commit = r.state.applied.index
	l.applier.start(job{
		work: func() error { return l.install(r, hard) },
		then: func() {
			m.Snapshot = nil // what is left is an ordinary append, whose answers the next write sends
			l.installed(r, hard)
		},
	})
}

// installed has the loop go on from a snapshot.
func (l *loop) installed(r *received, hard hardState) {
	l.state = r.state
	l.incoming = nil
	l.log.hard = hard
	l.log.reset(r.state.applied)
	l.cutter = cutter{limit: l.cutter.limit}
	l.peers.follow(r.state.roster)
	l.outbox.resendAll(l.leader) // the snapshot may include some, whose results this hub will never see
	l.askLeader()                // Raft drops the answers that reach a hub before its first snapshot
	close(r.done)
}

// install replaces the state and the log in one atomic, durable step. It runs on the applying goroutine.
func (n *Node) install(r *received, hard hardState) error {
	shard := n.cfg.Shard
	at := r.state.applied
	n.cache = kv.Cache{}
	log, err := shard.Replace(shard.Log())
	if err == nil {
		err = errors.Join(log.Set(cutKey, numbers(at.index, at.term)), log.Set(hardKey, hard.encode()), log.Close())
	}
	if err == nil {
		err = shard.Install(log, r.file)
	}
	if err != nil {
		return fmt.Errorf("installing a snapshot in %s: %w", shard.Path, err)
	}
	if err := n.cfg.Machine.Restored(); err != nil {
		return explainDamage(shard, fmt.Errorf("loading a snapshot: %w", err))
	}
	n.publish(func(s *Status) { s.FirstIndex = at.index + 1 })
	n.publishState(r.state)
	n.cfg.Log.Info("installed a snapshot", "from", r.from.Name, "index", at.index)
	return nil
}
