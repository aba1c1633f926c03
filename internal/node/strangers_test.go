package node

import (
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
