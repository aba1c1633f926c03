package consensus

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"
)

const (
	// queuedBytes bounds the messages that wait for one lane. Raft repeats those that are refused.
	queuedBytes = 16 << 20
	messageCost = 256
)

// sender keeps one lane open to one peer.
type sender struct {
	*Node
	peer   *peer
	to     uint64
	lane   lane
	wake   chan struct{}
	redial chan struct{}

	current atomic.Pointer[connection] // nil between connections

	queueMu sync.Mutex
	queue   []*raftpb.Message
	bytes   int64
	down    bool // between attempts to dial
}

func newSender(n *Node, p *peer, to uint64, l lane) *sender {
	return &sender{Node: n, peer: p, to: to, lane: l, wake: make(chan struct{}, 1), redial: make(chan struct{}, 1)}
}

func (s *sender) send(m *raftpb.Message) bool {
	s.queueMu.Lock()
	defer s.queueMu.Unlock()
	if s.down || s.bytes >= queuedBytes {
		return false
	}
	s.queue = append(s.queue, m)
	s.bytes += messageCost
	for _, e := range m.Entries {
		s.bytes += entrySize(e)
	}
	signal(s.wake)
	return true
}

// take empties the queue, and says whether it accepts messages from now on.
func (s *sender) take(open bool) []*raftpb.Message {
	s.queueMu.Lock()
	defer s.queueMu.Unlock()
	queue := s.queue
	s.queue = nil
	s.bytes = 0
	s.down = !open
	return queue
}

func (s *sender) run() {
	ctx := s.peer.ctx
	pause := s.cfg.Tick
	for ctx.Err() == nil {
		to := s.peers.member(s.peer)
		out, err := s.dial(ctx, to, s.lane)
		if err == nil {
			pause = s.cfg.Tick
			s.current.Store(out)
			err = s.pump(out)
			err = out.close(err)
			s.current.Store(nil)
		}
		s.cfg.Log.Debug("no stream to a hub", "hub", to.Name, "address", to.Address, "lane", s.lane, "cause", err)
		s.take(false)
		select {
		case <-time.After(pause):
		case <-s.redial:
		case <-ctx.Done():
		}
		pause = min(2*pause, electionTicks*s.cfg.Tick)
		s.take(true)
	}
}

// pump writes Raft's messages and this hub's submissions to a connection, until it fails.
func (s *sender) pump(out *connection) error {
	var carried []Class
	for class, l := range laneOf {
		if l == s.lane {
			carried = append(carried, Class(class))
			s.outbox.resend(Class(class), s.to) // the last connection may have lost some
		}
	}
	signal(s.wake)
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for {
		select {
		case <-s.wake:
		case <-ticker.C:
			clock := numbers(uint64(s.cfg.Now().UnixNano()))
			out.watch.start(clock)
			if err := out.write(clockFrame, clock); err != nil {
				return err
			}
			if s.lane == controlLane {
				if err := out.write(roomFrame, s.roomReport()); err != nil {
					return err
				}
			}
		case <-out.ctx.Done():
			return context.Cause(out.ctx)
		}
		for _, m := range s.take(true) {
			if err := out.writeMessage(raftFrame, m); err != nil {
				return err
			}
		}
		for _, class := range carried {
			if b, ok := s.outbox.pull(class, s.to, s.wake); ok {
				if err := out.write(batchFrame, numbers(b.term), b.data); err != nil {
					return err
				}
				signal(s.wake) // there may be more
			}
		}
		if err := out.w.Flush(); err != nil {
			return err
		}
	}
}
