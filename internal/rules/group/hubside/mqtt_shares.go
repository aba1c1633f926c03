package hubside

// This file is MQTT's shared subscriptions. The log picks a sharer for each message as it orders it, and writes that in
// the message's label. So every station agrees on it, however late it reads the message.

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

var sharedSubscriptions = kv.Table("group/qh") // id, "" → MQTTShares

func (g storedGroup) sharesKey() kv.Key { return sharedSubscriptions.Number(g.Id).Text("") }

func (g storedGroup) shares(r kv.Reader) *proto.MQTTShares {
	if all := kv.Load[proto.MQTTShares](r, g.sharesKey()); all != nil {
		return all
	}
	return new(proto.MQTTShares)
}

// setShares gives a session these shared subscriptions in place of its last. The caller stores it, and saves g.
func (w *Writer) setShares(g storedGroup, s *proto.MQTTSession, shares []*proto.MQTTSharer) error {
	same := func(a, b *proto.MQTTSharer) bool { return a.Subscription == b.Subscription && a.Token == b.Token }
	if slices.EqualFunc(s.Shares, shares, same) {
		return nil
	}
	all := g.shares(w.tx)
	sharers := len(shares)
	for _, share := range all.Shares {
		share.Sharers = slices.DeleteFunc(share.Sharers, func(sharer *proto.MQTTSharer) bool { return sharer.Session == s.Number })
		sharers += len(share.Sharers)
	}
	for _, wanted := range shares[:min(len(shares), group.MaxSharers)] {
		i := slices.IndexFunc(all.Shares, func(share *proto.MQTTShares_Share) bool { return share.Subscription == wanted.Subscription })
		if i < 0 {
			i = len(all.Shares)
			all.Shares = append(all.Shares, &proto.MQTTShares_Share{Subscription: wanted.Subscription})
		}
		sharer := &proto.MQTTSharer{Token: wanted.Token, Session: s.Number, Identity: s.Identity, Connected: s.Connection != 0}
		all.Shares[i].Sharers = append(all.Shares[i].Sharers, sharer)
	}
	all.Shares = slices.DeleteFunc(all.Shares, func(share *proto.MQTTShares_Share) bool { return len(share.Sharers) == 0 })
	if len(all.Shares) > group.MaxShares || sharers > group.MaxSharers {
		return fault.Full.Errorf("%v can have %d shared subscriptions, with %d sharers between them; end some first", g.ref, group.MaxShares, group.MaxSharers)
	}
	s.Shares = shares
	g.Shared = len(all.Shares) > 0
	kv.Save(w.tx, g.sharesKey(), all)
	return nil
}

// markSharer notes, in a session's shared subscriptions, whether it has a connection.
func (w *Writer) markSharer(g storedGroup, s *proto.MQTTSession) {
	if len(s.Shares) == 0 {
		return
	}
	all := g.shares(w.tx)
	for _, share := range all.Shares {
		for _, sharer := range share.Sharers {
			if sharer.Session == s.Number {
				sharer.Connected = s.Connection != 0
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
	readable := map[string]identity.Topics{}
	mayRead := func(who, name string) bool {
		if _, known := readable[who]; !known {
			readable[who] = identity.Topics{}
			if g.checkMember(w.tx, who) == nil {
				readable[who] = group.Readable(identity.Find(w.tx, who), g.ref)
			}
		}
		return readable[who].Has(name)
	}
	all := g.shares(w.tx)
	picked := false
	for _, share := range all.Shares {
		filter, _ := group.SplitShare(share.Subscription)
		for _, label := range b.Labels {
			if !topic.Match(filter, label.Topic) {
				continue
			}
			if sharer := nextSharer(share, func(who string) bool { return mayRead(who, label.Topic) }); sharer != nil {
				label.Picks = append(label.Picks, sharer.Token)
				picked = true
			}
		}
	}
	if picked {
		kv.Save(w.tx, g.sharesKey(), all)
	}
}

// nextSharer returns the one whose turn it is, of those that may read a message, or nil. One that is away has a turn only if all are.
func nextSharer(share *proto.MQTTShares_Share, mayRead func(who string) bool) *proto.MQTTSharer {
	count := uint64(len(share.Sharers))
	for _, connected := range []bool{true, false} {
		for range count {
			share.Turn++
			if sharer := share.Sharers[share.Turn%count]; sharer.Connected == connected && mayRead(sharer.Identity) {
				return sharer
			}
		}
	}
	return nil
}
