package auction

// This file stores what the referee decides, and carries it into the rest of the hubs' state.

import (
	"fmt"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
)

// host is the hubs' side of the referee, during one command.
type host struct {
	tx     kv.Txn
	stamp  int64
	groups *hubside.Writer
	Result
}

// ref names an auction's group, which carries its events.
func ref(name string) group.Ref { return group.Ref{Realm: Realm, Name: name} }

// create makes an auction and its group. If the referee refuses the first step, the group is deleted again.
func (h *host) create(m move) (view, effects, error) {
	name := m.act.Auction
	owner := m.Act.Signer
	if h.tx.Get(states.Text(name)) != nil {
		return view{}, effects{}, fault.Exists.Errorf("an auction named %q exists already; choose another name, or delete it", name)
	}
	var err error
	m.Incarnation, err = h.groups.Create(ref(name), owner, &proto.GroupChange_Create{History: true})
	if err != nil {
		return view{}, effects{}, err
	}
	v := view{new(proto.AuctionState), h.tx}
	told, err := h.advance(v, m)
	if err != nil {
		h.must(h.groups.Delete(ref(name)))
	} else if !v.terms().InvitedOnly {
		h.groups.Announce(ref(name), owner, fmt.Appendf(nil, "auction %q: %s invites everyone to bid; accept with `baton auction join`", name, owner))
	}
	return v, told, err
}

// advance has the referee take a step, stores the outcome, and tells the members.
func (h *host) advance(v view, m move) (effects, error) {
	before := v.wakeKey()
	told, err := judge(h.tx, v.AuctionState, m)
	if err != nil {
		return told, err
	}
	name := v.Info.Name
	if m.Number != 0 { // a closed auction's record takes no more steps
		kv.Save(h.tx, v.part(stepsPart).Number(m.Number), m.AuctionStep)
		v.grow(uint64(proto.Size(m.AuctionStep)))
	}
	kv.Save(h.tx, states.Text(name), v.AuctionState)
	h.moveWake(name, before, v.wakeKey())
	h.publish(v, told)
	return told, nil
}

// publish carries out a step's effects on the auction's group, and on its members' inboxes.
func (h *host) publish(v view, told effects) {
	name := v.Info.Name
	for _, who := range told.admitted {
		h.must(h.groups.Admit(ref(name), who))
	}
	for _, who := range told.departed {
		h.must(h.groups.Remove(ref(name), who))
	}
	for _, event := range told.events {
		data, err := proto.Marshal(event)
		if err == nil {
			_, err = h.groups.Append(ref(name), v.Info.Owner, data)
		}
		h.must(err)
	}
	for _, n := range told.notices {
		h.groups.Notify(n.to, ref(name), v.Info.Owner, []byte(n.text))
	}
}

// delete removes all of an auction, and revokes its guests.
func (h *host) delete(v view) {
	h.dropLinks(v)
	for seat := range v.seats(0) {
		id := identity.Find(h.tx, seat.Name)
		if seat.Kind == proto.AuctionSeat_GUEST && id != nil && !id.Revoked {
			id.Revoked = true // or its right would serve for the next auction of this name
			h.change(id)
		}
	}
	for p := range kv.Records[proto.AuctionPicture](h.tx, v.part(blobsPart), v.part(blobsPart).End()) {
		blob.Unpin(h.tx, p.Blob, h.stamp)
	}
	if key := v.wakeKey(); key != nil {
		h.tx.Delete(key)
	}
	all := contents.Number(v.Info.Incarnation)
	h.tx.DeleteRange(all, all.End())
	h.tx.Delete(states.Text(v.Info.Name))
	h.must(h.groups.Delete(ref(v.Info.Name)))
}

// must is for calls on an auction's group, which fail only if the state is damaged.
func (h *host) must(err error) {
	if err != nil {
		h.tx.Fail(fault.Damaged.Errorf("an auction's group is damaged: %w", err))
	}
}
