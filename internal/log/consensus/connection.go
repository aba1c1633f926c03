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
	streamVersion = 1
	// Both ends of a stream speak at least every keepAlive, and give up after maxSilence.
	keepAlive  = 500 * time.Millisecond
	maxSilence = 5 * time.Second
	// maxStall is how long a peer that is alive may leave a write untaken.
	maxStall = time.Minute

	bufferBytes = 64 << 10
	maxGreeting = 4 << 10 // a hello, or any answer
	maxFrame    = 64 << 20
)

// lane is the purpose of a stream. Each has its own, so that small messages never wait behind large ones.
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

// stream frames one connection. One goroutine may read while another writes.
type stream struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	wg     sync.WaitGroup
	r      *bufio.Reader
	w      *bufio.Writer
	watch  stopwatch // at the end that dialled
}

// newStream owns conn, and closes it when ctx ends.
func newStream(ctx context.Context, conn net.Conn, readBuffer, writeBuffer int) *stream {
	s := &stream{r: bufio.NewReaderSize(watchedConn{conn}, readBuffer), w: bufio.NewWriterSize(watchedConn{conn}, writeBuffer)}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.wg.Go(func() {
		<-s.ctx.Done()
		// The deadline keeps a polite close from waiting for a dead peer.
		_ = conn.SetDeadline(time.Now())
		_ = conn.Close()
	})
	return s
}

// close ends the stream, and returns the first reason that it was given to end.
func (s *stream) close(reason error) error {
	s.cancel(reason)
	s.wg.Wait()
	return context.Cause(s.ctx)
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
func (s *stream) write(kind byte, parts ...[]byte) error {
	size := 0
	for _, p := range parts {
		size += len(p)
	}
	_, err := s.w.Write(binary.AppendUvarint(append(s.w.AvailableBuffer(), kind), uint64(size)))
	for _, p := range parts {
		_, err = s.w.Write(p) // the writer repeats its first error
	}
	return err
}

func (s *stream) writeMessage(kind byte, m proto.Message) error {
	data, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	return s.write(kind, data)
}

// say writes a frame at once.
func (s *stream) say(kind byte, parts ...[]byte) error {
	if err := s.write(kind, parts...); err != nil {
		return err
	}
	return s.w.Flush()
}

func (s *stream) read(limit uint64) (kind byte, data []byte, err error) {
	if kind, err = s.r.ReadByte(); err != nil {
		return 0, nil, err
	}
	size, err := binary.ReadUvarint(s.r)
	if err != nil {
		return 0, nil, err
	}
	if size > limit {
		return 0, nil, fault.Protocol.Errorf("a frame has %d bytes, and the limit is %d", size, limit)
	}
	data = make([]byte, size)
	_, err = io.ReadFull(s.r, data)
	return kind, data, err
}

// dial opens a stream that the peer has accepted. Its context ends, with the reason, when the peer ends it.
func (n *Node) dial(ctx context.Context, to Member, l lane) (*stream, error) {
	ctx, cancel := context.WithCancel(ctx)
	slow := time.AfterFunc(maxSilence, cancel)
	conn, err := n.cfg.Dial(ctx, to)
	slow.Stop()
	if err != nil {
		cancel()
		return nil, err
	}
	s := newStream(ctx, conn, maxGreeting, bufferBytes)
	s.wg.Go(func() {
		<-s.ctx.Done()
		cancel()
	})
	hello := &proto.RaftHello{Version: streamVersion, From: n.cfg.Self.record(), To: to.ID, Lane: uint32(l), Clock: n.cfg.Now().UnixNano()}
	s.watch.start(nil)
	if err := errors.Join(s.writeMessage(helloFrame, hello), s.w.Flush()); err != nil {
		return nil, s.close(err)
	}
	if err := n.readAnswer(s); err != nil {
		return nil, s.close(err)
	}
	s.wg.Go(func() {
		for s.ctx.Err() == nil {
			if err := n.readAnswer(s); err != nil {
				s.cancel(err)
			}
		}
	})
	return s, nil
}

// readAnswer returns nil if the stream goes on.
func (n *Node) readAnswer(s *stream) error {
	kind, data, err := s.read(maxGreeting)
	switch {
	case err != nil:
		return err
	case kind == aliveFrame:
		s.watch.stop(data)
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
