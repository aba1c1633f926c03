package sim

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

func keptLift() *proto.LockRequest {
	return &proto.LockRequest{Names: []string{"lift"}, Owner: "robot"}
}

// withSpare returns a client whose kept requests carry a spare pass.
func (s *stage) withSpare(site int) *client {
	c := s.startClient(ttl, site)
	c.unlock("robot", []string{"door"}, func() {})
	s.pass(time.Second)
	return c
}

func TestALateUnlockSparesWhatWasAskedForAfterIt(t *testing.T) {
	for _, byFence := range []bool{false, true} {
		for _, spare := range []bool{false, true} {
			s := newStage(t, 1)
			next := s.startClient(ttl, 1)
			if spare {
				next = s.withSpare(1)
			}
			first := s.holder(0, keptLift())
			late := &proto.LockUnlock{Owner: "robot", Names: []string{"lift"}, Basis: s.model.counter()}
			if byFence {
				late = first.client.rules.UnlockByFence("robot", late.Names)
			}

			again := next.lock(keptLift(), nil)
			s.granted(again)
			s.hub.propose(unlockProposal(late))
			rival := s.startClient(ttl, 0).lock(&proto.LockRequest{Names: []string{"lift"}}, nil)
			s.pass(time.Second) // the check of exclusion watches

			next.unlock("robot", late.Names, func() {})
			s.granted(rival)
		}
	}
}

func TestAnUnlockEndsWhatADeadProcessAskedFor(t *testing.T) {
	// The process dies at each stage of its request, and its last words arrive at each stage of the unlock.
	for _, spare := range []bool{false, true} {
		for life := time.Duration(0); life < 150*time.Millisecond; life += 25 * time.Millisecond {
			for late := time.Duration(0); late < 400*time.Millisecond; late += 15 * time.Millisecond {
				s := newStage(t, 1)
				old := s.startClient(ttl, 0)
				if spare {
					old = s.withSpare(0)
				}
				old.lock(&proto.LockRequest{Names: []string{"door"}}, nil) // so that it is attached
				holder := s.holder(1, keptLift())
				if life == 0 {
					old.link.up.stall(late)
				}
				old.lock(keptLift(), nil)
				s.pass(life)
				old.link.up.stall(late)
				s.pass(2 * s.wan)
				old.crash(true)
				holder.client.unlock("robot", []string{"lift"}, func() {})
				s.pass(2*ttl + time.Second)
				s.expectNoOrphan()
			}
		}
	}
}
