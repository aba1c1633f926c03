package consensus

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

var errRemoved = fault.Denied.Errorf("this hub was removed from the cluster; to use it again, join as a new member with an empty data directory")

// AddLearner adds m, whom the leader promotes once it has caught up. It works on any hub, and a repeat
// only updates the address. It fails with fault.Exists if the name or id belongs to a different member.
func (n *Node) AddLearner(ctx context.Context, m Member) error {
	if err := m.check(); err != nil {
		return err
	}
	return n.change(ctx, change{proto.RaftChange_ADD, m})
}

// RemoveMember removes the hub of that name, if there is one. It works on any hub, and refuses the last voter.
func (n *Node) RemoveMember(ctx context.Context, name string) error {
	err := n.Read(ctx)
	if m, ok := n.roster.Load().named(name); ok && err == nil {
		err = n.Remove(ctx, m)
	}
	if name == n.cfg.Self.Name && errors.Is(err, errRemoved) {
		return nil
	}
	return err
}

// Remove removes a member, which may be switched off once that has succeeded.
// It goes by the id, so a late repeat cannot remove a successor of the same name.
func (n *Node) Remove(ctx context.Context, m Member) error {
	if err := n.change(ctx, change{proto.RaftChange_REMOVE, m}); err != nil {
		return err
	}
	return n.repeatRemoval(ctx, m)
}

// WasRemoved reports whether the node has stopped because it is no longer a member.
func (n *Node) WasRemoved() bool { return errors.Is(n.Err(), errRemoved) }

// InTouch reports whether this hub has a connection to another. One that has gone silent counts for a few seconds more.
func (n *Node) InTouch(id uint64) bool {
	_, connected := n.peers.roundTrip(id)
	return connected
}

func (n *Node) change(ctx context.Context, c change) error {
	result, err := n.await(ctx, membership, c.encode())
	if refusal, ok := result.(error); ok {
		return refusal
	}
	return err
}

// HandOver passes leadership to the most caught-up voter, and waits until another hub leads.
// It does nothing on a hub that is not the leader, or is the only voter.
func (n *Node) HandOver(ctx context.Context) error { return n.HandOverTo(ctx, 0) }

// HandOverTo is HandOver with a choice of voter.
func (n *Node) HandOverTo(ctx context.Context, successor uint64) error {
	self := n.cfg.Self.ID
	if n.Status().Leader != self {
		return nil
	}
	// Raft gives a transfer up after one election timeout.
	again := time.NewTicker(electionTicks * n.cfg.Tick)
	defer again.Stop()
	for {
		changed := n.Changed()
		leader := n.Status().Leader
		succeeded := leader != self && leader != 0
		if succeeded || n.roster.Load().soleVoter(self) {
			return nil
		}
		select {
		case n.handOver <- successor:
		default:
		}
		select {
		case <-changed:
		case <-again.C:
		case <-ctx.Done():
			return fault.Unavailable.Errorf("no other hub took over as leader; check that they are running: %w", context.Cause(ctx))
		case <-n.ctx.Done():
			return n.stopped()
		}
	}
}

// recordAddress has the roster follow this hub to a new address.
func (l *loop) recordAddress() {
	self := l.cfg.Self
	m, ok := l.state.roster.find(self.ID)
	if !ok || self.Address == "" || m.Address == self.Address || !l.outbox.idle(membership) {
		return
	}
	// An empty queue has room, so this does not block. It fails only if the node is stopping.
	_ = l.submit(l.ctx, membership, nil, change{proto.RaftChange_MOVE, self}.encode())
}
