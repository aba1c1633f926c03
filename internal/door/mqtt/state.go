package mqtt

// This file saves a connection's session in the group's log, and resumes one from there.

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

const (
	// saveDelay is how long a session's progress may go unsaved. If its station dies, QoS 1 messages since then come again.
	saveDelay = 250 * time.Millisecond
	// farOn is about how many entries an idle session may pass unsaved, and so would have to look through again.
	farOn = 100_000
	// endPatience is how long a connection's end waits for the log. stopPatience is the same when the station is stopping.
	endPatience  = 10 * time.Second
	stopPatience = 2 * time.Second
)

// saver is a connection's state for saving its session.
type saver struct {
	savedNext uint64
	// changed says that there is progress which no save has, and saveDue that one is coming.
	changed, saveDue bool

	// saving lets one save be under way at a time, and guards step. It is taken before the link's mutex.
	saving sync.Mutex
	step   uint64
}

// resume takes up a session's state. It keeps a subscription that the client has lost the right to, since that may
// be given back. Meanwhile the station sends nothing for it.
func (c *conn) resume(state *proto.MQTTState, opened *proto.MQTTReply, rights *proto.Identity) {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range state.Subscriptions {
		if group.CheckSubscription(s.Filter) == nil {
			c.subscriptions = append(c.subscriptions, s)
			c.filterBytes += len(s.Filter)
			c.owing = c.owing || s.OwedTo != 0
			c.inheriting = c.inheriting || len(s.Inherited) > 0
		}
	}
	c.left = state.Left
	if slices.ContainsFunc(state.Subscriptions, func(s *subscription) bool { return s.Token != 0 }) {
		c.sharing.Store(true)
		c.saveAfter(0) // it may have been given an estate that it never heard of
	}
	for _, f := range state.Flights[:min(len(state.Flights), maxFlights+group.MaxShares+1)] {
		c.flights = append(c.flights, &flight{
			seq: f.Seq, topic: f.Topic, qos: byte(min(max(f.Qos, 1), 2)), packet: uint16(f.Packet), identifiers: f.Identifiers,
			retain: f.Retain, initial: f.Initial, received: f.Received, begun: f.Begun, sharer: f.Sharer, pick: f.Pick,
		})
		c.lastPacket = uint16(f.Packet)
	}
	c.next = state.Next
	c.savedNext = state.Next
	c.arrived = opened.Next
	for _, token := range opened.Narrowed {
		c.shareAfresh(token, group.Readable(rights, c.broker.ref))
	}
	c.resuming = len(c.flights) > 0
	if len(c.subscriptions) > 0 {
		c.missedTo = c.link.follow(c, opened.Next, c.filters()...)
	}
	c.wake()
}

// keepUp moves an idle connection's place on to its feed's. The link's mutex is held, and the connection's.
func (c *conn) keepUp() {
	if c.feed != nil && len(c.queue) == 0 && c.next >= c.missedTo {
		c.next = max(c.next, c.feed.next)
	}
}

// describe completes a save with the session as it is now.
func (c *conn) describe(save *proto.MQTTRequest_Save) (err error) {
	c.link.mu.Lock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keepUp()
	c.link.mu.Unlock()
	save.Shares = c.describeShares()
	c.savedNext = c.next
	c.changed = false
	if !c.durable {
		return nil
	}
	state := &proto.MQTTState{Subscriptions: c.subscriptions, Left: c.left, Next: max(c.next, 1)} // an empty one would mean no change
	for _, f := range c.flights {
		state.Flights = append(state.Flights, &proto.MQTTState_Flight{
			Packet: uint32(f.packet), Seq: f.seq, Topic: f.topic, Qos: uint32(f.qos), Identifiers: f.identifiers,
			Retain: f.retain, Initial: f.initial, Received: f.received, Begun: f.begun, Sharer: f.sharer, Pick: f.pick,
		})
	}
	save.State, err = proto.Marshal(state)
	return err
}

// save returns once the log has the session as it was at some time since the call.
func (c *conn) save(ctx context.Context, save *proto.MQTTRequest_Save) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	c.step++
	save.Session = c.session
	save.Step = c.step
	if err := c.describe(save); err != nil {
		return err
	}
	reply, err := c.link.ask(ctx, &proto.MQTTRequest{Connection: c.number, Body: &proto.MQTTRequest_Save_{Save: save}})
	if errors.Is(err, fault.Conflict) {
		return errTakenOver
	}
	if err != nil {
		return err
	}
	c.forgetLeft(save.Shares)
	c.inherit(reply.Estate)
	return nil
}

// saveSoon has a session that is kept saved after saveDelay. The mutex is held.
func (c *conn) saveSoon() {
	c.changed = true
	if c.kept() && !c.saveDue {
		c.saveAfter(saveDelay)
	}
}

// saveAfter starts a save, when none is due. The mutex is held.
func (c *conn) saveAfter(delay time.Duration) {
	c.saveDue = true
	time.AfterFunc(delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.start(func() error {
			err := c.save(c.ctx, new(proto.MQTTRequest_Save))
			c.mu.Lock()
			defer c.mu.Unlock()
			c.saveDue = false // only now, so that saves do not pile up in an outage
			if c.changed {
				c.saveSoon()
			}
			return err
		})
	})
}

func (c *conn) saveIfFarOn() {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keepUp()
	stagger := c.number % farOn // or a whole fleet would save at the same renewal
	if c.next > c.savedNext+farOn/2+stagger {
		c.saveSoon()
	}
}

// saveEnd tells the log that the connection has ended, once its tasks have. It returns the parting if that has failed.
func (c *conn) saveEnd(parting *proto.MQTTParting) (unsaved *proto.MQTTParting) {
	ctx, cancel := context.WithTimeout(c.link.Context(), endPatience)
	defer cancel()
	stop := context.AfterFunc(c.broker.door.ctx, func() { time.AfterFunc(stopPatience, cancel) })
	defer stop()
	c.awaitPublished(ctx) // so that its will comes after its messages
	err := c.save(ctx, &proto.MQTTRequest_Save{Parting: parting})

	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link.unfollow(c, true, c.filters()...)
	if err == nil || errors.Is(err, errTakenOver) {
		return nil
	}
	c.broker.door.complain("put off saving the end of an MQTT connection", "identity", c.name.identity, "client", c.name.client, "cause", err)
	return parting
}
