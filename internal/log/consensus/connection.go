package consensus

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

const (
	protocolVersion = 1
	// Both ends of a connection speak at least every keepAlive, and give up after maxSilence.
	keepAlive  = 500 * time.Millisecond
	maxSilence = 5 * time.Second
	// maxStall is how long a peer that is alive may leave a write untaken.
	maxStall = time.Minute

	bufferBytes = 64 << 10
	maxGreeting = 4 << 10 // a hello, or any answer
	maxFrame    = 64 << 20
)

// lane is the purpose of a connection. Each purpose has its own, so that small messages never wait behind large ones.
type lane uint32

const (
	controlLane  lane = iota // heartbeats, votes, acknowledgements and reads
	entryLane                // entries from a leader, and urgent submissions to one
	bulkLane                 // other submissions
	snapshotLane             // opened for one snapshot; the lanes above stay open
	lanes
)

var laneOf = [classes]lane{Urgent: entryLane, Bulk: bulkLane, membership: bulkLane}

// A frame is a kind, a uvarint length, and that many bytes. Kinds are only ever added to.
const (
	// From the hub that dialled.
	helloFrame    = 1  // proto.RaftHello
	clockFrame    = 2  // Unix nanoseconds
	raftFrame     = 3  // raftpb.Message
	batchFrame    = 4  // term, batch
	pairFrame     = 5  // key as a field, value
	snapshotFrame = 6  // ends a snapshot: the leader's term, the checksum of the pairs
	roomFrame     = 11 // 0 if the hub has plenty of disk space, and otherwise 1 more than its allowance
	// From the hub that answered.
	aliveFrame   = 7 // empty, or the echo of a clock frame on the control lane
	refusedFrame = 8 // the reason
	removedFrame = 9
	takenFrame   = 10 // the snapshot is installed, or was not needed
)

var errTaken = errors.New("the snapshot was taken")

// connection carries the frames of one lane between two hubs. One goroutine may read while another writes.
type connection struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	wg     sync.WaitGroup
	r      *bufio.Reader
	w      *bufio.Writer
	watch  stopwatch // at the end that dialled
}

// newConnection owns conn, and closes it when ctx ends.
func newConnection(ctx context.Context, conn net.Conn, readBuffer, writeBuffer int) *connection {
	c := &connection{
		r: bufio.NewReaderSize(watchedConn{conn}, readBuffer),
		w: bufio.NewWriterSize(watchedConn{conn}, writeBuffer),
	}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.wg.Go(func() {
		<-c.ctx.Done()
		// The deadline keeps a polite close from waiting for a dead peer.
		_ = conn.SetDeadline(time.Now())
		_ = conn.Close()
	})
	return c
}

// close ends the connection, and returns the first reason that it was given to end.
func (c *connection) close(reason error) error {
	c.cancel(reason)
	c.wg.Wait()
	return context.Cause(c.ctx)
}

// watchedConn fails when the peer goes quiet, which TCP alone would take minutes to notice.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(maxSilence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(maxStall)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// write buffers a frame made of parts.
func (c *connection) write(kind byte, parts ...[]byte) error {
	size := 0
	for _, p := range parts {
		size += len(p)
	}
	header := append(c.w.AvailableBuffer(), kind)
	header = binary.AppendUvarint(header, uint64(size))
	_, err := c.w.Write(header)
	for _, p := range parts {
		_, err = c.w.Write(p) // the writer repeats its first error
	}
	return err
}

func (c *connection) writeMessage(kind byte, m proto.Message) error {
	data, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	return c.write(kind, data)
}

// say writes a frame at once.
func (c *connection) say(kind byte, parts ...[]byte) error {
	if err := c.write(kind, parts...); err != nil {
		return err
	}
	return c.w.Flush()
}

func (c *connection) read(limit uint64) (kind byte, data []byte, err error) {
	if kind, err = c.r.ReadByte(); err != nil {
		return 0, nil, err
	}
	size, err := binary.ReadUvarint(c.r)
	if err != nil {
		return 0, nil, err
	}
	if size > limit {
		return 0, nil, fault.Protocol.Errorf("a frame has %d bytes, and the limit is %d", size, limit)
	}
	data = make([]byte, size)
	_, err = io.ReadFull(c.r, data)
	return kind, data, err
}

// dial opens a connection that the peer has accepted. Its context ends, with the reason, when the peer ends it.
func (n *Node) dial(ctx context.Context, to Member, l lane) (*connection, error) {
	ctx, cancel := context.WithCancel(ctx)
	slow := time.AfterFunc(maxSilence, cancel)
	conn, err := n.cfg.Dial(ctx, to)
	slow.Stop()
	if err != nil {
		cancel()
		return nil, err
	}
	c := newConnection(ctx, conn, maxGreeting, bufferBytes)
	c.wg.Go(func() {
		<-c.ctx.Done()
		cancel()
	})
	hello := &proto.RaftHello{Version: protocolVersion, From: n.cfg.Self.record(), To: to.ID, Lane: uint32(l), Clock: n.cfg.Now().UnixNano()}
	c.watch.start(nil)
	if err := errors.Join(c.writeMessage(helloFrame, hello), c.w.Flush()); err != nil {
		return nil, c.close(err)
	}
	if err := n.readAnswer(c); err != nil {
		return nil, c.close(err)
	}
	c.wg.Go(func() {
		for c.ctx.Err() == nil {
			if err := n.readAnswer(c); err != nil {
				c.cancel(err)
			}
		}
	})
	return c, nil
}

// readAnswer returns nil if the connection goes on.
func (n *Node) readAnswer(c *connection) error {
	kind, data, err := c.read(maxGreeting)
	switch {
	case err != nil:
		return err
	case kind == aliveFrame:
		c.watch.stop(data)
		return nil
	case kind == takenFrame:
		return errTaken
	case kind == removedFrame:
		n.stop(errRemoved)
		return errRemoved
	case kind == refusedFrame:
		return fmt.Errorf("the hub refused the stream: %q", data)
	}
	return fault.Protocol.Errorf("an answer has the unknown kind %d", kind)
}
