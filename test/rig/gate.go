package rig

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Gate is a link to one server that can swallow what passes in either direction, so that a test can choose
// how far an exchange gets before the link is cut.
type Gate struct {
	Address  string
	Up, Down Swallow

	mu    sync.Mutex
	conns []net.Conn
}

// Swallow is one direction of a Gate.
type Swallow struct {
	On    atomic.Bool
	Bytes atomic.Int64 // how many it has swallowed
}

// NewGate starts a gate that lets everything pass.
func NewGate(t testing.TB, target string) *Gate {
	listener, err := net.Listen("tcp", FreeAddress())
	if err != nil {
		t.Fatal(err)
	}
	g := &Gate{Address: listener.Addr().String()}
	var acceptor, carriers sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		acceptor.Wait()
		g.Reset()
		carriers.Wait()
	})
	acceptor.Go(func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = caller.Close()
				continue
			}
			g.mu.Lock()
			g.conns = append(g.conns, caller, server)
			g.mu.Unlock()
			carriers.Go(func() { g.Up.carry(caller, server) })
			carriers.Go(func() { g.Down.carry(server, caller) })
		}
	})
	return g
}

// Reset cuts every connection, and lets new ones pass.
func (g *Gate) Reset() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, conn := range g.conns {
		_ = conn.Close()
	}
	g.conns = nil
	for _, s := range []*Swallow{&g.Up, &g.Down} {
		s.On.Store(false)
		s.Bytes.Store(0)
	}
}

func (s *Swallow) carry(from, to net.Conn) {
	defer to.Close()
	for buf := make([]byte, 32<<10); ; {
		n, err := from.Read(buf)
		if s.On.Load() {
			s.Bytes.Add(int64(n))
		} else if _, unsent := to.Write(buf[:n]); unsent != nil {
			return
		}
		if err != nil {
			return
		}
	}
}
