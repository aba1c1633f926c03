package mqtt

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/baton/baton/internal/base/proto"
)

const (
	// readBuffer is small, since every idle connection has one.
	readBuffer = 512
	// writePatience is how long a client may take none of what it is sent. lastWords is the same once its connection is ending.
	writePatience = time.Minute
	lastWords     = time.Second
)

// conn is one client's connection.
type conn struct {
	broker *broker
	socket net.Conn
	from   *bufio.Reader
	// ctx ends with the connection, and its cause says why. Done is closed once its end has been saved.
	ctx  context.Context
	end  context.CancelCauseFunc
	done chan struct{}

	// These are set while it connects.
	dialect
	name      clientID
	number    uint64 // names it in the log
	link      *link
	session   uint64
	lease     atomic.Uint64 // 0 until the session is open
	keepAlive time.Duration
	// lasting says that the session is to outlast it. Durable says that its state is kept in the log.
	lasting, durable bool

	sharing atomic.Bool // it has had a shared subscription

	writing sync.Mutex
	broken  bool // a write has failed

	// The link's mutex guards these.
	feed    *feed
	offered []*message

	// mu guards all that follows, but for what is marked as one goroutine's own.
	mu     sync.Mutex
	tasks  sync.WaitGroup
	closed bool // no task may start
	backlog
	inbound
	outbound
	saver
}

func newConn(b *broker, socket net.Conn) *conn {
	c := &conn{broker: b, socket: socket, from: bufio.NewReaderSize(socket, readBuffer), done: make(chan struct{}), number: randomNumber()}
	c.dialect = dialect{version: version311, maxPacket: math.MaxInt32}
	c.ctx, c.end = context.WithCancelCause(b.door.ctx)
	return c
}

// serve returns once the connection has ended, and the log knows of that.
func (c *conn) serve(by entrance) {
	defer close(c.done)
	defer c.end(errGone)
	context.AfterFunc(c.ctx, func() { // it is never stopped, since ctx always ends
		_ = c.socket.SetWriteDeadline(time.Now().Add(lastWords)) // these fail only on a socket that is closed
		_ = c.socket.SetReadDeadline(time.Now())
	})
	var connect *packets.Connect
	err := aside(func() (err error) {
		connect, err = c.admit(by)
		return err
	})
	if err != nil {
		c.turnAway(err)
		return
	}
	defer c.broker.release(c.link)
	stop := context.AfterFunc(c.link.Context(), func() { c.end(context.Cause(c.link.Context())) })
	defer stop()

	parting := &proto.MQTTParting{Connection: c.number}
	if err := aside(func() error { return c.connect(connect) }); err != nil {
		c.turnAway(err)
		parting.Orderly = true // a client that never had a connection has no will
		c.broker.leave(c, parting)
		return
	}
	c.end(c.readPackets(parting))
	c.sayGoodbye(context.Cause(c.ctx))
	if farewell := c.dropBacklog(); farewell != nil { // it counts even if the reader never came to it
		_ = c.takeLeave(farewell, parting) // the connection has ended already
	}
	c.broker.leave(c, c.saveEnd(parting))
}

// aside waits while another goroutine does some work that comes seldom, and needs a deep stack.
// The reader would keep such a stack for as long as its connection lasts, and that is much of what an idle one costs.
func aside(work func() error) error {
	result := make(chan error)
	go func() { result <- work() }()
	return <-result
}

// receive reads the next packet, if the client sends all of it within patience. With 0 it waits for ever.
func (c *conn) receive(limit int, patience time.Duration) (header byte, body []byte, err error) {
	if patience > 0 {
		_ = c.socket.SetReadDeadline(time.Now().Add(patience)) // on failure, so does the read
	}
	if c.ctx.Err() == nil { // after the deadline is set, or that could undo the one which ends the connection
		header, body, err = readPacket(c.from, limit)
	}
	_, refused := errors.AsType[refusal](err)
	switch {
	case c.ctx.Err() != nil:
		return 0, nil, context.Cause(c.ctx)
	case err == nil || refused:
		return header, body, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return 0, nil, keepAliveTimeout.errorf("the client was silent for %v", patience)
	}
	return 0, nil, errGone
}

// readPackets handles the client's packets until the connection ends, and says why it did.
func (c *conn) readPackets(parting *proto.MQTTParting) error {
	_ = c.socket.SetReadDeadline(time.Time{}) // on failure, so does the read
	deputy := time.AfterFunc(math.MaxInt64, c.startDeputy)
	deputy.Stop()
	for {
		p, err := c.nextPacket()
		if err != nil {
			return err
		}
		if c.behind {
			err = c.handle(p, parting)
		} else {
			deputy.Reset(deputyDelay)
			err = c.handle(p, parting)
			c.behind = !deputy.Stop()
		}
		if err != nil && !errors.Is(err, errGone) { // after a failed write there may still be a DISCONNECT to read
			return err
		}
	}
}

func (c *conn) handle(p packets.Packet, parting *proto.MQTTParting) error {
	switch p := p.(type) {
	case *packets.Publish:
		return c.publish(p)
	case *packets.Pubrel:
		return c.answer(answer{kind: packets.PUBCOMP, packet: p.PacketID})
	case *packets.Puback:
		c.complete(p.PacketID, 1)
	case *packets.Pubrec:
		return c.received(p.PacketID, reason(p.ReasonCode))
	case *packets.Pubcomp:
		c.complete(p.PacketID, 2)
	case *packets.Subscribe:
		return aside(func() error { return c.subscribe(p) })
	case *packets.Unsubscribe:
		return c.unsubscribe(p)
	case *packets.Pingreq:
		return c.pong()
	case *packets.Disconnect:
		return c.takeLeave(p, parting)
	default:
		return protocolError.errorf("a connection takes only one CONNECT")
	}
	return nil
}

func (c *conn) pong() error { return c.write([]byte{packets.PINGRESP << 4, 0}) }

// takeLeave notes a DISCONNECT in the connection's parting, and returns why the connection ends.
func (c *conn) takeLeave(p *packets.Disconnect, parting *proto.MQTTParting) error {
	expiry := p.Properties.SessionExpiryInterval
	if expiry != nil && *expiry > 0 && !c.lasting {
		return protocolError.errorf("a session that was to end with its connection cannot be given an expiry")
	}
	parting.Expiry = expiry
	parting.Orderly = reason(p.ReasonCode) == success
	return errLeft
}

// write sends whole packets. If it fails, the connection soon ends.
func (c *conn) write(data []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.broken {
		return errGone
	}
	_ = c.socket.SetWriteDeadline(time.Now().Add(writePatience)) // on failure, so does the write
	if c.ctx.Err() != nil {
		_ = c.socket.SetWriteDeadline(time.Now().Add(lastWords))
	}
	if _, err := c.socket.Write(data); err != nil {
		c.broken = true
		time.AfterFunc(lastWords, func() { c.end(errGone) })
		return errGone
	}
	return nil
}

// start runs a task, unless the connection is closing. An error from it ends the connection. The mutex is held.
func (c *conn) start(task func() error) {
	if c.closed {
		return
	}
	c.tasks.Go(func() {
		if err := task(); err != nil && !errors.Is(err, errGone) {
			c.end(err)
		}
	})
}

// sayGoodbye waits for the connection's tasks, and has it closed.
func (c *conn) sayGoodbye(cause error) {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.tasks.Wait()
	if errors.Is(cause, errGone) || errors.Is(cause, errLeft) {
		_ = c.socket.Close() // nothing is left to say
		return
	}
	c.broker.door.tasks.Go(func() { c.hangUp(cause) })
	if reasonOf(cause) != shuttingDown {
		c.broker.door.complain("closed an MQTT connection", "identity", c.name.identity, "client", c.name.client, "cause", cause)
	}
}

// hangUp closes the connection from this end. Closing it while the client still writes would reset it, and the client
// might never read why.
func (c *conn) hangUp(cause error) {
	defer c.socket.Close()
	if c.version == version5 && c.write(c.disconnect(cause)) == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(lastWords)) // on failure, so does the read
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// output gathers packets for one write.
type output struct {
	conn *conn
	data []byte
	// unsaved says that the session must be saved before they leave, and released is what that must say.
	unsaved  bool
	released []uint32
}

// outputBytes is how much an output gathers while there is more to come.
const outputBytes = 32 << 10

func (o *output) flush() error {
	if o.unsaved && o.conn.kept() {
		if err := o.conn.save(o.conn.ctx, &proto.MQTTRequest_Save{Released: o.released}); err != nil {
			return err
		}
	}
	o.unsaved = false
	o.released = nil
	if len(o.data) == 0 {
		return nil
	}
	defer func() { o.data = o.data[:0] }()
	return o.conn.write(o.data)
}
