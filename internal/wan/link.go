// Package wan stands between programs on one machine as a wide-area network would: it is slow, and can be cut.
package wan

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Link carries TCP connections from callers to some servers.
type Link struct {
	// Addresses lead to the targets, in the order that they were added.
	Addresses []string
	// Up and Down count the bytes that went to the servers and came back.
	Up, Down atomic.Int64

	delay     time.Duration
	tasks     sync.WaitGroup
	listeners []net.Listener
	mu        sync.Mutex
	cut       bool
	conns     map[net.Conn]bool
}

// New returns a link with a delay in each direction, which leads nowhere yet. Its owner must close it.
func New(delay time.Duration) *Link { return &Link{delay: delay, conns: map[net.Conn]bool{}} }

// Add listens at an address, and carries its callers to target. It returns the address that it bound.
// Only the link's owner may call it.
func (l *Link) Add(listen, target string) (string, error) {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return "", err
	}
	l.listeners, l.Addresses = append(l.listeners, listener), append(l.Addresses, listener.Addr().String())
	l.tasks.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			l.tasks.Go(func() { l.connect(caller, target) })
		}
	})
	return listener.Addr().String(), nil
}

// Close ends the link, and waits for all that it started.
func (l *Link) Close() {
	for _, listener := range l.listeners {
		_ = listener.Close()
	}
	l.Cut()
	l.tasks.Wait()
}

// Cut closes every connection, and refuses new ones until Mend.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = true
	for conn := range l.conns {
		_ = conn.Close()
	}
}

// Mend reverses Cut.
func (l *Link) Mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut = false
}

func (l *Link) connect(caller net.Conn, target string) {
	defer caller.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	l.mu.Lock()
	if l.cut {
		l.mu.Unlock()
		return
	}
	l.conns[caller], l.conns[server] = true, true
	l.mu.Unlock()

	var both sync.WaitGroup
	both.Go(func() { l.carry(caller, server, &l.Up) })
	both.Go(func() { l.carry(server, caller, &l.Down) })
	both.Wait()
	l.mu.Lock()
	delete(l.conns, caller)
	delete(l.conns, server)
	l.mu.Unlock()
}

// carry delays bytes without slowing them: many are on their way at once.
func (l *Link) carry(from, to net.Conn, count *atomic.Int64) {
	type packet struct {
		data []byte
		due  time.Time
	}
	flight := make(chan packet, 1024)
	l.tasks.Go(func() {
		defer close(flight)
		buf := make([]byte, 32<<10)
		for {
			n, err := from.Read(buf)
			flight <- packet{append([]byte{}, buf[:n]...), time.Now().Add(l.delay)}
			if err != nil {
				return
			}
		}
	})
	for p := range flight {
		time.Sleep(time.Until(p.due))
		count.Add(int64(len(p.data)))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close()
		}
	}
	_ = to.Close()
}
