package groups

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/log/replica/replicatest"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
)

var must = replicatest.Must

// startGroup returns a service in a log of its own, and the incarnation of the group "ops", which ann made in 1970.
func startGroup(t *testing.T, config *proto.GroupChange_Create) (s *Service, incarnation uint64) {
	init := func(tx kv.Txn) (err error) {
		identity.Mirror(tx, &proto.Identity{Name: "ann", Role: proto.Role_ROLE_ADMIN, Revision: 1})
		incarnation, err = hubside.Begin(tx, 1).Create(group.Ref{Name: "ops"}, "ann", config)
		return err
	}
	_, s = replicatest.Start(t, init, func(r *replica.Replica) *Service { return New(r, nil, nil) })
	return s, incarnation
}

func watch(incarnation, next uint64) *proto.Frame {
	return (&proto.GroupFrame{Body: &proto.GroupFrame_Watch_{Watch: &proto.GroupFrame_Watch{Incarnation: incarnation, Next: next}}}).Frame()
}

func wantPageUpTo(t *testing.T, station *wire.Conn, last uint64) {
	t.Helper()
	f, err := station.Receive()
	must(t, err)
	blocks := f.GetGroup().GetPage().GetBlocks()
	if len(blocks) == 0 || blocks[len(blocks)-1].Last != last {
		t.Fatalf("got %v; want a page that ends with entry %d", f, last)
	}
}

func TestAWatchGetsHistoryAndThenWhatAnotherStationSends(t *testing.T) {
	s, incarnation := startGroup(t, nil)
	reader := replicatest.Link(t, s.Link)
	reader.Send(watch(incarnation, 1))
	wantPageUpTo(t, reader, 1) // ann's joining

	sender := replicatest.Link(t, s.Link)
	origin := &proto.GroupOrigin{Group: "ops", Sender: "ann", Birth: time.Now().UnixNano()}
	send := &proto.GroupSend{Origin: origin, First: 1, Packed: group.Pack(nil, []byte("hello"))}
	sender.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Send{Send: send}}).Frame())
	f, err := sender.Receive()
	must(t, err)
	if outcomes := f.GetGroup().GetSent().GetOutcomes(); len(outcomes) != 1 || outcomes[0].Refusal != nil {
		t.Fatalf("the sender got %v", f)
	}
	wantPageUpTo(t, reader, 2)
	if s.Appended() != 1 {
		t.Errorf("%d entries were counted", s.Appended())
	}
}

func TestTrimmingGoesOnAtOnceWhileThereIsWork(t *testing.T) {
	s, _ := startGroup(t, &proto.GroupChange_Create{Retention: &proto.GroupRetention{Age: int64(time.Hour)}})
	for _, want := range []time.Duration{0, trimInterval} {
		pause, err := s.trim(t.Context(), replica.Round{Leading: true})
		if pause != want || err != nil {
			t.Fatalf("got a pause of %v and the error %v; want %v", pause, err, want)
		}
	}
}

func TestAMemberWithNoMajorityShedsOnlyTheLinksThatWatch(t *testing.T) {
	s, incarnation := startGroup(t, nil)
	idle := replicatest.Link(t, s.Link)
	reader := replicatest.Link(t, s.Link)
	reader.Send(watch(incarnation, 1))
	wantPageUpTo(t, reader, 1)

	must(t, s.replica.Close())
	_, err := s.shedIfCutOff(context.Background(), replica.Round{})
	must(t, err)
	if _, err := reader.Receive(); !errors.Is(err, fault.Unavailable) {
		t.Errorf("the reader's link ended with %v", err)
	}
	replicatest.Call(t, idle, (&proto.GroupFrame{Body: &proto.GroupFrame_Clock{}}).Frame())
}

func TestWatchesTakeTurnsAndAReplacedOneKeepsItsPlace(t *testing.T) {
	w := newWatches()
	want := func(incarnation, next uint64) {
		t.Helper()
		if got, from, ok := w.take(); !ok || got != incarnation || from != next {
			t.Fatalf("took %d from %d (%v); want %d from %d", got, from, ok, incarnation, next)
		}
	}
	w.start(1, 10)
	w.start(2, 20)
	w.start(3, 30)
	w.stop(2)
	want(1, 10)
	w.wake(1, 1, 4)
	w.start(1, 5) // while the page from 10 is being read
	w.advance(1, 10, 15)
	want(3, 30)
	want(1, 5)
	if incarnation, _, ok := w.take(); ok {
		t.Errorf("%d had another turn", incarnation)
	}
}
