package stationside

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// rightsStage has a client on link 1, whose rights the test can take away.
type rightsStage struct {
	*proxyStage
	refusal error
}

func newRightsStage(t *testing.T) *rightsStage { return &rightsStage{proxyStage: newProxyStage(t)} }

func (s *rightsStage) caller() Caller {
	return Caller{Identity: "cy", Allow: func(string) error { return s.refusal }}
}

func (s *rightsStage) receive(up *proto.LockUp) error { return s.Receive(s.at, 1, s.caller(), up) }

func (s *rightsStage) hear(up *proto.LockUp) {
	if err := s.receive(up); err != nil {
		s.Fatal(err)
	}
}

func (s *rightsStage) request(r *proto.LockRequest) {
	s.hear(&proto.LockUp{Body: &proto.LockUp_Request{Request: r}})
}

func (s *rightsStage) takeRights() {
	s.refusal = fault.Denied.Errorf("no right")
	s.RightsChanged(s.at, 1, s.caller())
}

// event addresses an event of the feed to the client.
func (s *rightsStage) event(e *proto.FeedEvent) *proto.FeedEvent {
	e.Client = s.links[1].client
	e.Attach = s.links[1].attach
	return e
}

func (s *rightsStage) grantEvent() *proto.FeedEvent {
	return s.event(&proto.FeedEvent{Body: &proto.FeedEvent_Grant{Grant: &proto.LockGrant{Request: 1, Fence: 7}}})
}

// commitWithGrant has the log take the attach, and grant its wait in the same entry.
func (s *rightsStage) commitWithGrant() {
	attached := s.event(&proto.FeedEvent{Body: &proto.FeedEvent_Attached{Attached: new(proto.LockAttached)}})
	if err := s.Feed(s.at, &proto.FeedBatch{Run: 1, Number: s.fed + 1, Events: []*proto.FeedEvent{attached, s.grantEvent()}}); err != nil {
		s.Fatal(err)
	}
}

// wait lets time pass, with the run's lease valid and the clients on these links heard from.
func (s *rightsStage) wait(d time.Duration, links ...Link) {
	s.at.Awake += d
	for _, link := range links {
		s.say(link, new(proto.LockUp))
	}
	s.Tick(s.at)
}

func clientAttach(holds []*proto.LockHold, waits ...*proto.LockRequest) *proto.LockUp {
	up := proxyAttach(1, holds, waits...)
	up.GetAttach().Number = 2
	return up
}

// outcome returns the first grant or denial that is sent on link 1: nil for a grant, and errUndecided if there is neither.
func outcome(effects Effects) error {
	for _, m := range effects.Sends {
		switch {
		case m.Link != 1:
		case m.Down.GetGrant() != nil:
			return nil
		case m.Down.GetDenial() != nil:
			return fault.Decode(m.Down.GetDenial().Error)
		}
	}
	return errUndecided
}

var errUndecided = errors.New("neither a grant nor a denial")

func releases(effects Effects) bool {
	return slices.ContainsFunc(effects.Proposals, func(c *proto.LockCommand) bool { return c.GetRelay().GetRelease() != nil })
}

func TestAnEvictedHoldIsReleasedThroughTheLogAfterATTL(t *testing.T) {
	s := newRightsStage(t)
	s.hear(clientAttach(nil))
	s.commit(1)
	s.request(lift())
	s.askAs(2, lift())
	s.Flush(s.at)

	s.takeRights()
	s.wait(lock.MinTTL-1, 1, 2)
	if effects := s.Flush(s.at); !errors.Is(outcome(effects), fault.Lost) || releases(effects) {
		t.Fatalf("within the TTL, the effects are %v", effects)
	}
	s.wait(1, 1, 2)
	effects := s.Flush(s.at)
	recorded := slices.ContainsFunc(effects.Proposals, func(c *proto.LockCommand) bool { return c.GetRelay().GetRecord() != nil })
	if !recorded || !releases(effects) {
		t.Errorf("after the TTL, it proposes %v", effects.Proposals)
	}
	if s.batons["lift"].holder.session != s.links[1] {
		t.Error("the baton has passed on, though the hold may have been carried elsewhere")
	}
}

func TestAKeptWaitIsDeniedOnceItsWithdrawalIsConfirmed(t *testing.T) {
	s := newRightsStage(t)
	s.hear(clientAttach(nil))
	s.commit(1)
	s.request(&proto.LockRequest{Id: 1, Names: []string{"lift"}, Owner: "robot"})
	s.takeRights()
	s.tell(s.grantEvent())
	if effects := s.Flush(s.at); !errors.Is(outcome(effects), errUndecided) || !releases(effects) {
		t.Fatalf("before the hubs confirm, the effects are %v", effects)
	}
	withdrawn := &proto.LockDenial{Request: 1, Error: fault.Encode(fault.Conflict.Errorf("withdrawn"))}
	s.tell(s.event(&proto.FeedEvent{Body: &proto.FeedEvent_Denial{Denial: withdrawn}}))
	if err := outcome(s.Flush(s.at)); !errors.Is(err, fault.Denied) {
		t.Errorf("the client is told %v", err)
	}
}

func TestARightMayGoWhileAnAttachIsOnItsWay(t *testing.T) {
	s := newRightsStage(t)
	s.hear(clientAttach(nil, lift()))
	s.takeRights()
	s.commitWithGrant()
	if effects := s.Flush(s.at); !errors.Is(outcome(effects), fault.Denied) || !releases(effects) {
		t.Errorf("for a wait that it lists, the effects are %v", effects)
	}

	s = newRightsStage(t)
	s.hear(clientAttach(nil))
	s.request(lift())
	s.takeRights()
	s.commit(1)
	if err := outcome(s.Flush(s.at)); !errors.Is(err, fault.Denied) {
		t.Errorf("a request that follows it is told %v", err)
	}
}

func TestAProxysWaitThatStandsForAHoldIsNotWithdrawn(t *testing.T) {
	s := newRightsStage(t)
	s.hear(proxyAttach(1, nil, lift()))
	s.takeRights()
	s.commitWithGrant()
	effects := s.Flush(s.at)
	// At a denial the door would end the lease.
	denied := slices.ContainsFunc(effects.Sends, func(m Send) bool { return m.Down.GetDenial() != nil })
	if denied || releases(effects) {
		t.Errorf("while its caller may trust the hold, the effects are %v", effects)
	}
}

func TestASessionForgetsTheRequestsThatAreOver(t *testing.T) {
	s := newRightsStage(t)
	s.hear(clientAttach(nil))
	s.commit(1)
	s.request(&proto.LockRequest{Id: 1, Names: []string{"bay"}, Owner: "robot"})
	s.tell(s.grantEvent())
	s.request(&proto.LockRequest{Id: 2, Names: []string{"lift"}})
	s.request(&proto.LockRequest{Id: 3, Names: []string{"lift"}, Try: true})
	s.hear(&proto.LockUp{Body: &proto.LockUp_Release{Release: &proto.LockRelease{Request: 2}}})
	if left := s.links[1].admitted; len(left) != 0 {
		t.Errorf("it still has %v", left)
	}
}

func TestAnAttachWithAHoldThatLacksItsRightNeverReachesTheLog(t *testing.T) {
	s := newRightsStage(t)
	s.takeRights()
	holds := []*proto.LockHold{{Request: lift(), Fence: firstFence}}
	s.hear(clientAttach(holds))
	if effects := s.Flush(s.at); !errors.Is(outcome(effects), fault.Lost) || len(effects.Proposals) != 0 {
		t.Errorf("the effects are %v", effects)
	}

	s.at.Elapsed += lock.StationLease
	err := s.receive(clientAttach(holds))
	if effects := s.Flush(s.at); !errors.Is(err, fault.Denied) || !errors.Is(outcome(effects), errUndecided) {
		t.Errorf("a station that is cut off gives %v, with the effects %v", err, effects)
	}
}
