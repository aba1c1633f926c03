package wire

import (
	"net"
	"sync"
)

// gatherBytes is as much as a gatherer holds back.
const gatherBytes = 64 << 10

var gathered = sync.Pool{New: func() any { return new([]byte) }}

// gatherer lies under TLS, and joins the records of a packet in one write.
// Without it, the end that dialled would make a system call for each 4 KiB that WebSocket has masked.
type gatherer struct {
	net.Conn

	mu      sync.Mutex
	awaited int // bytes that are sure to come
	holding bool
	held    *[]byte // nil if there are none
}

// Tune prepares a TCP connection for links. A wrapper around the result must return it from a method NetConn.
func Tune(conn net.Conn) net.Conn { return &gatherer{Conn: quicken(conn)} }

// gathererOf returns the gatherer under conn, or nil.
func gathererOf(conn net.Conn) *gatherer {
	if wrapper, ok := conn.(interface{ NetConn() net.Conn }); ok {
		return gathererOf(wrapper.NetConn())
	}
	g, _ := conn.(*gatherer)
	return g
}

// expect says that at least so many bytes are about to be written. The write that completes them sends them all.
func (g *gatherer) expect(bytes int) {
	if g != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.awaited = bytes
	}
}

func (g *gatherer) Write(b []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.awaited = max(0, g.awaited-len(b))
	if g.held == nil {
		if g.awaited == 0 && !g.holding {
			return g.Conn.Write(b)
		}
		g.held = gathered.Get().(*[]byte)
	}
	if *g.held = append(*g.held, b...); !g.holding && (g.awaited == 0 || len(*g.held) >= gatherBytes) {
		defer g.forget(len(*g.held))
		if _, err := g.Conn.Write(*g.held); err != nil {
			return 0, err
		}
	}
	return len(b), nil
}

// hold keeps every write from waiting, until release. It reports false if one is under way or unfinished.
func (g *gatherer) hold() bool {
	if g == nil || !g.mu.TryLock() {
		return false
	}
	defer g.mu.Unlock()
	g.holding = g.held == nil
	return g.holding
}

// release reports whether the socket took all that was held, without waiting. The rest goes with the next write.
func (g *gatherer) release() (all bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.holding = false; g.held != nil {
		g.forget(writeNow(g.Conn, *g.held))
	}
	return g.held == nil
}

// forget drops the start of what is held. The mutex is held.
func (g *gatherer) forget(bytes int) {
	if *g.held = append((*g.held)[:0], (*g.held)[bytes:]...); len(*g.held) == 0 {
		gathered.Put(g.held)
		g.held = nil
	}
}
