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
//
// It keeps bytes back for two reasons. After expect, it does so until the rest of the packet has come.
// Between hold and release it keeps everything, so that a write through TLS cannot block.
type gatherer struct {
	net.Conn

	mu      sync.Mutex
	awaited int     // bytes that are sure to come
	holding bool    // whether it is between hold and release
	held    *[]byte // what has been kept back; nil if nothing has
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
	complete := g.awaited == 0
	if g.held == nil && complete && !g.holding { // there is nothing to join it to
		return g.Conn.Write(b)
	}

	if g.held == nil {
		g.held = gathered.Get().(*[]byte)
	}
	*g.held = append(*g.held, b...)
	due := complete || len(*g.held) >= gatherBytes
	if g.holding || !due {
		return len(b), nil
	}

	_, err := g.Conn.Write(*g.held)
	g.forget(len(*g.held))
	if err != nil {
		return 0, err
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
	g.holding = false
	if g.held != nil {
		written := writeNow(g.Conn, *g.held)
		g.forget(written)
	}
	return g.held == nil
}

// forget drops the start of what is held. The caller holds g.mu.
func (g *gatherer) forget(bytes int) {
	rest := (*g.held)[bytes:]
	*g.held = append((*g.held)[:0], rest...)
	if len(*g.held) == 0 {
		gathered.Put(g.held)
		g.held = nil
	}
}
