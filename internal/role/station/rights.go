package station

// This file is where a bearer key's rights are checked.
//
// A key may have fewer rights than its identity. The hubs and other sites are told only a caller's name, so they
// would let the key do whatever its identity may. Therefore every frame on a key's link passes keyRights.check first,
// whichever door it came by. That knows only the kinds of frame which a key is meant to send, and refuses any other:
// a new kind is closed to keys until it is listed there.
//
// More files narrow what passes: rights_listing.go for listings, rights_topics.go for messages, and rights_agents.go
// for agents at other sites. What it takes to give up a lock is in rights_release.go.

import (
	"errors"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

// keyRights is what a bearer key may do.
type keyRights struct {
	// id is the key's identity, with only the rights that the key leaves it. It is an admin only if the key lists no rights.
	id *proto.Identity
}

var errNotForKeys = fault.Denied.Errorf("a bearer key cannot do that; use credentials from `baton login`")

// keyRights returns the caller's latest rights, and whether it came with a bearer key at all.
func (c *caller) keyRights() (rights keyRights, byKey bool) {
	return keyRights{c.identity()}, c.bearer != nil
}

// admitFrame reports whether the caller may send f. If not, it has been told why.
func (c *caller) admitFrame(f *proto.Frame) bool {
	rights, byKey := c.keyRights()
	if !byKey {
		return true
	}
	err := rights.check(f)
	if err == nil {
		return true
	}
	// A batch and a subscription are not calls. A plain reply to one would end the link, which other requests share.
	switch body := f.GetGroup().GetBody().(type) {
	case *proto.GroupFrame_Send:
		c.Send((&proto.GroupSent{Ticket: body.Send.Ticket, Error: fault.Encode(err)}).Frame())
	case *proto.GroupFrame_Read_:
		c.Send((&proto.GroupFrame_Page{Id: body.Read.Id, Error: fault.Encode(err)}).Frame())
	default:
		c.Reply(f, nil, err)
	}
	return false
}

// allowLock returns an error unless the caller may use a lock. The lock rules ask it of each name in a request or an attach,
// and again when the caller's rights change.
func (c *caller) allowLock(name string) error {
	if rights, byKey := c.keyRights(); byKey {
		return rights.allow(identity.Lock, name)
	}
	return identity.Allow(c.identity(), identity.Lock, name)
}

// allow returns an error unless the key may use all of these things of a service.
func (k keyRights) allow(service string, things ...string) error {
	for _, name := range things {
		if err := names.Check(service, name); err != nil {
			return err
		}
		err := identity.Allow(k.id, service, name)
		if errors.Is(err, fault.Denied) {
			return fault.Denied.Errorf("this key of %s lacks the right %s:%s; see `baton key list`, or ask an admin for it", k.id.Name, service, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// allowSome returns an error unless the key has some right in a service.
func (k keyRights) allowSome(service string) error {
	if identity.HasSome(k.id, service) {
		return nil
	}
	return fault.Denied.Errorf("this key of %s has no right that starts with %s:; see `baton key list`, or ask an admin for one", k.id.Name, service)
}

// check returns an error unless the key may send f.
func (k keyRights) check(f *proto.Frame) error {
	switch body := f.Body.(type) {
	case *proto.Frame_LockUp:
		// A refusal must take its turn among the answers on that lease, so the lock rules send it. They ask allowLock.
		return nil
	case *proto.Frame_LockQuery:
		return k.checkLockQuery(body.LockQuery)
	case *proto.Frame_Group:
		return k.checkGroup(body.Group)
	case *proto.Frame_Auction:
		return k.checkAuction(body.Auction)
	case *proto.Frame_Agent:
		return k.checkAgent(body.Agent.GetAsk())
	default:
		return errNotForKeys
	}
}

func (k keyRights) checkLockQuery(q *proto.LockQuery) error {
	switch body := q.Body.(type) {
	case *proto.LockQuery_List_:
		if body.List.GetForced() {
			return errNotForKeys
		}
		return k.allowSome(identity.Lock)
	case *proto.LockQuery_Basis:
		return k.forRelease().allowSome(identity.Lock)
	case *proto.LockQuery_Unlock:
		return k.forRelease().allow(identity.Lock, body.Unlock.GetNames()...)
	case *proto.LockQuery_Observe_:
		return k.allow(identity.Lock, body.Observe.GetName())
	default:
		return errNotForKeys
	}
}

func (k keyRights) checkGroup(f *proto.GroupFrame) error {
	switch body := f.Body.(type) {
	case *proto.GroupFrame_Query:
		if body.Query.Group == "" { // it asks for the list of groups
			return k.allowSome(identity.Group)
		}
		if body.Query.About {
			return k.allowGroup(group.Ref{Name: body.Query.Group}, group.MayJoin)
		}
		return k.allowGroup(group.Ref{Name: body.Query.Group}, group.MayRead)
	case *proto.GroupFrame_Change:
		if ref := group.RefOf(body.Change.GetOrigin()); ref.BuiltIn() && body.Change.GetForget() != "" {
			return k.allowRead(ref)
		}
		mayChange := func(id *proto.Identity, ref group.Ref) error { return group.MayChange(id, ref, body.Change) }
		return k.allowGroup(group.RefOf(body.Change.GetOrigin()), mayChange)
	case *proto.GroupFrame_Send:
		ref := group.RefOf(body.Send.GetOrigin())
		if ref.IsInbox() {
			return group.MaySend(k.id, ref)
		}
		if err := k.allowGroup(ref, group.MaySend); err != nil {
			return err
		}
		if ref == group.All {
			return fault.Denied.Errorf("a notice to all needs an admin's own signature, which a bearer key cannot give; use `baton pub all`")
		}
		return nil
	case *proto.GroupFrame_Read_:
		return k.allowRead(group.RefOf(body.Read.GetCursor()))
	case *proto.GroupFrame_Mark:
		return k.allowRead(group.RefOf(body.Mark.GetCursor()))
	case *proto.GroupFrame_Retained:
		return k.allowRead(group.RefOf(body.Retained.GetCursor()))
	case *proto.GroupFrame_Mqtt:
		may := group.MayJoin
		if will := body.Mqtt.GetOpen().GetWill(); will != nil {
			may = func(id *proto.Identity, ref group.Ref) error { return group.MaySendTopic(id, ref, will.Topic) }
		}
		return k.allowGroup(group.Ref{Name: body.Mqtt.Group}, may)
	case *proto.GroupFrame_Clock, *proto.GroupFrame_Outlook:
		return nil
	case *proto.GroupFrame_Credit_, *proto.GroupFrame_Stop: // they concern a read on this link, which has been allowed
		return nil
	default:
		return errNotForKeys
	}
}

// allowGroup returns an error unless the key has the right to all of a user's group, or to the part that may asks for.
func (k keyRights) allowGroup(ref group.Ref, may func(*proto.Identity, group.Ref) error) error {
	if ref.Realm != "" {
		return errNotForKeys
	}
	whole := k.allow(identity.Group, ref.Name)
	hasPart := errors.Is(whole, fault.Denied) && ref != group.All && group.MayJoin(k.id, ref) == nil
	if !hasPart {
		return whole
	}
	if err := may(k.id, ref); err != nil {
		return fault.Denied.Errorf("this key of %w", err)
	}
	return nil
}

func (k keyRights) allowRead(ref group.Ref) error {
	switch {
	case ref == group.All: // it needs no right of its own
		return k.allowSome(identity.Group)
	case ref.Realm == "":
		return k.allowGroup(ref, group.MayRead)
	case ref.Realm == identity.Auction: // an auction's events
		return k.allow(identity.Auction, ref.Name)
	case ref.IsInbox():
		return k.allowInbox(ref)
	default:
		return errNotForKeys
	}
}

func (k keyRights) checkAuction(f *proto.AuctionFrame) error {
	switch body := f.Body.(type) {
	case *proto.AuctionFrame_List_:
		return k.allowSome(identity.Auction)
	case *proto.AuctionFrame_Look_, *proto.AuctionFrame_Results:
		return k.allow(identity.Auction, f.Auction)
	case *proto.AuctionFrame_Act:
		// An act names its auction again, under its signature.
		var act proto.AuctionAct
		if err := proto.Unmarshal(body.Act.GetPayload(), &act); err != nil {
			return fault.Invalid.Errorf("the act is malformed: %w", err)
		}
		return k.allow(identity.Auction, f.Auction, act.Auction)
	default:
		return errNotForKeys
	}
}

// checkAgent lets any right to run agents reach all of the identity's own. A plan is checked by the dock that takes it,
// and again by each worker, against the key that has signed it.
func (k keyRights) checkAgent(ask *proto.AgentAsk) error {
	switch ask.GetBody().(type) {
	case *proto.AgentAsk_Submit, *proto.AgentAsk_Blob, *proto.AgentAsk_Show, *proto.AgentAsk_Follow_, *proto.AgentAsk_Cancel,
		*proto.AgentAsk_Urgency_, *proto.AgentAsk_Retry_, *proto.AgentAsk_Search_, *proto.AgentAsk_Sites,
		*proto.AgentAsk_Schedules, *proto.AgentAsk_Unschedule:
		return k.allowSome(identity.Agent)
	default:
		return errNotForKeys
	}
}
