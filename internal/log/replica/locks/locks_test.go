package locks

import (
	"errors"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/log/replica/replicatest"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

var must = replicatest.Must

// startRun returns a service in a log of its own, and a run of the station "dock" in it.
func startRun(t *testing.T) (*Service, uint64) {
	_, s := replicatest.Start(t, nil, func(r *replica.Replica) *Service { return New(r, nil) })
	reply := replicatest.Call(t, link(t, s), follow(0, 0))
	return s, reply.GetFeed().GetFollow().GetRun()
}

func link(t *testing.T, s *Service) *wire.Conn {
	return replicatest.Link(t, func(peer *wire.Peer) wire.Handler { return s.Feed(peer, "dock") })
}

func follow(run, after uint64) *proto.Frame {
	return (&proto.FeedFrame{Body: &proto.FeedFrame_Follow_{Follow: &proto.FeedFrame_Follow{Run: run, After: after}}}).Frame()
}

func proposals(commands ...*proto.LockCommand) *proto.Frame {
	return (&proto.FeedFrame{Body: &proto.FeedFrame_Proposals_{Proposals: &proto.FeedFrame_Proposals{Commands: commands}}}).Frame()
}

func renew(run uint64, sent int64) *proto.LockCommand {
	return &proto.LockCommand{Run: run, Body: &proto.LockCommand_Renew_{Renew: &proto.LockCommand_Renew{Sent: sent}}}
}

func wantBatch(t *testing.T, station *wire.Conn, number uint64, events int) {
	t.Helper()
	f, err := station.Receive()
	must(t, err)
	batch := new(proto.FeedBatch)
	must(t, proto.Unmarshal(f.GetFeed().GetPart().GetData(), batch))
	if batch.Number != number || len(batch.Events) != events {
		t.Fatalf("got %v; want batch %d, with %d events", batch, number, events)
	}
}

func TestAFeedHasOneBatchForEachEntryAndResumesOnAnotherLink(t *testing.T) {
	s, run := startRun(t)
	station := link(t, s)
	station.Send(follow(run, 0), proposals(renew(run, 1), renew(run, 2)))
	wantBatch(t, station, 1, 2)
	station.Send(proposals(renew(run, 3)))
	wantBatch(t, station, 2, 1)

	again := link(t, s)
	again.Send(follow(run, 1))
	wantBatch(t, again, 2, 1)
}

func TestAStationCannotProposeWhatIsTheLeadersToDecide(t *testing.T) {
	s, run := startRun(t)
	station := link(t, s)
	station.Send(proposals(&proto.LockCommand{Run: run, Body: &proto.LockCommand_EndRun{EndRun: 1}}))
	if _, err := station.Receive(); !errors.Is(err, fault.Protocol) {
		t.Errorf("the link ended with %v", err)
	}
}

func TestOnlyTheLeaderEndsASilentRunThoughAllTimeIt(t *testing.T) {
	s, run := startRun(t)
	station := link(t, s)
	station.Send(follow(run, 0))
	e := &expiry{service: s, start: time.Now()}
	look := func(round replica.Round) {
		e.start = e.start.Add(-time.Second) // a second passes
		_, err := e.look(t.Context(), round)
		must(t, err)
	}
	for range 120 {
		look(replica.Round{Leading: false})
	}
	look(replica.Round{Leading: true, NewLeader: true})

	// Commands are applied in the order of their submission, so this one comes after any that the looks made.
	_, err := s.propose(t.Context(), &proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: "other"}})
	must(t, err)
	must(t, s.replica.View(func(r kv.Reader) error {
		if hubside.FindRun(r, run) == nil {
			t.Error("the run was ended by a follower, or in a leader's first round")
		}
		return nil
	}))

	look(replica.Round{Leading: true})
	f, err := station.Receive()
	must(t, err)
	if f.GetFeed().GetEnded() != run {
		t.Errorf("the station got %v", f)
	}
}
