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

// proxyStage is a station with a valid run and the baton of "lift", whose feed the test writes.
type proxyStage struct {
	*testing.T
	*Station
	at lock.Time
}

const firstFence = 100

func newProxyStage(t *testing.T) *proxyStage {
	s := &proxyStage{T: t, Station: New(time.Second), at: lock.Time{Awake: 1, Elapsed: 1, Wall: 1}}
	s.Start(s.at, 1)
	s.tell(&proto.FeedEvent{Body: &proto.FeedEvent_Renewed{Renewed: 1}})
	s.tell(&proto.FeedEvent{Body: &proto.FeedEvent_Standing{Standing: &proto.LockStanding{Name: "lift", Loan: firstFence}}})
	s.Flush(s.at)
	return s
}

func (s *proxyStage) tell(event *proto.FeedEvent) {
	if err := s.Feed(s.at, &proto.FeedBatch{Run: 1, Number: s.fed + 1, Events: []*proto.FeedEvent{event}}); err != nil {
		s.Fatal(err)
	}
}

func (s *proxyStage) say(link Link, up *proto.LockUp) {
	if err := s.Receive(s.at, link, rationed("ann"), up); err != nil {
		s.Fatal(err)
	}
}

func proxyAttach(link Link, holds []*proto.LockHold, waits ...*proto.LockRequest) *proto.LockUp {
	a := &proto.LockAttach{Instance: uint64(link), Number: lock.ProxyAttach | 2, Ttl: int64(lock.MinTTL), Holds: holds, Waits: waits}
	return &proto.LockUp{Body: &proto.LockUp_Attach{Attach: a}}
}

// commit has the log take the attach on a link.
func (s *proxyStage) commit(link Link) {
	c := s.links[link]
	s.tell(&proto.FeedEvent{Client: c.client, Attach: c.attach, Body: &proto.FeedEvent_Attached{Attached: &proto.LockAttached{Number: c.attach}}})
}

func lift() *proto.LockRequest { return &proto.LockRequest{Id: 1, Names: []string{"lift"}} }

// askAs attaches a proxy, which then makes a request.
func (s *proxyStage) askAs(link Link, r *proto.LockRequest) {
	s.say(link, proxyAttach(link, nil))
	s.commit(link)
	s.say(link, &proto.LockUp{Body: &proto.LockUp_Request{Request: r}})
}

// adoptAs attaches a proxy that lists a hold on the lift, and reports whether the station asks the hubs to record that.
func (s *proxyStage) adoptAs(link Link, fence uint64) bool {
	s.say(link, proxyAttach(link, []*proto.LockHold{{Request: lift(), Fence: fence}}))
	if holds := s.links[link].pending.Attach.Holds; holds != nil {
		s.Fatalf("the hubs are given a proxy's word for %v", holds)
	}
	s.commit(link)
	return slices.ContainsFunc(s.Flush(s.at).Proposals, func(c *proto.LockCommand) bool { return c.GetRelay().GetRecord() != nil })
}

func (s *proxyStage) grantsTo(link Link) bool {
	return slices.ContainsFunc(s.Flush(s.at).Sends, func(m Send) bool { return m.Link == link && m.Down.GetGrant() != nil })
}

func TestABatonStaysPutWhileItsHolderIsBeingAdopted(t *testing.T) {
	s := newProxyStage(t)
	s.askAs(1, lift())
	s.askAs(2, lift())
	if !s.grantsTo(1) || !s.adoptAs(3, firstFence) {
		t.Fatal("a hold that stands is not adopted")
	}
	s.say(1, &proto.LockUp{Body: &proto.LockUp_Release{Release: &proto.LockRelease{Request: 1}}})
	if s.grantsTo(2) {
		t.Fatal("the baton has passed on, though the log may yet record its last holder")
	}
	heir := s.links[3]
	s.tell(&proto.FeedEvent{Client: heir.client, Attach: heir.attach, Body: &proto.FeedEvent_Detached{Detached: new(proto.LockDetached)}})
	if !s.grantsTo(2) {
		t.Fatal("the baton is stuck, though the log can no longer take the record")
	}
	if s.adoptAs(4, firstFence) {
		t.Fatal("a hold that was released is adopted")
	}
}

func TestAProxysAttachNeverReachesTheHubsWithoutItsWait(t *testing.T) {
	s := newProxyStage(t)
	s.say(1, proxyAttach(1, nil, lift()))
	s.Flush(s.at)
	s.Closed(s.at, 1)
	s.Repeat(s.at)
	if slices.ContainsFunc(s.Flush(s.at).Proposals, func(c *proto.LockCommand) bool { return c.GetAttach() != nil }) {
		t.Error("it is proposed again after its link has closed")
	}
	rightless := Caller{Identity: "ann", Allow: func(string) error { return fault.Denied }}
	if err := s.Receive(s.at, 2, rightless, proxyAttach(2, nil, lift())); !errors.Is(err, fault.Denied) {
		t.Errorf("with a wait that is refused, it gives %v", err)
	}
}

func TestAProxysLeaseCountsFromWhenTheLogTookItsAttach(t *testing.T) {
	s := newProxyStage(t)
	s.say(1, proxyAttach(1, nil, lift()))
	s.at.Awake += lock.MinTTL
	s.commit(1)
	s.Tick(s.at)
	if s.links[1].ending {
		t.Error("a late attach cuts short what another station has promised meanwhile")
	}
}

func TestAProxysRequestIsLentOrRefused(t *testing.T) {
	s := newProxyStage(t)
	shared := lift()
	shared.Shared = true
	s.askAs(1, shared)
	if !slices.ContainsFunc(s.Flush(s.at).Sends, func(m Send) bool { return m.Down.GetDenial() != nil }) {
		t.Error("it is recorded under a client that no other station can name")
	}
}
