package node

import (
	"container/list"
	"context"
	"net"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
)

const (
	maxStrangers = 8192
	// strangerGrace is how long a connection may take to prove who it is, however many others want its place.
	strangerGrace = 2 * time.Second
	// keptHandles are file handles that connections may not use up, since the database cannot do without.
	keptHandles = 1024
)

// lobby holds the connections that have yet to prove who they are. When it is full the oldest makes way,
// so that silent or slow strangers cannot keep everyone else out.
type lobby struct {
	limit int
	left  bell.Bell

	mu      sync.Mutex
	waiting list.List // of *stranger, oldest first
}

// connectionLimit returns how many connections a port takes, in a process that may have so many files open.
func connectionLimit(handles uint64) int {
	return int(min(maxConnections, handles-min(keptHandles, handles/2)))
}

// stranger is a connection that came through the lobby.
type stranger struct {
	net.Conn
	lobby *lobby
	place *list.Element
	came  time.Time
}

// admit waits for a place, and reports whether ctx is still live.
func (l *lobby) admit(ctx context.Context, conn net.Conn) (*stranger, bool) {
	for ctx.Err() == nil {
		left := l.left.Next()
		l.mu.Lock()
		if l.waiting.Len() < l.limit {
			s := &stranger{Conn: conn, lobby: l, came: time.Now()}
			s.place = l.waiting.PushBack(s)
			l.mu.Unlock()
			return s, true
		}
		oldest := l.waiting.Front().Value.(*stranger)
		l.mu.Unlock()
		grace, cancel := context.WithDeadline(ctx, oldest.came.Add(strangerGrace))
		madeRoom := bell.Wait(grace, left)
		if !madeRoom && oldest.leave() {
			_ = oldest.Conn.Close()
		}
		cancel()
	}
	return nil, false
}

// leave reports whether s was still in the lobby.
func (s *stranger) leave() bool {
	s.lobby.mu.Lock()
	defer s.lobby.mu.Unlock()
	if s.place == nil {
		return false
	}
	s.lobby.waiting.Remove(s.place)
	s.place = nil
	s.lobby.left.Ring()
	return true
}

// Known is how package wire says that the caller has proved who it is.
func (s *stranger) Known() { s.leave() }

func (s *stranger) NetConn() net.Conn { return s.Conn }

func (s *stranger) Close() error {
	s.leave()
	return s.Conn.Close()
}
