package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func carrying(data []byte) *proto.Frame {
	return (&proto.IdentityFrame{Body: &proto.IdentityFrame_Certificate{Certificate: data}}).Frame()
}

func TestFramesOfAnySizeArriveInOrder(t *testing.T) {
	a, b := Pipe()
	defer b.Close()
	random := rand.New(rand.NewPCG(3, 4))
	var sent [][]byte
	for i := range 500 {
		sent = append(sent, bytes.Repeat([]byte{byte(i)}, 1+random.IntN(1<<random.IntN(21))))
	}
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() {
		for _, data := range sent {
			if err := a.SendWait(t.Context(), carrying(data)); err != nil {
				t.Error(err)
			}
		}
	})
	defer a.Close()
	for i, want := range sent {
		if f, err := b.Receive(); err != nil || !bytes.Equal(f.GetIdentity().GetCertificate(), want) {
			t.Fatalf("frame %d differs (%v)", i, err)
		}
	}
}

func TestCallsGetTheirOwnAnswersAndErrors(t *testing.T) {
	a, b := Pipe()
	var all sync.WaitGroup
	all.Go(func() { _ = a.Serve(func(*proto.Frame) {}) })
	all.Go(func() {
		peer := NewPeer(b, 100)
		defer peer.Close()
		_ = peer.Serve(func(f *proto.Frame) {
			peer.Answer(f, func(context.Context) (*proto.Frame, error) {
				if len(f.GetIdentity().GetCertificate()) == 0 {
					return nil, fault.Busy.Errorf("bad \xff text")
				}
				return f, nil
			})
		})
	})
	var callers sync.WaitGroup
	for i := range 50 {
		callers.Go(func() {
			if reply, err := a.Call(t.Context(), carrying([]byte{byte(i)})); err != nil || reply.GetIdentity().GetCertificate()[0] != byte(i) {
				t.Errorf("call %d got %v, %v", i, reply, err)
			}
		})
	}
	callers.Wait()
	if _, err := a.Call(t.Context(), carrying(nil)); !errors.Is(err, fault.Busy) {
		t.Errorf("got %v", err)
	}
	if _, err := a.Call(t.Context(), carrying(make([]byte, MaxFrame))); !errors.Is(err, fault.TooLarge) || a.Err() != nil {
		t.Errorf("a call that is too large gave %v, and left the link with %v", err, a.Err())
	}
	b.Fail(fault.Denied.Errorf("no"))
	all.Wait()
	if a.Close(); !errors.Is(a.Err(), fault.Denied) {
		t.Errorf("the link ended with %v", a.Err())
	}
}

func TestAPeerThatStopsReadingIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := Pipe()
		defer b.Close()
		defer a.Close()
		for range 3 * maxBacklog >> 20 {
			a.Send(carrying(make([]byte, 1<<20)))
		}
		if !errors.Is(a.Err(), fault.Unavailable) {
			t.Errorf("the link has %v", a.Err())
		}
	})
}

// muted is a transport that takes every packet and delivers none.
type muted struct{ closed chan struct{} }

func (m muted) write([]byte) error { return nil }
func (m muted) close()             { close(m.closed) }
func (m muted) read([]byte, int, func(int) error) ([]byte, error) {
	<-m.closed
	return nil, io.EOF
}

func TestASilentLinkEndsAndAQuietOneDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := newConn(muted{make(chan struct{})}, time.Second)
		if _, err := silent.Receive(); !strings.Contains(err.Error(), "silent") {
			t.Errorf("the silent link ended with %v", err)
		}
		silent.Close()

		ab, ba, closed := make(chan []byte), make(chan []byte), make(chan struct{})
		end := sync.OnceFunc(func() { close(closed) })
		for _, c := range []*Conn{newConn(&pipe{ba, ab, closed, end}, time.Second), newConn(&pipe{ab, ba, closed, end}, time.Second)} {
			go func() { _ = c.Serve(func(*proto.Frame) {}) }()
			defer c.Close()
			if time.Sleep(2 * time.Second); c.Err() != nil {
				t.Fatal(c.Err())
			}
		}
		select {
		case <-closed:
			t.Error("the quiet link ended")
		case <-time.After(time.Hour):
		}
	})
}

func TestAQuietLinkKeepsNoWriterAndStillCarriesFrames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ab, closed := make(chan []byte, 100), make(chan struct{})
		c := newConn(&pipe{nil, ab, closed, func() {}}, time.Second)
		for range 2 {
			c.Send(carrying([]byte("hello")))
			time.Sleep(2*time.Second + time.Millisecond)
			c.mu.Lock()
			writing := c.writing
			c.mu.Unlock()
			if writing || len(ab) != 2 || !bytes.Contains(<-ab, []byte("hello")) || len(<-ab) != 1 {
				t.Fatalf("after a frame and a pulse, %d packets are left, and writing is %v", len(ab), writing)
			}
		}
		c.Fail(fault.Closed.Errorf("goodbye"))
		if c.Close(); len(ab) != 1 || !bytes.Contains(<-ab, []byte("goodbye")) {
			t.Error("the last words were not sent")
		}
	})
}

func TestAddresses(t *testing.T) {
	got, err := ParseAddresses("depot, 10.0.0.1:80,", "::1,[::1]:9,:0")
	if want := "depot:7400 10.0.0.1:80 [::1]:7400 [::1]:9 :0"; err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %v, %v", got, err)
	}
	for _, bad := range []string{"depot:http", "depot:70000", "https://depot:7400", "a b:1", "depot:"} {
		if _, err := ParseAddress(bad); !errors.Is(err, fault.Invalid) {
			t.Errorf("%q: %v", bad, err)
		}
	}
}
