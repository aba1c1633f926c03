package main

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/test/sim/logs/sched"
)

// retransmission is the longest wait before a packet that was held up is tried again.
const retransmission = 200 * time.Millisecond

var errReset = errors.New("connection reset")

// network is like TCP: a connection delivers a prefix of what was written, in order. A cut holds packets up until it
// ends, by when their connection may have been given up.
type network struct {
	cuts  map[[2]*node]time.Duration // until when, from one node to another
	conns []*conn
}

func (n *network) cut(from, to *node, until time.Duration) {
	if n.cuts == nil {
		n.cuts = map[[2]*node]time.Duration{}
	}
	way := [2]*node{from, to}
	n.cuts[way] = max(n.cuts[way], until)
}

// open returns the ends that have not been closed.
func (n *network) open() []*conn {
	n.conns = slices.DeleteFunc(n.conns, func(c *conn) bool { return c.closed })
	return n.conns
}

// conn is one end of a connection. Its writes never block.
type conn struct {
	net.Conn // nil; for the methods that consensus does not call

	node    *node
	process *sched.Process // nil until the connection is accepted
	peer    *conn

	flight    []packet // from this end
	slowUntil time.Duration

	received bytes.Buffer
	accepted bool
	ended    error // what a read gets once all is read
	closed   bool
	deaf     bool // nothing reaches it any more

	deadline time.Duration // of reads
	alarmSet bool
	late     bool // the deadline has passed
}

type packet struct {
	due    time.Duration
	arrive func()
}

// dial is a node's consensus.Config.Dial.
func (w *world) dial(ctx context.Context, from *node, to consensus.Member) (net.Conn, error) {
	near := &conn{node: from, process: from.process}
	far := &conn{node: w.nodes[to.ID-1], peer: near}
	near.peer = far
	w.network.conns = append(w.network.conns, near)
	near.send(func() { far.accept(to.Address) })
	done := ctx.Done()
	sched.Wait(near, func() bool { return near.accepted || near.ended != nil || sched.Closed(done) })
	if !near.accepted {
		_ = near.Close()
		return nil, errors.Join(near.ended, ctx.Err())
	}
	return near, nil
}

func (c *conn) accept(address string) {
	n := c.node
	if n.running == nil || n.Address != address {
		c.closed = true
		c.refuse()
		return
	}
	c.process = n.process
	n.w.network.conns = append(n.w.network.conns, c)
	c.send(func() { c.peer.accepted = true })
	r := n.running
	c.process.Go(func() { r.Serve(c, c.peer.node.Name) })
}

// send has a packet arrive at the other end.
func (c *conn) send(arrive func()) {
	w := c.node.w
	latency := w.climate.latency/2 + w.upTo(w.climate.latency/2)
	c.flight = append(c.flight, packet{due: sched.Elapsed() + latency, arrive: arrive})
	if len(c.flight) == 1 {
		sched.Later(latency, c.deliver)
	}
}

// deliver hands over the oldest packet on its way from this end, or tries again later.
func (c *conn) deliver() {
	w := c.node.w
	now := sched.Elapsed()
	if c.closed && c.peer.node.off {
		c.flight = nil // the kernel gives up
		return
	}
	if c.heldUp() {
		sched.Later(w.upTo(retransmission), c.deliver)
		return
	}
	oldest := c.flight[0]
	c.flight = c.flight[1:]
	if len(c.flight) > 0 {
		sched.Later(c.flight[0].due-now, c.deliver)
	}
	if !c.peer.deaf {
		oldest.arrive()
		c.peer.wake()
	}
}

func (c *conn) heldUp() bool {
	now := sched.Elapsed()
	return c.peer.node.off || now < c.slowUntil || now < c.node.w.network.cuts[[2]*node{c.node, c.peer.node}]
}

// loseFlight is for a power cut, after which nothing sends again what has been held up.
func (c *conn) loseFlight() {
	if !c.heldUp() {
		return
	}
	c.slowUntil = 0
	for i := range c.flight {
		c.flight[i].arrive = func() {}
	}
}

// wake lets whoever waits on this end see what an event has changed.
func (c *conn) wake() {
	if !c.closed && c.process != nil {
		sched.Touch(c)
		c.process.Wake()
	}
}

// refuse answers a packet that nobody wants.
func (c *conn) refuse() { c.send(func() { c.peer.end(errReset) }) }

func (c *conn) end(cause error) {
	if c.ended == nil {
		c.ended = cause
	}
}

// sever breaks this end at once, and loses some of what it has yet to read. The other end finds out when it next writes.
func (c *conn) sever() {
	c.received.Truncate(c.node.w.IntN(c.received.Len() + 1))
	c.end(errReset)
	c.wake()
}

func (c *conn) Write(data []byte) (int, error) {
	sched.Preempt()
	if c.closed || errors.Is(c.ended, errReset) {
		return 0, errReset
	}
	sched.Note(uint64(crc32.ChecksumIEEE(data)))
	data = bytes.Clone(data)
	c.send(func() {
		if c.peer.closed || c.peer.ended != nil {
			c.peer.refuse()
		} else {
			c.peer.received.Write(data)
		}
	})
	return len(data), nil
}

func (c *conn) Read(buffer []byte) (int, error) {
	sched.Wait(c, c.readable)
	switch {
	case c.closed:
		return 0, net.ErrClosed
	case c.late:
		return 0, os.ErrDeadlineExceeded
	case c.received.Len() > 0:
		return c.received.Read(buffer)
	}
	return 0, c.ended
}

func (c *conn) readable() bool {
	return c.received.Len() > 0 || c.ended != nil || c.closed || c.late
}

func (c *conn) Close() error {
	if !c.closed {
		c.closed = true
		sched.Touch(c)
		c.send(func() { c.peer.end(io.EOF) })
	}
	return nil
}

func (c *conn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *conn) SetWriteDeadline(time.Time) error { return nil }

func (c *conn) SetReadDeadline(t time.Time) error {
	c.deadline = sched.Elapsed() + sched.Until(t)
	c.late = false
	c.setAlarm()
	return nil
}

// setAlarm has the reader woken at the deadline. That moves on at each read, so one alarm at a time follows it.
func (c *conn) setAlarm() {
	if c.alarmSet || c.closed {
		return
	}
	c.alarmSet = true
	sched.Later(c.deadline-sched.Elapsed(), func() {
		c.alarmSet = false
		c.late = sched.Elapsed() >= c.deadline
		if c.late {
			c.wake()
		} else {
			c.setAlarm()
		}
	})
}
