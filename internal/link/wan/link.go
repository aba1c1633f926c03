// Package wan stands between programs on one machine as a wide-area network would: it is slow, and can be cut.
// It is for the demo, the tests and the benchmarks. It passes TCP bytes on, and never looks at them.
package wan

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
)

// Link carries TCP connections from callers to some servers.
type Link struct {
	// Addresses lead to the targets, in the order that they were added.
	Addresses []string
	// Up and Down count the bytes that went to the servers and came back.
	Up, Down atomic.Int64
	// Ways, if it is set before Add, gives the two directions between a caller and a target, for faults that spare the others.
	Ways func(caller net.Addr, target string) (up, down *Way)

	// Rate, if it is set before Add, is the bytes a second that each direction carries. All connections share one queue.
	Rate int

	delay     time.Duration
	queues    [2]queue // up, and down
	tasks     sync.WaitGroup
	listeners []net.Listener
	whole     Way // every connection takes it, so that one cut ends them all
	mu        sync.Mutex
	mend      func() // set while the link is cut
}

// New returns a link with a delay in each direction, which leads nowhere yet. Its owner must close it.
func New(delay time.Duration) *Link { return &Link{delay: delay} }

// Add listens at an address, and carries its callers to target. It returns the address that it bound.
// Only the link's owner may call it.
func (l *Link) Add(listen, target string) (string, error) {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return "", err
	}
	l.listeners = append(l.listeners, listener)
	l.Addresses = append(l.Addresses, listener.Addr().String())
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
	if l.mend == nil {
		l.mend = l.whole.Cut()
	}
}

// Mend reverses Cut.
func (l *Link) Mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.mend != nil {
		l.mend()
		l.mend = nil
	}
}

// Stall holds everything back, new connections too, until end is called. So the link is silent, and nobody is told.
func (l *Link) Stall() (end func()) { return l.whole.Stall() }

// queue is one direction of a link that has a rate.
type queue struct {
	mu   sync.Mutex
	free time.Time // when all that it has taken will have left
}

// leaves takes some bytes, and returns when they will have left.
func (q *queue) leaves(bytes, rate int) time.Time {
	now := time.Now()
	if rate == 0 {
		return now
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.free.Before(now) {
		q.free = now
	}
	q.free = q.free.Add(time.Duration(bytes) * time.Second / time.Duration(rate))
	return q.free
}

// connect carries one connection in both directions, until both have ended or one of its ways is cut.
func (l *Link) connect(caller net.Conn, target string) {
	defer caller.Close()
	up, down := new(Way), new(Way)
	if l.Ways != nil {
		up, down = l.Ways(caller.RemoteAddr(), target)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for _, way := range []*Way{&l.whole, up, down} {
		leave, open := way.enter(caller, cancel)
		if !open {
			return
		}
		defer leave()
	}
	up.await(ctx) // not even a refusal crosses a stall
	l.whole.await(ctx)
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()

	var both sync.WaitGroup
	both.Go(func() { l.carry(ctx, caller, server, up, caller, &l.Up, &l.queues[0]) })
	both.Go(func() { l.carry(ctx, server, caller, down, caller, &l.Down, &l.queues[1]) })
	both.Wait()
}

// carry delays bytes, of which many are on their way at once. The way knows the connection by its caller.
func (l *Link) carry(ctx context.Context, from, to net.Conn, way *Way, caller net.Conn, count *atomic.Int64, q *queue) {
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
			delay := l.delay + time.Duration(way.delay.Load())
			// The last packet may be empty. It makes the close take as long as the bytes.
			flight <- packet{data: bytes.Clone(buf[:n]), due: q.leaves(n, l.Rate).Add(delay)}
			if err != nil {
				return
			}
		}
	})
	for p := range flight {
		if wait := time.Until(p.due); wait > 0 {
			bell.Sleep(ctx, wait)
		}
		way.await(ctx)
		l.whole.await(ctx)
		if ctx.Err() != nil || way.silent(caller) {
			continue // it is lost, but the reader must not be left waiting for room
		}
		count.Add(int64(len(p.data)))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close()
		}
	}
	if !way.silent(caller) {
		_ = to.Close()
	}
}
