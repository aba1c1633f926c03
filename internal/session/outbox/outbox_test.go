package outbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/internal/rules/identity"
)

var (
	orders    = group.Ref{Name: "orders"}
	errClosed = fault.Closed.Errorf("the client is closed")
)

// running is an outbox under test, whose station the test plays.
type running struct {
	*Outbox
	t   *testing.T
	end func() // ends the client, and waits for Run
}

func creds(name string) *identity.Creds { return &identity.Creds{Name: name, Pin: []byte("cluster")} }

func start(t *testing.T, name string, state State) running {
	t.Helper()
	life, stop := context.WithCancelCause(context.Background())
	o, err := Open(life, creds(name), state)
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		o.Run(stop)
	}()
	end := func() {
		stop(errClosed)
		<-done
	}
	t.Cleanup(end)
	return running{o, t, end}
}

func (r running) add(m clientside.Message) *Pending {
	r.t.Helper()
	p, err := r.Add(r.t.Context(), orders, m)
	if err != nil {
		r.t.Fatal(err)
	}
	return p
}

// link gives the outbox a new link, and returns the first batch that is sent on it.
func (r running) link() *proto.GroupSend {
	r.t.Helper()
	near, far := wire.Pipe()
	r.t.Cleanup(near.Close)
	r.t.Cleanup(far.Close)
	r.Use(near, false)
	f, err := far.Receive()
	if err != nil {
		r.t.Fatal(err)
	}
	return f.GetGroup().GetSend()
}

func text(s string) clientside.Message { return clientside.Message{Data: []byte(s)} }

// ordered is the hubs' answer to a batch of one message.
func ordered(send *proto.GroupSend, seq uint64) *proto.GroupSent {
	return &proto.GroupSent{Ticket: send.Ticket, Outcomes: []*proto.GroupOutcome{{First: send.First, Last: send.First, Seq: seq}}}
}

func TestAMessageIsSentAgainUnderTheSameNumberOnANewLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := start(t, "ann", State{})
		p := o.add(text("pick"))
		first := o.link()
		time.Sleep(time.Minute)
		again := o.link()
		if again.Origin.Nonce != first.Origin.Nonce || again.First != first.First {
			t.Errorf("it was sent as %v, and then as %v", first, again)
		}
		if again.Waited != int64(time.Minute) || again.Written != 0 {
			t.Errorf("the station was told the age %d and the time %d", again.Waited, again.Written)
		}
		o.Answer(ordered(again, 12))
		if seq, err := p.Wait(t.Context()); seq != 12 || err != nil {
			t.Errorf("got %d, %v", seq, err)
		}
		if err := o.Drain(t.Context(), errClosed); err != nil {
			t.Error(err)
		}
	})
}

func TestAStoredMessageHasTwoAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := start(t, "ann", State{})
		p := o.add(clientside.Message{Data: []byte("pick"), Store: true})
		send := o.link()
		o.Answer(&proto.GroupSent{Ticket: send.Ticket, Stored: true})
		if seq, err := p.Wait(t.Context()); seq != 0 || err != nil || o.Backlog().Messages != 1 {
			t.Errorf("the first answer is %d, %v, with %+v", seq, err, o.Backlog())
		}
		o.Answer(&proto.GroupSent{Origin: send.Origin, Outcomes: ordered(send, 12).Outcomes})
		if seq, err := p.Ordered(t.Context()); seq != 12 || err != nil || o.Backlog().Messages != 0 {
			t.Errorf("the second answer is %d, %v, with %+v", seq, err, o.Backlog())
		}
	})
}

func TestAFullWindowHoldsBackAllButAMessageThatGoesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := start(t, "ann", State{})
		for range clientside.Window {
			o.add(text("x"))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := o.Add(ctx, orders, text("x")); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("one past the window gave %v", err)
		}
		o.add(clientside.Message{AtOnce: true})
		if n := o.Backlog().Messages; n != clientside.Window+1 {
			t.Errorf("it has %d messages", n)
		}
	})
}

func TestACrowdedOutboxRefusesThoseWhoCannotWaitForTheHubs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := start(t, "ann", State{})
		large := clientside.Message{Data: make([]byte, group.MaxMessage), AtOnce: true}
		for range clientside.KeptBytes / group.MaxMessage {
			o.add(large)
		}
		begun := time.Now()
		if _, err := o.Add(t.Context(), orders, large); !errors.Is(err, fault.Full) || time.Since(begun) != 0 {
			t.Errorf("one that goes at once gave %v after %v", err, time.Since(begun))
		}
		stored := clientside.Message{Store: true}
		if _, err := o.Add(t.Context(), orders, stored); !errors.Is(err, fault.Full) || time.Since(begun) != stallPatience {
			t.Errorf("one to be stored gave %v after %v", err, time.Since(begun))
		}
	})
}

func TestDrainCountsTheUnansweredAndRefusesMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := start(t, "ann", State{})
		p := o.add(text("pick"))
		o.link()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := o.Drain(ctx, errClosed); !errors.Is(err, fault.Unavailable) || !strings.Contains(err.Error(), "no answer for 1 of") {
			t.Errorf("Drain gave %v", err)
		}
		if _, err := o.Add(t.Context(), orders, text("pack")); !errors.Is(err, errClosed) {
			t.Errorf("a later message gave %v", err)
		}
		o.end()
		if _, err := p.Wait(t.Context()); !errors.Is(err, fault.Closed) || errors.Is(err, ErrKept) {
			t.Errorf("a message that was in memory only gave %v", err)
		}
	})
}

func TestOnlyTheSameIdentityInheritsAMessage(t *testing.T) {
	state := State{Dir: t.TempDir()}
	first := start(t, "ann", state)
	p := first.add(text("pick"))
	sent := first.link()
	first.end()
	if _, err := p.Wait(t.Context()); !errors.Is(err, ErrKept) {
		t.Errorf("got %v", err)
	}
	if n := start(t, "bob", state).Backlog().Messages; n != 0 {
		t.Errorf("another identity has %d messages", n)
	}
	again := start(t, "ann", state).link()
	if again.Origin.Nonce != sent.Origin.Nonce || again.First != sent.First || string(again.Packed) != string(sent.Packed) {
		t.Errorf("it was sent as %v, and then as %v", sent, again)
	}
}

func TestClientsThatShareADirectoryLeaveEverythingToTheNext(t *testing.T) {
	shared := State{Dir: t.TempDir(), IfPossible: true}
	one := start(t, "ann", shared)
	one.add(text("pick"))
	if _, err := Open(t.Context(), creds("ann"), State{Dir: shared.Dir}); !errors.Is(err, fault.Busy) {
		t.Errorf("a client that will not share got %v", err)
	}
	other := start(t, "ann", shared)
	other.add(text("pack"))
	if b := other.Backlog(); b.Messages != 1 || !b.Kept {
		t.Errorf("the second client has %+v", b)
	}
	one.end()
	other.end()
	if n := start(t, "ann", shared).Backlog().Messages; n != 2 {
		t.Errorf("the next client has %d messages", n)
	}
}

func TestAnUnusableDirectoryIsAnErrorUnlessItIsOptional(t *testing.T) {
	notADir := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(notADir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), creds("ann"), State{Dir: notADir}); !errors.Is(err, fault.Invalid) {
		t.Errorf("got %v", err)
	}
	b := start(t, "ann", State{Dir: notADir, IfPossible: true}).Backlog()
	if b.Kept || b.Unkept == nil {
		t.Errorf("got %+v", b)
	}
}
