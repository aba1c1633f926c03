package lease

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/lock"
)

// These tests run in virtual time, and play the station's part themselves.
const ttl = 8 * time.Second

// fakeLink records what is sent on it.
type fakeLink struct {
	lease  *Lease
	next   Link                // what Abandon returns
	onSend func(*proto.LockUp) // optional

	mu        sync.Mutex
	sent      []*proto.LockUp
	abandoned bool
}

func (f *fakeLink) Send(messages []*proto.LockUp) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sent = append(f.sent, messages...)
	if f.onSend == nil {
		return
	}
	for _, up := range messages {
		f.onSend(up)
	}
}

func (f *fakeLink) Abandon() Link {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.abandoned = true
	return f.next
}

func (f *fakeLink) Err() error { return nil }

// take returns what has been sent since the last call.
func (f *fakeLink) take() []*proto.LockUp {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	sent := f.sent
	f.sent = nil
	return sent
}

// answer accepts any attach that has been sent, and vouches for every message. If fence is not 0, it grants every request.
func (f *fakeLink) answer(fence uint64) {
	for _, up := range f.take() {
		f.lease.Receive(f, reply(up, fence))
	}
}

func reply(up *proto.LockUp, fence uint64) *proto.LockDown {
	down := &proto.LockDown{Answers: up.Sent}
	switch {
	case up.GetAttach() != nil:
		down.Body = &proto.LockDown_Attached{Attached: &proto.LockAttached{Number: up.GetAttach().Number, Lease: 1}}
	case up.GetRequest() != nil && fence != 0:
		down.Body = &proto.LockDown_Grant{Grant: &proto.LockGrant{Request: up.GetRequest().Id, Fence: fence}}
	}
	return down
}

// linked returns a lease that has a link, and keeps time until the test ends.
func linked(t *testing.T) (*Lease, *fakeLink) {
	l := New(ttl)
	link := &fakeLink{lease: l}
	l.Use(link)
	go l.KeepTime(t.Context())
	return l, link
}

func lift() *proto.LockRequest { return &proto.LockRequest{Names: []string{"lift"}} }

func keptLift() *proto.LockRequest {
	return &proto.LockRequest{Names: []string{"lift"}, Owner: "web-3"}
}

func held(t *testing.T, link *fakeLink) *Hold {
	t.Helper()
	h := link.lease.Request(lift())
	link.answer(7)
	if !h.isGranted() || h.Fence() != 7 {
		t.Fatalf("the hold has the fence %d: %v", h.Fence(), context.Cause(h.Context()))
	}
	return h
}

func TestAHoldLastsWhileItsHeartbeatsAreAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, link := linked(t)
		h := held(t, link)
		for range 3 * ttl / time.Second {
			time.Sleep(time.Second)
			link.answer(0)
		}
		if h.Remaining() < ttl/2 {
			t.Fatalf("it has %v left: %v", h.Remaining(), context.Cause(h.Context()))
		}
		if err := h.Release(); err != nil {
			t.Fatal(err)
		}
		sent := link.take()
		if len(sent) != 1 || sent[0].GetRelease().GetFence() != 7 {
			t.Errorf("its release was sent as %v", sent)
		}
		if h.Remaining() != 0 {
			t.Errorf("after its release it has %v left", h.Remaining())
		}
	})
}

func TestAHoldIsLostBeforeItsLeaseCanExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, link := linked(t)
		h := held(t, link)
		start := time.Now()
		<-h.Context().Done()
		if lasted := time.Since(start); lasted != lock.Trusted(ttl) {
			t.Errorf("it lasted for %v", lasted)
		}
		if err := h.Release(); !errors.Is(err, fault.Lost) {
			t.Errorf("its release gave %v", err)
		}
	})
}

func TestAHolderHearsOfALossBeforeTheStationDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(ttl) // nobody keeps time, as in a process that is paused
		link := &fakeLink{lease: l}
		l.Use(link)
		h := held(t, link)
		var releases int
		link.onSend = func(up *proto.LockUp) {
			if up.GetRelease() == nil {
				return
			}
			releases++
			if h.Context().Err() == nil {
				t.Error("the lock was given up while its holder's context was live")
			}
		}
		time.Sleep(ttl)
		if h.Remaining() != 0 {
			t.Errorf("after the pause it has %v left", h.Remaining())
		}
		if err := h.Release(); !errors.Is(err, fault.Lost) || releases != 1 {
			t.Errorf("its release gave %v, and was sent %d times", err, releases)
		}
	})
}

func TestASilentLinkIsReplacedAndThenIgnored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, first := linked(t)
		second := &fakeLink{lease: l}
		first.next = second
		h := l.Request(lift())
		time.Sleep(ttl/4 + time.Second)

		sent := second.take()
		if len(sent) != 1 || len(sent[0].GetAttach().GetWaits()) != 1 {
			t.Fatalf("the second link was sent %v", sent)
		}
		l.Receive(second, reply(sent[0], 0))
		wait := &proto.LockUp{Sent: sent[0].Sent, Body: &proto.LockUp_Request{Request: sent[0].GetAttach().Waits[0]}}
		l.Receive(first, reply(wait, 7))
		l.Receive(second, reply(wait, 8))
		if !first.abandoned || h.Fence() != 8 {
			t.Errorf("the first link was abandoned: %v; the fence is %d", first.abandoned, h.Fence())
		}
	})
}

func TestAnIdleLeaseSendsNothingAndWakesForARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, link := linked(t)
		time.Sleep(time.Hour)
		if sent := link.take(); len(sent) != 0 {
			t.Fatalf("it sent %v", sent)
		}
		l.Request(lift())
		link.answer(0)
		time.Sleep(ttl / 4)
		if sent := link.take(); len(sent) != 1 || sent[0].Body != nil {
			t.Errorf("in place of a heartbeat it sent %v", sent)
		}
	})
}

func TestAWaitThatEndsSaysWhy(t *testing.T) {
	full := fault.Full.Errorf("the station has too many clients")
	for _, test := range []struct {
		name    string
		request *proto.LockRequest
		giveUp  time.Duration
		refusal error
		says    string
	}{
		{"a deadline in an outage", lift(), 0, nil, "deadline exceeded: no station with a majority"},
		{"giving up", lift(), time.Second, nil, "has answered for 1s"},
		{"a refusal", lift(), time.Second, full, "no station has taken this client: the station has too many"},
		{"a kept request in doubt", keptLift(), 0, nil, "the owner web-3 may hold it"},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l, _ := linked(t)
				l.DialFailed(test.refusal)
				ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
				defer cancel()
				_, err := l.Acquire(ctx, test.request, test.giveUp)
				if !errors.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), test.says) {
					t.Errorf("got %v", err)
				}
			})
		})
	}
}

func TestAKeptRequestIsWithdrawnOnceTheHubsConfirmIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, link := linked(t)
		ctx, cancel := context.WithCancel(t.Context())
		outcome := make(chan error, 1)
		go func() {
			_, err := l.Acquire(ctx, keptLift(), 0)
			outcome <- err
		}()
		link.answer(0)
		cancel()
		sent := link.take()
		if len(sent) != 1 || sent[0].GetRelease().GetOwner() != "web-3" || len(outcome) != 0 {
			t.Fatalf("it sent %v, and has %d outcomes", sent, len(outcome))
		}
		denial := &proto.LockDenial{Request: sent[0].GetRelease().Request, Error: fault.Encode(fault.Closed.Errorf("withdrawn"))}
		l.Receive(link, &proto.LockDown{Answers: sent[0].Sent, Body: &proto.LockDown_Denial{Denial: denial}})
		if err := <-outcome; !errors.Is(err, context.Canceled) || errors.Is(err, fault.Unavailable) {
			t.Errorf("got %v", err)
		}
	})
}

func TestHoldsAreLostUnlessTheClientChoseToEnd(t *testing.T) {
	for reason, wantLost := range map[fault.Code]bool{fault.Closed: false, fault.Unidentified: true} {
		synctest.Test(t, func(t *testing.T) {
			l, link := linked(t)
			h := held(t, link)
			waiter := l.Request(lift())
			l.ReleaseAll(reason)
			if lost := h.Release() != nil; lost != wantLost {
				t.Errorf("after %v, the hold's cause is %v", reason, context.Cause(h.Context()))
			}
			for _, request := range []*Hold{waiter, l.Request(lift())} {
				cause := context.Cause(request.Context())
				if !errors.Is(cause, reason) || errors.Is(cause, fault.Lost) {
					t.Errorf("after %v, a request's cause is %v", reason, cause)
				}
			}
		})
	}
}

func TestNothingIsSentAfterQuit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, link := linked(t)
		h := l.Request(lift()) // its attach is never answered, so the lease would go on to try another link
		link.take()
		link.next = link
		l.Quit()
		sent := link.take()
		if len(sent) != 2 || sent[0].GetRelease() == nil || !sent[1].GetLeave() || h.Context().Err() == nil {
			t.Errorf("it sent %v", sent)
		}
		time.Sleep(2 * ttl)
		if sent := link.take(); len(sent) != 0 {
			t.Errorf("it went on to send %v", sent)
		}
	})
}

func TestAskOnceEndsItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, station := wire.Pipe()
		defer station.Close()
		var last *proto.LockUp
		go func() {
			_ = station.Serve(func(f *proto.Frame) {
				last = f.GetLockUp()
				if !last.GetLeave() {
					station.Send(reply(last, 7).Frame())
				}
			})
		}()
		err := AskOnce(client, keptLift())
		client.Close()
		synctest.Wait()
		if err != nil || !last.GetLeave() {
			t.Errorf("it gave %v, and its last message was %v", err, last)
		}
	})
}

func TestAskOnceFailsWithItsLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, station := wire.Pipe()
		defer client.Close()
		defer station.Close()
		noHubs := fault.Unavailable.Errorf("no hubs")
		time.AfterFunc(time.Second, func() { client.Fail(noHubs) })
		if err := AskOnce(client, keptLift()); !errors.Is(err, noHubs) {
			t.Errorf("got %v", err)
		}
	})
}
