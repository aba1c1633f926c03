package hubside

// This file says what a sharer may read. Its station sends it only what its bearer key may read, which can be less than
// its identity may. So the log must go by the key too, or it would give a sharer messages that nobody then gets.

import (
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

// maxReach is how many filters a sharer's reach has before it is taken to be the whole subscription.
const maxReach = 256

// sharerRights is what a sharer may read now.
type sharerRights struct {
	identity.Topics
	// keyless says that its key has expired or been revoked. The topics are then its identity's, as it may return with another.
	keyless bool
}

// rightsOf returns those of an identity, as it acts through a bearer key if it has one.
func (w *Writer) rightsOf(g storedGroup, who string, bearer []byte) sharerRights {
	if g.checkMember(w.tx, who) != nil {
		return sharerRights{}
	}
	id := identity.Find(w.tx, who)
	if len(bearer) == 0 {
		return sharerRights{Topics: group.Readable(id, g.ref)}
	}
	narrow, err := identity.Through(id, bearer, w.stamp)
	if err != nil {
		return sharerRights{Topics: group.Readable(id, g.ref), keyless: true}
	}
	return sharerRights{Topics: group.Readable(narrow, g.ref)}
}

// rightsOfSharers returns rightsOf for sharers, which looks up each key once.
func (w *Writer) rightsOfSharers(g storedGroup) func(*proto.MQTTSharer) sharerRights {
	type key struct{ identity, bearer string }
	known := map[key]sharerRights{}
	return func(sharer *proto.MQTTSharer) sharerRights {
		who := key{sharer.Identity, string(sharer.Bearer)}
		rights, found := known[who]
		if !found {
			rights = w.rightsOf(g, sharer.Identity, sharer.Bearer)
			known[who] = rights
		}
		return rights
	}
}

func coveredBy(filters []string, filter string) bool {
	return slices.ContainsFunc(filters, func(wide string) bool { return topic.Covers(wide, filter) })
}

// meets reports whether the rights allow some of a subscription.
func (r sharerRights) meets(subscription string) bool {
	filter, _ := group.SplitShare(subscription)
	return r.Meets(filter)
}

// covers reports whether the rights allow all of a subscription that lies within a reach.
func (r sharerRights) covers(subscription string, reach []string) bool {
	filter, _ := group.SplitShare(subscription)
	if r.All || coveredBy(r.Filters, filter) {
		return true
	}
	return !slices.ContainsFunc(reach, func(part string) bool { return !coveredBy(r.Filters, part) })
}

// widen returns a reach that also has all that the rights allow of a subscription.
func (r sharerRights) widen(subscription string, reach []string) []string {
	if r.keyless { // its next key is likely to be much like the last
		return reach
	}
	filter, _ := group.SplitShare(subscription)
	reach = slices.Clone(reach)
	for _, allowed := range r.Filters {
		if topic.Overlap(allowed, filter) && !coveredBy(reach, allowed) {
			reach = append(reach, allowed)
		}
	}
	if r.All || coveredBy(reach, filter) || len(reach) > maxReach {
		return []string{filter}
	}
	return reach
}

// narrowed returns the tokens of a session's shared subscriptions whose reach is beyond its rights now.
func (w *Writer) narrowed(g storedGroup, s *proto.MQTTSession) (tokens []uint64) {
	if len(s.Shares) == 0 {
		return nil
	}
	rights := w.rightsOf(g, s.Identity, s.Bearer)
	for _, share := range s.Shares {
		if !share.Left && !rights.covers(share.Subscription, share.Reach) {
			tokens = append(tokens, share.Token)
		}
	}
	return tokens
}
