package consensus

import (
	"context"
	"errors"
	"hash/crc32"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Every key of the state lies in this range, because each starts with the UTF-8 name of a table.
var firstKey, endKey = kv.Key{}, kv.Key{0xff}

// snapshotSent tells the loop how sending a snapshot ended.
type snapshotSent struct {
	to, term uint64
	status   raft.SnapshotStatus
}

func (l *loop) startSnapshot(m *raftpb.Message) {
	p := l.peers.get(m.GetTo())
	if l.leading == nil || m.GetTerm() != l.term || p == nil {
		return
	}
	f := l.leading.follower(m.GetTo())
	if f.sending {
		return // the end of that one is reported to Raft
	}
	f.sending = true
	f.hold = m.Snapshot.Metadata.GetIndex()
	ctx := l.leading.ctx
	to := l.peers.member(p)
	l.wg.Go(func() {
		result := snapshotSent{to.ID, m.GetTerm(), raft.SnapshotFinish}
		err := l.sendSnapshot(ctx, to, m.GetTerm())
		if err != nil && ctx.Err() == nil {
			l.cfg.Log.Warn("could not send a snapshot", "hub", to.Name, "cause", err)
			result.status = raft.SnapshotFailure
			// Raft would try again at the next heartbeat.
			select {
			case <-time.After(electionTicks * l.cfg.Tick):
			case <-ctx.Done():
			}
		}
		_ = put(ctx, l.sent, result) // nobody needs it once the term is over
	})
}

func (l *loop) snapshotEnded(s snapshotSent) {
	if l.leading == nil || s.term != l.term {
		return
	}
	f := l.leading.follower(s.to)
	f.sending = false
	// A follower that gains on the leader shrinks the log that it holds. One that lets it double is not gaining.
	f.holdLimit = 2 * (l.cutter.bytes + l.cfg.LogBytes)
	if s.status == raft.SnapshotFailure {
		f.hold = 0
	}
	l.raft.ReportSnapshot(s.to, s.status)
}

// sendSnapshot sends the state as it is now, and waits until the other hub has installed it.
// A state that cannot be read stops this node, so that damage is never passed on.
func (n *Node) sendSnapshot(ctx context.Context, to Member, term uint64) error {
	out, err := n.dial(ctx, to, snapshotLane)
	if err != nil {
		return err
	}
	var (
		index   uint64
		size    int
		sum     uint32
		sendErr error
	)
	err = n.cfg.Shard.State().View(func(r kv.Reader) error {
		index = loadState(r).applied.index
		var field []byte
		for key, value := range r.Scan(firstKey, endKey) {
			field = appendField(field[:0], key)
			sum = crc32.Update(sum, castagnoli, field)
			sum = crc32.Update(sum, castagnoli, value)
			size += len(field) + len(value)
			sendErr = out.write(pairFrame, field, value)
			if sendErr != nil {
				break
			}
		}
		return nil
	})
	if err != nil {
		n.stop(explainDamage(n.cfg.Shard, err))
		return out.close(err)
	}
	if sendErr == nil {
		sendErr = out.say(snapshotFrame, numbers(term, uint64(sum)))
	}
	if sendErr == nil {
		select {
		case <-out.ctx.Done():
		case <-time.After(maxStall):
			sendErr = fault.Unavailable.Errorf("the hub did not install it within %v", maxStall)
		}
	}
	if err := out.close(sendErr); !errors.Is(err, errTaken) {
		return err
	}
	n.cfg.Log.Info("sent a snapshot", "hub", to.Name, "index", index, "bytes", size)
	return nil
}
