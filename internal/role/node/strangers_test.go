package node

import (
	"context"
	"errors"
	"math"
	"net"
	"testing"
	"time"
)

func TestTheOldestStrangerMakesWay(t *testing.T) {
	l := &lobby{limit: 2}
	arrive := func() (*stranger, func() bool) {
		near, far := net.Pipe()
		t.Cleanup(func() { _ = far.Close() })
		s, _ := l.admit(t.Context(), near)
		s.came = s.came.Add(-strangerGrace)
		return s, func() bool { return near.SetDeadline(time.Time{}) != nil }
	}
	known, knownClosed := arrive()
	known.Known()
	_, oldestClosed := arrive()
	_, nextClosed := arrive()
	arrive()
	if knownClosed() || !oldestClosed() || nextClosed() || l.waiting.Len() != 2 {
		t.Errorf("closed: the known %v, the oldest %v, the next %v; %d wait", knownClosed(), oldestClosed(), nextClosed(), l.waiting.Len())
	}
}

func TestConnectionsLeaveHandlesForTheDatabase(t *testing.T) {
	for handles, want := range map[uint64]int{256: 128, 4096: 3072, math.MaxUint64: maxConnections} {
		if got := connectionLimit(handles); got != want {
			t.Errorf("%d handles allow %d connections, want %d", handles, got, want)
		}
	}
}

func TestAPortTakesNoMoreThanItsLimit(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for range 2 {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
	}
	open := make(chan struct{}, 1)
	s := &sorter{Listener: listener, ctx: t.Context()}
	first, err := s.acceptWithin(open)
	if err != nil {
		t.Fatal(err)
	}
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := (&sorter{Listener: listener, ctx: ended}).acceptWithin(open); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a full port gave %v", err)
	}
	_, _ = first.Close(), first.Close()
	second, err := s.acceptWithin(open)
	if err != nil || len(open) != 1 {
		t.Fatalf("after a close, got %v with %d open", err, len(open))
	}
	_ = second.Close()
}
