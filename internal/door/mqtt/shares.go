package mqtt

// This file is a connection's part in shared subscriptions. Each save tells the log which of their messages the client
// has yet to get, so that another sharer can have them if this one goes. The answer may bring what another has left.

import (
	"math"
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// kept reports whether the log must know of the connection's progress.
func (c *conn) kept() bool { return c.durable || c.sharing.Load() }

// ownDebt stands for the messages that a shared subscription has been picked for, or will be. The mutex is held.
func (c *conn) ownDebt(s *subscription) *proto.MQTTDebt {
	return &proto.MQTTDebt{Token: s.Token, First: max(c.next, s.Since), End: math.MaxUint64}
}

// describeShares returns the shared subscriptions for a save. The mutex is held.
func (c *conn) describeShares() (shares []*proto.MQTTSharer) {
	for _, s := range c.subscriptions {
		if s.Token != 0 {
			share := c.describeShare(s)
			share.Owed = append(share.Owed, c.ownDebt(s))
			shares = append(shares, share)
		}
	}
	for _, s := range c.left {
		share := c.describeShare(s)
		share.Left = true
		shares = append(shares, share)
	}
	return shares
}

func (c *conn) describeShare(s *subscription) *proto.MQTTSharer {
	share := &proto.MQTTSharer{Subscription: s.Filter, Token: s.Token, Qos: s.Qos, Heard: s.Heard}
	for _, debt := range s.Inherited {
		share.Owed = append(share.Owed, proto.Clone(debt))
	}
	for _, f := range c.flights {
		if f.sharer == s.Token && f.transferable() {
			share.Flying = append(share.Flying, f.debt())
		}
	}
	return share
}

// transferable reports whether another sharer could still be given a flight's message.
func (f *flight) transferable() bool { return f.qos == 1 || !f.begun }

func (f *flight) debt() *proto.MQTTDebt {
	return &proto.MQTTDebt{Token: f.pick, First: f.seq, End: f.seq + 1}
}

// leaveShare notes that a shared subscription has ended, with all that it has not come to. The mutex is held.
func (c *conn) leaveShare(s *subscription) {
	s.Inherited = append(s.Inherited, c.ownDebt(s))
	c.left = append(c.left, s)
}

// shareAfresh ends a shared subscription, and begins it again under a new token. It is for a client that may read less
// than it was picked for: its messages become an estate, which goes to a sharer that may read them. The mutex is held.
func (c *conn) shareAfresh(token uint64, readable identity.Topics) {
	s := c.shareWith(token)
	if s == nil {
		return
	}
	old := proto.Clone(s)
	c.flights = slices.DeleteFunc(c.flights, func(f *flight) bool {
		givenUp := f.sharer == token && f.transferable() && !readable.Has(f.topic)
		if givenUp {
			old.Inherited = append(old.Inherited, f.debt())
		}
		return givenUp
	})
	c.leaveShare(old)
	s.Token = randomNumber()
	s.Heard = 0
	s.Inherited = nil
}

// forgetLeft drops the shared subscriptions that a save has said are ended. It keeps those that still have flights.
func (c *conn) forgetLeft(saved []*proto.MQTTSharer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left = slices.DeleteFunc(c.left, func(s *subscription) bool {
		told := func(share *proto.MQTTSharer) bool { return share.Token == s.Token && share.Left }
		if !slices.ContainsFunc(saved, told) { // it ended while that save was under way
			return false
		}
		s.Inherited = nil
		return !slices.ContainsFunc(c.flights, func(f *flight) bool { return f.sharer == s.Token })
	})
}

// shareWith returns the subscription that has a token, or nil. The mutex is held.
func (c *conn) shareWith(token uint64) *subscription {
	for _, s := range c.subscriptions {
		if s.Token == token {
			return s
		}
	}
	return nil
}

// inherit takes on an estate, which may be nil.
func (c *conn) inherit(e *proto.MQTTEstate) {
	if e == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.shareWith(e.Heir); s != nil && e.Number > s.Heard {
		s.Heard = e.Number
		s.Inherited = append(s.Inherited, e.Debts...)
		c.inheriting = true
		c.wake()
	}
}

// askForEstate has the session saved now, so that the log can give it one.
func (c *conn) askForEstate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.saveDue { // otherwise one is coming
		c.saveAfter(0)
	}
}

// sendInherited delivers the messages that one subscription has inherited.
func (d *courier) sendInherited() error {
	d.mu.Lock()
	i := slices.IndexFunc(d.subscriptions, func(s *subscription) bool { return len(s.Inherited) > 0 })
	if i < 0 {
		d.inheriting = false
		d.mu.Unlock()
		return nil
	}
	s := d.subscriptions[i]
	token, estate, filter := s.Token, s.Heard, filterOf(s)
	var first, end uint64 = math.MaxUint64, 0
	for _, debt := range s.Inherited {
		first = min(first, debt.First)
		end = max(end, debt.End)
	}
	d.mu.Unlock()

	err := d.readUntil(first, end, []string{filter}, func(m *message) error {
		if !d.planInherited(token, estate, m) {
			return errEnough
		}
		return d.sendPlanned(m)
	})
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if s := d.shareWith(token); s != nil && s.Heard == estate {
		passDebts(s, end)
	}
	d.saveSoon()
	return nil
}

// planInherited is plan for a message that may be among a subscription's debts. It reports false if that has ended,
// or has another estate by now, which the log gives only once the last is done with.
func (d *courier) planInherited(token, estate uint64, m *message) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.shareWith(token)
	if s == nil || s.Heard != estate {
		return false
	}
	d.planned = d.planned[:0]
	i := slices.IndexFunc(s.Inherited, func(debt *proto.MQTTDebt) bool {
		return debt.First <= m.seq && m.seq < debt.End && slices.Contains(m.picks, debt.Token)
	})
	if i >= 0 && m.qos > 0 { // one at QoS 0 may have been delivered since its sharer's last save
		f := &flight{sharer: token, pick: s.Inherited[i].Token}
		d.planned = append(d.planned, f.serve(s, m))
		d.enrol()
	}
	passDebts(s, m.seq+1)
	return true
}

// passDebts drops what a subscription has inherited before the entry next.
func passDebts(s *subscription, next uint64) {
	s.Inherited = slices.DeleteFunc(s.Inherited, func(debt *proto.MQTTDebt) bool {
		debt.First = max(debt.First, next)
		return debt.First >= debt.End
	})
}
