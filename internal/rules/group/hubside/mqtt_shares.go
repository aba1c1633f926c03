package hubside

// This file is MQTT's shared subscriptions. The log picks a sharer for each message as it orders it, and writes that in
// the message's label. So every station agrees on it, however late it reads the message.
// What a sharer leaves undelivered goes to another, by mqtt_estates.go.

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
)

var sharedSubscriptions = kv.Table("group/qh") // id, "" → MQTTShares

func (g storedGroup) sharesKey() kv.Key { return sharedSubscriptions.Number(g.Id).Text("") }

func (g storedGroup) shares(r kv.Reader) *proto.MQTTShares {
	if all := kv.Load[proto.MQTTShares](r, g.sharesKey()); all != nil {
		return all
	}
	return new(proto.MQTTShares)
}

// shareOf returns the shared subscription of that name, or nil.
func shareOf(all *proto.MQTTShares, subscription string) *proto.MQTTShares_Share {
	for _, share := range all.Shares {
		if share.Subscription == subscription {
			return share
		}
	}
	return nil
}

// sameIn returns the one of a session's shared subscriptions that stands for like, or nil.
func sameIn(shares []*proto.MQTTSharer, like *proto.MQTTSharer) *proto.MQTTSharer {
	for _, share := range shares {
		if share.Token == like.Token && share.Subscription == like.Subscription {
			return share
		}
	}
	return nil
}

// setShares gives a session these shared subscriptions in place of its last. The caller stores it, and saves g.
func (w *Writer) setShares(g storedGroup, s *proto.MQTTSession, shares []*proto.MQTTSharer) error {
	if len(s.Shares)+len(shares) == 0 {
		return nil
	}
	all := g.shares(w.tx)
	lastPicks := dismissSharers(all, s, shares)
	if err := g.admitSharers(all, s, shares); err != nil {
		return err
	}
	rights := w.rightsOf(g, s.Identity, s.Bearer)
	for _, share := range shares {
		before := sameIn(s.Shares, share)
		g.checkDebts(share, before)
		share.Reach = rights.widen(share.Subscription, before.GetReach())
	}
	for _, before := range s.Shares {
		debts := abandoned(s, before, sameIn(shares, before))
		debts = untilLastPick(debts, before.Token, lastPicks[before.Token])
		reach := rights.widen(before.Subscription, before.Reach)
		w.leaveEstate(g, shareOf(all, before.Subscription), reach, debts)
	}
	all.Shares = slices.DeleteFunc(all.Shares, func(share *proto.MQTTShares_Share) bool {
		if len(share.Sharers) == 0 { // MQTT has a shared subscription end with its last sharer, messages and all
			w.dropEstates(g, share)
		}
		return len(share.Sharers) == 0
	})
	s.Shares = shares
	g.Shared = len(all.Shares) > 0
	kv.Save(w.tx, g.sharesKey(), all)
	return nil
}

// dismissSharers takes a session out of the turns of those that it no longer shares. It returns their last picks, by token.
func dismissSharers(all *proto.MQTTShares, s *proto.MQTTSession, shares []*proto.MQTTSharer) (lastPicks map[uint64]uint64) {
	lastPicks = map[uint64]uint64{}
	for _, share := range all.Shares {
		share.Sharers = slices.DeleteFunc(share.Sharers, func(sharer *proto.MQTTSharer) bool {
			if sharer.Session != s.Number {
				return false
			}
			lastPicks[sharer.Token] = sharer.Picked
			now := sameIn(shares, &proto.MQTTSharer{Subscription: share.Subscription, Token: sharer.Token})
			if now == nil || now.Left {
				return true
			}
			sharer.Qos = now.Qos
			return false
		})
	}
	return lastPicks
}

// admitSharers gives a session turns in the shared subscriptions that are new to it.
func (g storedGroup) admitSharers(all *proto.MQTTShares, s *proto.MQTTSession, shares []*proto.MQTTSharer) error {
	tooMany := func() error {
		return fault.Full.Errorf("%v can have %d shared subscriptions, with %d sharers between them; end some first", g.ref, group.MaxShares, group.MaxSharers)
	}
	if len(shares) > group.MaxSharers {
		return tooMany()
	}
	for _, wanted := range shares {
		if wanted.Left || sameIn(s.Shares, wanted) != nil {
			continue
		}
		share := shareOf(all, wanted.Subscription)
		if share == nil {
			share = &proto.MQTTShares_Share{Subscription: wanted.Subscription}
			all.Shares = append(all.Shares, share)
		}
		sharer := &proto.MQTTSharer{
			Token: wanted.Token, Session: s.Number, Identity: s.Identity, Bearer: s.Bearer, Connected: s.Connection != 0, Qos: wanted.Qos,
		}
		share.Sharers = append(share.Sharers, sharer)
	}

	subscriptions, sharers, tokens := 0, 0, map[uint64]bool{}
	for _, share := range all.Shares {
		subscriptions += min(len(share.Sharers), 1)
		sharers += len(share.Sharers)
		for _, sharer := range share.Sharers {
			tokens[sharer.Token] = true
		}
	}
	switch {
	case subscriptions > group.MaxShares || sharers > group.MaxSharers:
		return tooMany()
	case len(tokens) < sharers: // it could have the other's messages given out again
		return fault.Protocol.Errorf("two sharers have the same token")
	}
	return nil
}

// markSharer notes, in a session's shared subscriptions, whether it has a connection, and with which key.
func (w *Writer) markSharer(g storedGroup, s *proto.MQTTSession) {
	if len(s.Shares) == 0 {
		return
	}
	all := g.shares(w.tx)
	for _, share := range all.Shares {
		for _, sharer := range share.Sharers {
			if sharer.Session == s.Number {
				sharer.Connected = s.Connection != 0
				sharer.Bearer = s.Bearer
			}
		}
	}
	kv.Save(w.tx, g.sharesKey(), all)
}

// pickSharers completes the labels of a block that is about to be appended.
func (w *Writer) pickSharers(g storedGroup, b *proto.GroupBlock) {
	if !g.Shared || len(b.Labels) == 0 {
		return
	}
	rightsOf := w.rightsOfSharers(g)
	all := g.shares(w.tx)
	picked := false
	for _, share := range all.Shares {
		filter, _ := group.SplitShare(share.Subscription)
		for i, label := range b.Labels {
			if !topic.Match(filter, label.Topic) {
				continue
			}
			if sharer := nextSharer(share, label.Topic, rightsOf); sharer != nil {
				label.Picks = append(label.Picks, sharer.Token)
				sharer.Picked = g.Last + 1 + uint64(i)
				picked = true
			}
		}
	}
	if picked {
		kv.Save(w.tx, g.sharesKey(), all)
	}
}

// How soon a sharer could be sent a message. It has a turn only if none could be sooner.
const (
	atOnce = iota
	onItsReturn
	withAnotherKey
	never
)

func promptness(sharer *proto.MQTTSharer, rights sharerRights, name string) int {
	switch {
	case !rights.Has(name):
		return never
	case rights.keyless:
		return withAnotherKey
	case !sharer.Connected:
		return onItsReturn
	}
	return atOnce
}

// nextSharer returns the one whose turn it is, of those that may read a topic, or nil.
func nextSharer(share *proto.MQTTShares_Share, name string, rightsOf func(*proto.MQTTSharer) sharerRights) *proto.MQTTSharer {
	count := uint64(len(share.Sharers))
	for wanted := range never {
		for range count {
			share.Turn++
			sharer := share.Sharers[share.Turn%count]
			if promptness(sharer, rightsOf(sharer), name) == wanted {
				return sharer
			}
		}
	}
	return nil
}
