package consensus

import (
	"context"
	"math"
	"sync"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/baton/baton/internal/base/fault"
)

// maxStrangers bounds the peers that are not in this hub's roster. A hub that lags must hear
// from strangers, since one of them may be the leader.
const maxStrangers = 32

// peers holds the other members, and any stranger while it has a connection to this hub.
type peers struct {
	node *Node

	mu   sync.Mutex // also guards the fields of each peer that change
	byID map[uint64]*peer
}

type peer struct {
	ctx     context.Context
	forget  context.CancelFunc
	senders [snapshotLane]*sender

	member   Member // with the address to dial
	recorded string // its address in the roster
	known    bool   // it is in the roster
	inbound  [lanes]*connection
	room     uint64    // from its latest roomFrame
	clock    int64     // its wall clock
	clockAt  time.Time // when that arrived
}

func (ps *peers) add(m Member) *peer {
	p := &peer{member: m}
	p.ctx, p.forget = context.WithCancel(ps.node.ctx)
	for l := range snapshotLane {
		p.senders[l] = newSender(ps.node, p, m.ID, l)
		ps.node.wg.Go(p.senders[l].run)
	}
	ps.byID[m.ID] = p
	return p
}

func (ps *peers) dropIfUnused(p *peer) {
	unused := !p.known && p.inbound == [lanes]*connection{}
	if unused && ps.byID[p.member.ID] == p {
		p.forget()
		delete(ps.byID, p.member.ID)
	}
}

// follow brings the peers into line with a roster.
func (ps *peers) follow(r *roster) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, m := range r.members {
		if m.ID == ps.node.cfg.Self.ID {
			continue
		}
		p := ps.byID[m.ID]
		if p == nil {
			p = ps.add(m)
		}
		// What a connected hub said of itself is newer than any record.
		if m.Address != p.recorded && p.inbound[controlLane] == nil {
			p.member.Address = m.Address
			p.redial()
		}
		for _, s := range p.inbound {
			if s != nil && p.member.Name != m.Name {
				s.cancel(nil) // a stranger that had claimed this member's id
			}
		}
		p.member.Name = m.Name
		p.recorded = m.Address
	}
	for id, p := range ps.byID {
		_, p.known = r.find(id)
		ps.dropIfUnused(p)
	}
}

func (p *peer) redial() {
	for _, s := range p.senders {
		signal(s.redial)
	}
}

// arrive notes a connection from m, and ends any older one on the same lane.
func (ps *peers) arrive(m Member, l lane, s *connection) (*peer, error) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.byID[m.ID]
	if p == nil {
		if len(ps.byID) >= len(ps.node.roster.Load().members)+maxStrangers {
			return nil, fault.Full.Errorf("too many hubs that are not members have streams to this one")
		}
		p = ps.add(m)
	}
	if p.member.Name != m.Name {
		return nil, fault.Denied.Errorf("hub %q claims the id of hub %q", m.Name, p.member.Name)
	}
	if old := p.inbound[l]; old != nil {
		old.cancel(nil)
	}
	p.inbound[l] = s
	if l == controlLane {
		if m.Address != "" {
			p.member.Address = m.Address
		}
		p.redial()
	}
	return p, nil
}

func (ps *peers) leave(p *peer, l lane, s *connection) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p.inbound[l] == s {
		p.inbound[l] = nil
	}
	ps.dropIfUnused(p)
}

func (ps *peers) get(id uint64) *peer {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.byID[id]
}

func (ps *peers) member(p *peer) Member {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return p.member
}

// send queues m, and reports whether there was a way and room to.
func (ps *peers) send(m *raftpb.Message) bool {
	l := controlLane
	if m.GetType() == raftpb.MsgApp {
		l = entryLane
	}
	p := ps.get(m.GetTo())
	return p != nil && p.senders[l].send(m)
}

// carriers returns a peer's name, and how to wake the senders that carry each class to it.
func (ps *peers) carriers(id uint64) (name string, wake [classes]chan<- struct{}) {
	if p := ps.get(id); p != nil {
		name = ps.member(p).Name
		for class, l := range laneOf {
			wake[class] = p.senders[l].wake
		}
	}
	return name, wake
}

func (ps *peers) setClock(p *peer, clock int64) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p.clock = clock
	p.clockAt = time.Now()
}

// clock estimates a peer's wall clock. The time that its report took to arrive makes it early, never late.
func (ps *peers) clock(id uint64) int64 {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.byID[id]
	if p == nil || p.clockAt.IsZero() {
		return math.MinInt64
	}
	return p.clock + int64(time.Since(p.clockAt))
}
