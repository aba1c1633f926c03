package mqtt

// This file is the way of a message from a client: into its link's outbox, and back as an answer once it is ordered.

import (
	"context"
	"errors"

	"github.com/eclipse/paho.golang/packets"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/internal/session/outbox"
)

const (
	// maxReceiving is the door's receive maximum. With that many answers to give, or with maxWaitingBytes of messages
	// that await theirs, the reader also waits.
	maxReceiving    = 256
	maxWaitingBytes = 1 << 20
	// maxAliases is how many topic aliases each end may use.
	maxAliases = 64
)

// inbound is a connection's state for what its client publishes.
type inbound struct {
	answers   []answer // in the order of the client's packets
	answering bool     // a task is giving them
	// These count the answers that have yet to be given, and their messages. Answered rings when they fall.
	waiting, waitingBytes int
	answered              bell.Bell
	// unacknowledged counts the QoS 1 messages among them. Unreleased has the QoS 2 ones, until their PUBCOMP.
	unacknowledged int
	unreleased     map[uint16]struct{}

	// clientAliases belongs to whichever goroutine reads the socket, and lastPublished to the reader.
	clientAliases map[uint16]string
	lastPublished *outbox.Pending
}

// answer is a packet for the client, which may first have to wait for a message to be ordered.
type answer struct {
	kind    byte // 0 for none, as at QoS 0
	packet  uint16
	pending *outbox.Pending
	bytes   int
	refused error
}

func (c *conn) publish(p *packets.Publish) error {
	label, err := c.labelOf(p)
	if err != nil {
		return err
	}
	repeat, err := c.countPacket(p)
	if err != nil {
		return err
	}
	a := answer{kind: [...]byte{0, packets.PUBACK, packets.PUBREC}[p.QoS], packet: p.PacketID}
	if !repeat {
		m := clientside.Message{Data: p.Payload, Label: label}
		a.bytes = m.Size()
		if a.pending, err = c.link.Outbox().Add(c.ctx, c.broker.ref, m); err != nil {
			return err
		}
		c.lastPublished = a.pending
	}
	return c.answer(a)
}

// labelOf checks a PUBLISH whose topic has been filled in, and returns its label.
func (c *conn) labelOf(p *packets.Publish) (*proto.GroupLabel, error) {
	if (p.QoS > 0 && p.PacketID == 0) || p.Properties.SubscriptionIdentifier != nil {
		return nil, protocolError.errorf("a PUBLISH has the packet id 0, or a subscription identifier")
	}
	properties, err := forwarded(p.Properties)
	if err != nil {
		return nil, err
	}
	label := &proto.GroupLabel{
		Topic: p.Topic, Retain: p.Retain, Life: lifeOf(p.Properties), Properties: properties, Quality: uint32(p.QoS) + 1, Session: c.session,
	}
	if p.QoS > 0 {
		label.Connection = c.number
	}
	if p.QoS == 2 && c.durable {
		label.Packet = uint32(p.PacketID)
	}
	// Past this point a bad message would fail its whole batch, which other connections share.
	if err := group.CheckLabel(c.broker.ref, label); err != nil {
		return nil, err
	}
	return label, group.CheckSize(len(p.Payload))
}

// topicOf returns the topic of a PUBLISH, which may set an alias or go by one.
func (c *conn) topicOf(p *packets.Publish) (string, error) {
	alias := p.Properties.TopicAlias
	if alias != nil && (*alias == 0 || *alias > maxAliases) {
		return "", badAlias.errorf("the topic alias %d is not between 1 and %d", *alias, maxAliases)
	}
	if alias != nil && p.Topic == "" {
		if name, known := c.clientAliases[*alias]; known {
			return name, nil
		}
		return "", protocolError.errorf("the topic alias %d has not been set on this connection", *alias)
	}
	if err := topic.Check(p.Topic); err != nil {
		return "", refusal{badTopic, err}
	}
	if alias != nil {
		if c.clientAliases == nil {
			c.clientAliases = map[uint16]string{}
		}
		c.clientAliases[*alias] = p.Topic
	}
	return p.Topic, nil
}

// countPacket counts a PUBLISH against the receive maximum, and reports whether this connection has had it already.
// Whether an earlier one has is for the log to say.
func (c *conn) countPacket(p *packets.Publish) (repeat bool, err error) {
	if p.QoS == 0 {
		return false, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, had := c.unreleased[p.PacketID]; had && p.QoS == 2 {
		return true, nil
	}
	if c.version == version5 && c.unacknowledged+len(c.unreleased) >= maxReceiving {
		return false, tooManyInFlight.errorf("the client has more than %d messages in flight", maxReceiving)
	}
	if p.QoS == 1 {
		c.unacknowledged++
		return false, nil
	}
	if c.unreleased == nil {
		c.unreleased = map[uint16]struct{}{}
	}
	c.unreleased[p.PacketID] = struct{}{}
	return false, nil
}

// answer queues an answer, and returns once there is room for another.
func (c *conn) answer(a answer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers = append(c.answers, a)
	c.waiting++
	c.waitingBytes += a.bytes
	if !c.answering {
		c.answering = true
		c.start(c.giveAnswers)
	}
	for c.waiting > maxReceiving || c.waitingBytes > maxWaitingBytes {
		if err := c.await(&c.answered); err != nil {
			return err
		}
	}
	return nil
}

// await lets go of the mutex until a bell rings, or the connection ends.
func (c *conn) await(b *bell.Bell) error {
	rung := b.Next()
	c.mu.Unlock()
	defer c.mu.Lock()
	if !bell.Wait(c.ctx, rung) {
		return context.Cause(c.ctx)
	}
	return nil
}

// giveAnswers runs until there are none left.
func (c *conn) giveAnswers() error {
	out := output{conn: c}
	for {
		c.mu.Lock()
		answers := c.answers
		c.answers = nil
		c.answering = len(answers) > 0
		c.mu.Unlock()
		if len(answers) == 0 {
			return nil
		}
		for _, a := range answers {
			if err := c.giveAnswer(&out, a); err != nil {
				return err
			}
		}
		if err := out.flush(); err != nil {
			return err
		}
	}
}

func (c *conn) giveAnswer(out *output, a answer) error {
	if a.pending != nil {
		if err := c.awaitOutcome(out, &a); err != nil {
			return err
		}
	}
	if a.kind != 0 {
		out.data = c.appendAck(out.data, a.kind, a.packet, a.refused)
	}
	// Neither end may forget a QoS 2 message before the log has it that they will.
	out.unsaved = out.unsaved || a.kind == packets.PUBCOMP || a.kind == packets.PUBREL
	if a.kind == packets.PUBCOMP {
		out.released = append(out.released, uint32(a.packet))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case a.kind == packets.PUBACK:
		c.unacknowledged--
	case a.kind == packets.PUBCOMP, a.kind == packets.PUBREC && a.refused != nil:
		delete(c.unreleased, a.packet)
	}
	c.waiting--
	c.waitingBytes -= a.bytes
	c.answered.Ring()
	return nil
}

// awaitOutcome waits until an answer's message is ordered or refused. An error means that the client cannot be told which.
func (c *conn) awaitOutcome(out *output, a *answer) error {
	if len(out.data) > 0 && !a.pending.Answered() { // those before it need not wait
		if err := out.flush(); err != nil {
			return err
		}
	}
	_, err := a.pending.Wait(c.ctx)
	switch code := fault.CodeOf(err); {
	case err == nil, code == fault.Exists, code == fault.Expired: // a repeat, or one that nobody was to get any more
		return nil
	case code == fault.Conflict:
		return refusal{takenOver, err}
	case code != fault.Denied && code != fault.Full, errors.Is(err, context.Cause(c.ctx)):
		return err
	case a.kind == 0:
		c.broker.door.complain("dropped an MQTT message", "identity", c.name.identity, "client", c.name.client, "cause", err)
		return nil
	case c.version < version5: // its only answer would say that the message is safe
		return errors.Join(out.flush(), err)
	}
	a.refused = err
	return nil
}

// awaitPublished waits until all that the client has published has its outcome, whatever that is. It is for the reader.
func (c *conn) awaitPublished(ctx context.Context) {
	if c.lastPublished != nil {
		_, _ = c.lastPublished.Wait(ctx)
	}
}
