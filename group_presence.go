package baton

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
)

// presenceInterval is how long a follower of a group's members waits between two looks.
const presenceInterval = 500 * time.Millisecond

// Presence is how an identity stands to a group now.
type Presence struct {
	Member
	// Gone says that it has left, or has been removed or revoked. Then only its Name is set.
	Gone bool
}

// Presence yields what [Group.Members] lists, and then each one again whenever it changes: when it connects, moves,
// disconnects, joins or goes. It looks twice a second, so a shorter visit may be missed.
// It waits out outages until ctx ends. An error is the last thing that it yields.
func (g *Group) Presence(ctx context.Context) iter.Seq2[Presence, error] {
	return func(yield func(Presence, error) bool) {
		roll := &roll{group: g}
		err := g.checkListable()
		for err == nil {
			var changes []Presence
			changes, err = roll.call(ctx)
			for _, change := range changes {
				if !yield(change, nil) {
					return
				}
			}
			if err == nil && !bell.Sleep(ctx, presenceInterval) {
				err = context.Cause(ctx)
			}
		}
		yield(Presence{}, err)
	}
}

// roll is a group's members, as they were at the last look.
type roll struct {
	group   *Group
	pages   map[string]*proto.GroupListing // by the name after which each begins
	members map[string]*proto.GroupListing_Member
}

// call looks again, and returns what has changed.
func (r *roll) call(ctx context.Context) (changes []Presence, err error) {
	pages := map[string]*proto.GroupListing{}
	members := map[string]*proto.GroupListing_Member{}
	for after, more := "", true; more; more = after != "" {
		page, err := r.look(ctx, after)
		if err != nil {
			return nil, err
		}
		pages[after] = page
		for _, m := range page.GetMembers() {
			members[m.Name] = m
			if !proto.Equal(m, r.members[m.Name]) {
				changes = append(changes, Presence{Member: memberOf(proto.Clone(m))})
			}
		}
		after = page.GetMore()
	}
	for _, name := range slices.Sorted(maps.Keys(r.members)) {
		if members[name] == nil {
			changes = append(changes, Presence{Member: Member{Name: name}, Gone: true})
		}
	}
	r.pages = pages
	r.members = members
	return changes, nil
}

// look returns one page. The hubs send its members only if it has changed.
func (r *roll) look(ctx context.Context, after string) (*proto.GroupListing, error) {
	known := r.pages[after]
	q := &proto.GroupQuery{Group: r.group.ref.Name, After: after, Follow: true, Known: known.GetDigest()}
	reply, err := r.group.client.persist(ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Query{Query: q}}).Frame())
	page := reply.GetGroup().GetListing()
	if len(q.Known) > 0 && bytes.Equal(page.GetDigest(), q.Known) {
		return known, nil
	}
	return page, err
}
