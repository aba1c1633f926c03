package group

// This file says what an identity's rights let it do in a group. None of it says anything of membership.

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// hasTopicRights reports whether pub: and sub: rights apply to a group. They do to those that users make.
func (ref Ref) hasTopicRights() bool { return ref.Realm == "" && ref != All }

// MayRead returns an error unless id has the right to read some of a group. [Readable] says which part.
func MayRead(id *proto.Identity, ref Ref) error {
	switch {
	case ref == All:
		return identity.RefuseGuest(id, "read notices to all")
	case ref.hasTopicRights():
		return mayUse(id, identity.Sub, ref)
	case ref.Realm != InboxRealm:
		return identity.Allow(id, ref.Noun(), ref.Name)
	case ref.Name != id.Name:
		return fault.Denied.Errorf("only %s may read that inbox", ref.Name)
	}
	return nil
}

// MaySend returns an error unless id has the right to send something to a group. [Sendable] says what.
func MaySend(id *proto.Identity, ref Ref) error {
	switch {
	case ref == All:
		return identity.AllowAdmin(id)
	case ref.Realm == InboxRealm:
		return identity.AllowSend(id, ref.Name)
	case ref.Realm != "":
		return fault.Denied.Errorf("%v takes no messages; use `baton %s`", ref, ref.Realm)
	}
	return mayUse(id, identity.Pub, ref)
}

// mayUse returns an error unless id may send, or may read, some of a user's group.
func mayUse(id *proto.Identity, service string, ref Ref) error {
	switch {
	case !identity.TopicsOf(id, service, ref.Name).None():
		return nil
	case takesPart(id, ref):
		return lacks(id.Name, service+":"+ref.Name)
	}
	return identity.Allow(id, identity.Group, ref.Name)
}

func takesPart(id *proto.Identity, ref Ref) bool {
	return !identity.TopicsOf(id, identity.Pub, ref.Name).None() || !identity.TopicsOf(id, identity.Sub, ref.Name).None()
}

func lacks(who, right string) error {
	return fault.Denied.Errorf("%s lacks the right %s; ask an admin for it", who, right)
}

// MayJoin returns an error unless id has the right to join and leave a group, and to see it listed.
func MayJoin(id *proto.Identity, ref Ref) error {
	if ref.hasTopicRights() && takesPart(id, ref) {
		return nil
	}
	return MayRead(id, ref)
}

// MayChange returns an error unless id has the right to make a change. All but joining and leaving need the whole group.
func MayChange(id *proto.Identity, ref Ref, c *proto.GroupChange) error {
	ownAffair := c.GetJoin() != nil || c.GetLeave() != nil || c.GetForget() != ""
	if ownAffair || !ref.hasTopicRights() {
		return MayJoin(id, ref)
	}
	return identity.Allow(id, identity.Group, ref.Name)
}

// Readable returns the messages that id may be sent, of a group that it may read.
func Readable(id *proto.Identity, ref Ref) identity.Topics { return topicsOf(id, identity.Sub, ref) }

// Sendable returns the messages that id may send, to a group that it may send to.
func Sendable(id *proto.Identity, ref Ref) identity.Topics { return topicsOf(id, identity.Pub, ref) }

func topicsOf(id *proto.Identity, service string, ref Ref) identity.Topics {
	if !ref.hasTopicRights() {
		return identity.Topics{All: true}
	}
	return identity.TopicsOf(id, service, ref.Name)
}

// MayFilter refuses a filter that lies wholly outside the topics that id may read, since its reader would wait in vain.
// A filter that is wider than those gets the part within them.
func MayFilter(id *proto.Identity, ref Ref, filters ...string) error {
	readable := Readable(id, ref)
	if readable.None() { // that is for MayRead to say
		return nil
	}
	for _, filter := range filters {
		if !readable.Meets(filter) {
			return lacks(id.Name, identity.Sub+":"+ref.Name+":"+filter)
		}
	}
	return nil
}

// MaySendTopic is MaySend for a message with this topic, which may be empty.
func MaySendTopic(id *proto.Identity, ref Ref, topic string) error {
	if err := MaySend(id, ref); err != nil || Sendable(id, ref).Has(topic) {
		return err
	}
	return Unsendable(id.Name, ref, topic)
}

// Unsendable returns the refusal of a message whose topic, which may be empty, its sender has no right to.
func Unsendable(who string, ref Ref, topic string) error {
	if topic == "" {
		return fault.Denied.Errorf("%s may send only some topics to %v, and this message has none; give it one", who, ref)
	}
	return lacks(who, identity.Pub+":"+ref.Name+":"+topic)
}
