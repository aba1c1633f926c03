package session

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/session/lease"
	"github.com/baton/baton/internal/session/outbox"
)

// redial is long enough for a session to dial again, and too short for it to give up on a silent station.
const redial = 1100 * time.Millisecond

var errDown = fault.Unavailable.Errorf("no station answers")

func hold(t *testing.T, s *Session, at *station) *lease.Hold {
	t.Helper()
	h := s.Lease().Request(&proto.LockRequest{Names: []string{"lift"}})
	at.answerLocks(at.take()...)
	<-h.Granted()
	return h
}

func publish(t *testing.T, s *Session) *outbox.Pending {
	t.Helper()
	p, err := s.Outbox().Add(t.Context(), group.Ref{Name: "orders"}, clientside.Message{Data: []byte("pick")})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// background runs f, and returns where its error will be.
func background(f func() error) chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	return done
}

func TestEverythingCarriesOverToTheNextLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{t: t}
		s := n.open(Config{})
		first := n.newest()
		h := hold(t, s, first)
		publish(t, s)
		called := background(func() error {
			_, err := s.Call(t.Context(), (&proto.LockQuery{Body: &proto.LockQuery_Basis{}}).Frame())
			return err
		})
		synctest.Wait()
		first.Close()
		time.Sleep(redial)

		var holds, sends int
		second := n.newest()
		for _, f := range second.take() {
			holds += len(f.GetLockUp().GetAttach().GetHolds())
			if f.GetGroup().GetSend() != nil {
				sends++
			}
			if f.GetLockQuery() != nil {
				second.Reply(f, nil, nil)
			}
		}
		if err := <-called; err != nil || holds != 1 || sends != 1 || h.Context().Err() != nil {
			t.Errorf("the call gave %v; the new station was told of %d holds and %d batches", err, holds, sends)
		}
		if dials := n.dials(); !slices.Equal(dials, []string{"", "east"}) {
			t.Errorf("the dialer was told that these had failed: %q", dials)
		}
	})
}

func TestAMoveKeepsTheOldLinkUntilTheNewStationHasTheHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{t: t}
		s := n.open(Config{})
		east := n.newest()
		hold(t, s, east)
		moved := background(func() error { return s.MoveTo(t.Context(), "west") })
		west := n.newest()
		attach := west.only()
		if east.Err() != nil || len(moved) != 0 {
			t.Fatalf("the move was over too soon; the old link has %v", east.Err())
		}
		west.answerLocks(attach)
		if err := <-moved; err != nil {
			t.Fatal(err)
		}
		time.Sleep(redial)
		name, _ := s.Station()
		if name != "west" || east.Err() == nil || len(n.dials()) != 1 {
			t.Errorf("it is at %s after %d dials; the old link has %v", name, len(n.dials()), east.Err())
		}
	})
}

func TestOnlyARefusedLoginEndsTheSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		revoked := fault.Unidentified.Errorf("ann is revoked")
		n := &network{t: t}
		s := n.open(Config{})
		h := hold(t, s, n.newest())
		p := publish(t, s)

		n.refuse(errDown)
		n.newest().Fail(revoked)
		time.Sleep(redial)
		if err := context.Cause(s.Context()); err != nil {
			t.Fatalf("it ended with %v", err)
		}

		n.refuse(revoked)
		if _, err := p.Wait(t.Context()); !errors.Is(err, revoked) {
			t.Errorf("the message gave %v", err)
		}
		<-h.Context().Done()
		if err := h.Release(); !errors.Is(err, fault.Lost) || !errors.Is(err, revoked) {
			t.Errorf("the hold gave %v", err)
		}
		if err := s.AwaitLink(t.Context()); !errors.Is(err, revoked) {
			t.Errorf("a wait for a link gave %v", err)
		}
	})
}

func TestOfflineExcusesOnlyAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		denied := fault.Denied.Errorf("not a client")
		for refusal, offline := range map[error]bool{errDown: false, denied: true} {
			_, err := Open(t.Context(), Config{Dialer: &network{t: t, refusal: refusal}, Offline: offline})
			if !errors.Is(err, refusal) {
				t.Errorf("in place of %v, got %v", refusal, err)
			}
		}

		n := &network{t: t, refusal: errDown}
		s := n.open(Config{Offline: true})
		publish(t, s)
		if err := s.Unlinked(); !errors.Is(err, errDown) {
			t.Errorf("it is unlinked because of %v", err)
		}
		n.refuse(nil)
		time.Sleep(redial)
		if f := n.newest().only(); f.GetGroup().GetSend() == nil || s.Unlinked() != nil {
			t.Errorf("once a station was up it sent %v, and is unlinked because of %v", f, s.Unlinked())
		}
	})
}

func TestCloseReleasesNothingUntilItsMessagesAreOrdered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{t: t}
		s := n.open(Config{})
		st := n.newest()
		h := hold(t, s, st)
		publish(t, s)
		closed := background(s.client.Close)
		send := st.only().GetGroup().GetSend()
		if send == nil || h.Context().Err() != nil {
			t.Fatalf("it sent %v, and the hold has %v", send, h.Context().Err())
		}

		sent := &proto.GroupSent{Ticket: send.Ticket, Outcomes: []*proto.GroupOutcome{{First: 1, Last: 1, Seq: 2}}}
		st.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Sent{Sent: sent}}).Frame())
		frames := st.take()
		farewell := len(frames) == 3 && frames[0].GetGroup().GetSend().GetFarewell()
		if !farewell || frames[1].GetLockUp().GetRelease() == nil || !frames[2].GetLockUp().GetLeave() {
			t.Errorf("its last words were %v", frames)
		}
		if err := <-closed; err != nil {
			t.Error(err)
		}
		if err := s.AwaitLink(t.Context()); !errors.Is(err, fault.Closed) {
			t.Errorf("a wait for a link gave %v", err)
		}
	})
}

func TestAChangeIsFollowedByAFarewellOnlyIfItWasSentOnce(t *testing.T) {
	for _, twice := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			n := &network{t: t}
			s := n.open(Config{})
			change := &proto.GroupChange{Origin: &proto.GroupOrigin{Group: "ops"}}
			done := background(func() error { return s.Change(t.Context(), change) })
			if twice {
				n.newest().only()
				n.newest().Close()
				time.Sleep(time.Second)
			}
			st := n.newest()
			st.Reply(st.only(), nil, nil)
			if err := <-done; err != nil {
				t.Fatal(err)
			}
			frames := st.take()
			if farewell := len(frames) == 1 && frames[0].GetGroup().GetSend().GetFarewell(); farewell == twice {
				t.Errorf("sent twice: %v, and then came %v", twice, frames)
			}
		})
	}
}

func TestOneSessionsOutageCostsAnotherNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down, up := &network{t: t}, &network{t: t}
		lost := hold(t, down.open(Config{}), down.newest())
		kept := hold(t, up.open(Config{}), up.newest())
		down.refuse(errDown)
		down.newest().Close()
		for range 2 * lock.DefaultTTL / time.Second {
			time.Sleep(time.Second)
			for _, heartbeat := range up.newest().take() {
				up.newest().Send((&proto.LockDown{Answers: heartbeat.GetLockUp().GetSent()}).Frame())
			}
		}
		if lost.Remaining() != 0 || kept.Remaining() == 0 || len(up.dials()) != 1 {
			t.Errorf("the holds have %v and %v left, and the second session dialled %d times", lost.Remaining(), kept.Remaining(), len(up.dials()))
		}
	})
}

func TestAReadGivesCreditAndResumesAtItsCursor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{t: t}
		s := n.open(Config{})
		cursor := &proto.GroupCursor{Group: "orders", Next: 1}
		ctx, cancel := context.WithCancel(t.Context())
		read := background(func() error {
			return s.Read(ctx, cursor, func(*proto.GroupFrame_Page) error {
				cursor.Next++
				return nil
			})
		})
		first := n.newest()
		id := first.only().GetGroup().GetRead().GetId()
		for range group.ReadWindow / 2 {
			first.sendPage(id)
		}
		if credit := first.only().GetGroup().GetCredit(); credit.GetPages() != group.ReadWindow/2 {
			t.Errorf("it gave the credit %v", credit)
		}

		first.Close()
		time.Sleep(redial)
		second := n.newest()
		again := second.only().GetGroup().GetRead()
		if again.GetId() == id || again.GetCursor().GetNext() != 1+group.ReadWindow/2 {
			t.Errorf("it resumed with %v", again)
		}
		cancel()
		if err := <-read; !errors.Is(err, context.Canceled) || second.only().GetGroup().GetStop() != again.GetId() {
			t.Errorf("it ended with %v, or did not tell the station", err)
		}
	})
}

func TestAStationThatOverrunsItsCreditEndsTheRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{t: t}
		s := n.open(Config{})
		resume := make(chan struct{})
		read := background(func() error {
			return s.Read(t.Context(), new(proto.GroupCursor), func(*proto.GroupFrame_Page) error {
				<-resume
				return nil
			})
		})
		st := n.newest()
		id := st.only().GetGroup().GetRead().GetId()
		for range 2 * group.ReadWindow {
			st.sendPage(id)
		}
		synctest.Wait()
		close(resume)
		if err := <-read; !errors.Is(err, fault.Protocol) {
			t.Errorf("got %v", err)
		}
	})
}

func TestABlobGoesToEachSiteOnceAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := (&network{t: t}).open(Config{})
		begun := make(chan string, 4)
		upload := func(site string) chan error {
			return background(func() error {
				return s.UploadOnce(t.Context(), site, []byte("hash"), func() error {
					begun <- site
					time.Sleep(time.Second)
					return nil
				})
			})
		}
		east, eastAgain, west := upload("east"), upload("east"), upload("west")
		if err := errors.Join(<-east, <-eastAgain, <-west); err != nil || len(begun) != 2 {
			t.Fatalf("there were %d uploads: %v", len(begun), err)
		}
		if err := <-upload("east"); err != nil || len(begun) != 3 {
			t.Errorf("after a later one, there were %d uploads: %v", len(begun), err)
		}
	})
}
