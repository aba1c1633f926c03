package mqtt

import (
	"cmp"
	"slices"

	"github.com/eclipse/paho.golang/packets"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// A session has up to maxSubscriptions, whose filters hold maxFilterBytes.
const (
	maxSubscriptions = 1024
	maxFilterBytes   = 128 << 10
)

type subscription = proto.MQTTState_Subscription

// filterOf returns the topics that a subscription is for.
func filterOf(s *subscription) string {
	filter, _ := group.SplitShare(s.Filter)
	return filter
}

// filters returns those of all the subscriptions. The mutex is held.
func (c *conn) filters() (filters []string) {
	for _, s := range c.subscriptions {
		filters = append(filters, filterOf(s))
	}
	return filters
}

func (c *conn) subscribe(p *packets.Subscribe) error {
	if err := checkSubscribe(p); err != nil {
		return err
	}
	rights, err := c.link.pass.Rights()
	if err != nil {
		return err
	}
	c.awaitPublished(c.ctx)
	next, err := c.link.nextEntry(c.ctx)
	if err != nil {
		return err
	}
	c.hold(true) // so that the retained messages follow the SUBACK
	defer c.hold(false)

	var codes []byte
	var refused error
	for _, asked := range p.Subscriptions {
		s := &subscription{
			Filter: asked.Topic, Qos: uint32(asked.QoS), NoLocal: asked.NoLocal, RetainAsPublished: asked.RetainAsPublished,
			Identifier: uint32(or(p.Properties.SubscriptionIdentifier, 0)),
		}
		err := c.addSubscription(s, asked.RetainHandling, next, rights)
		codes = append(codes, c.grantOf(asked.QoS, err))
		refused = cmp.Or(refused, err)
	}
	if refused != nil {
		c.broker.door.complain("refused an MQTT subscription", "identity", c.name.identity, "client", c.name.client, "cause", refused)
	}
	return c.confirm(c.listAck(packets.SUBACK, p.PacketID, codes, refused))
}

func checkSubscribe(p *packets.Subscribe) error {
	const maxIdentifier = 1<<28 - 1
	identifier := or(p.Properties.SubscriptionIdentifier, 1)
	if p.PacketID == 0 || len(p.Subscriptions) == 0 || identifier < 1 || identifier > maxIdentifier {
		return protocolError.errorf("a SUBSCRIBE has no filter, or 0 for an id")
	}
	if len(p.Subscriptions) > maxSubscriptions {
		return overQuota.errorf("a SUBSCRIBE has more than %d filters", maxSubscriptions)
	}
	for _, asked := range p.Subscriptions {
		_, shared := group.SplitShare(asked.Topic)
		if asked.QoS > 2 || asked.RetainHandling > packets.RetainDoNotSend || (shared && asked.NoLocal) {
			return protocolError.errorf("the options of a subscription are malformed")
		}
	}
	return nil
}

// grantOf returns a subscription's code in a SUBACK.
func (c *conn) grantOf(qos byte, refused error) byte {
	switch {
	case refused == nil:
		return qos
	case c.version < version5:
		return byte(unspecified)
	}
	return byte(reasonOf(refused))
}

// confirm answers a change of subscriptions, once the log has it if it needs to.
func (c *conn) confirm(ack []byte) error {
	if c.kept() {
		if err := c.save(c.ctx, new(proto.MQTTRequest_Save)); err != nil {
			return err
		}
	}
	return c.write(ack)
}

// addSubscription adds or replaces one, which applies from the entry next or a later one.
func (c *conn) addSubscription(s *subscription, retainHandling byte, next uint64, rights *proto.Identity) error {
	if err := group.CheckSubscription(s.Filter); err != nil {
		return refusal{badFilter, err}
	}
	if err := c.link.mayRead(rights, filterOf(s)); err != nil {
		return err
	}
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	filter, shared := group.SplitShare(s.Filter)
	i := c.find(s.Filter)
	if i >= 0 {
		old := c.subscriptions[i]
		s.Since, s.Token = old.Since, old.Token
		s.OwedFrom, s.OwedTo = old.OwedFrom, old.OwedTo
		s.Heard, s.Inherited = old.Heard, old.Inherited
		c.subscriptions[i] = s
	} else {
		if len(c.subscriptions) == maxSubscriptions || c.filterBytes+len(s.Filter) > maxFilterBytes {
			return overQuota.errorf("a session can have %d subscriptions, with %d KiB of filters; use + or # to join some", maxSubscriptions, maxFilterBytes>>10)
		}
		s.Since = max(next, c.link.follow(c, next, filter))
		if shared {
			s.Token = randomNumber()
			c.sharing.Store(true)
		}
		if len(c.subscriptions) == 0 { // nothing earlier can be wanted
			c.next = s.Since
		}
		c.subscriptions = append(c.subscriptions, s)
		c.filterBytes += len(s.Filter)
	}
	wantsRetained := retainHandling == packets.RetainSendOnSubscribe || (retainHandling == packets.RetainSendOnSubscribeIfNew && i < 0)
	if wantsRetained && !shared {
		s.OwedFrom, s.OwedTo = 1, max(next, s.Since)
		c.owing = true
	}
	return nil
}

// find returns the place of the subscription to a filter, or -1. The mutex is held.
func (c *conn) find(filter string) int {
	return slices.IndexFunc(c.subscriptions, func(s *subscription) bool { return s.Filter == filter })
}

func (c *conn) unsubscribe(p *packets.Unsubscribe) error {
	if p.PacketID == 0 || len(p.Topics) == 0 {
		return protocolError.errorf("an UNSUBSCRIBE has no filter, or 0 for an id")
	}
	if len(p.Topics) > maxSubscriptions {
		return overQuota.errorf("an UNSUBSCRIBE has more than %d filters", maxSubscriptions)
	}
	var codes []byte
	for _, filter := range p.Topics {
		code := success
		if !c.removeSubscription(filter) {
			code = noSubscription
		}
		codes = append(codes, byte(code))
	}
	return c.confirm(c.listAck(packets.UNSUBACK, p.PacketID, codes, nil))
}

// removeSubscription reports whether there was one.
func (c *conn) removeSubscription(filter string) bool {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	i := c.find(filter)
	if i < 0 {
		return false
	}
	s := c.subscriptions[i]
	c.subscriptions = slices.Delete(c.subscriptions, i, i+1)
	c.filterBytes -= len(filter)
	c.link.unfollow(c, len(c.subscriptions) == 0, filterOf(s))
	if s.Token != 0 {
		c.leaveShare(s)
	}
	return true
}
