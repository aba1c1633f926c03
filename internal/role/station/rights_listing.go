package station

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

// Answer is the link's own Answer, but a listing for a bearer key has only what the key has a right to.
//
// The hubs list what the identity may see, a page at a time. A page may have nothing for the key, and the name at
// which it ends may be one that the key must not learn. So f is moved on, and work is called again, until a page has
// something to show or is the last. Work must therefore read f afresh each time.
func (c *caller) Answer(f *proto.Frame, work func(context.Context) (*proto.Frame, error)) {
	rights, byKey := c.keyRights()
	if !byKey {
		c.Peer.Answer(f, work)
		return
	}
	c.Peer.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		for {
			reply, err := work(ctx)
			if err != nil {
				return nil, err
			}
			if askAgain := rights.narrow(f, reply); !askAgain {
				return reply, nil
			}
		}
	})
}

// narrow takes out of a reply what the key may not see. If that empties a page which is not the last,
// it changes the request to ask for the next one, and returns true.
func (k keyRights) narrow(request, reply *proto.Frame) (askAgain bool) {
	if page := reply.GetLockQuery().GetListing(); page != nil {
		return k.narrowLocks(request.GetLockQuery().GetList(), page)
	}
	if page := reply.GetGroup().GetListing(); page != nil && request.GetGroup().GetQuery().GetGroup() == "" {
		return k.narrowGroups(request.GetGroup().GetQuery(), page)
	}
	if page := reply.GetAuction().GetAuctions(); page != nil {
		return k.narrowAuctions(request.GetAuction(), page)
	}
	return false
}

func (k keyRights) narrowLocks(request *proto.LockQuery_List, page *proto.LockQuery_Listing) (askAgain bool) {
	page.Parties = visible(k, identity.Lock, page.Parties)
	page.Limits = visible(k, identity.Lock, page.Limits)
	if page.Next == "" {
		return false
	}
	request.After = page.Next
	page.Next = max(lastName(page.Parties), lastName(page.Limits))
	return page.Next == ""
}

func (k keyRights) narrowGroups(request *proto.GroupQuery, page *proto.GroupListing) (askAgain bool) {
	page.Groups = slices.DeleteFunc(page.Groups, func(g *proto.GroupListing_Group) bool { return group.MayJoin(k.id, group.Ref{Name: g.Name}) != nil })
	if page.More == "" {
		return false
	}
	request.After = page.More
	page.More = lastName(page.Groups)
	return page.More == ""
}

// narrowAuctions has no name to replace, since a client goes on from the last auction that it was shown.
func (k keyRights) narrowAuctions(request *proto.AuctionFrame, page *proto.AuctionFrame_List) (askAgain bool) {
	request.Body = &proto.AuctionFrame_List_{List: lastName(page.Auctions)}
	page.Auctions = visible(k, identity.Auction, page.Auctions)
	return page.More && len(page.Auctions) == 0
}

type named interface{ GetName() string }

// visible returns those of a service's things that a key has a right to.
func visible[T named](k keyRights, service string, things []T) []T {
	return slices.DeleteFunc(things, func(thing T) bool { return identity.Allow(k.id, service, thing.GetName()) != nil })
}

// lastName returns the name that sorts last, or "" if there are no things.
func lastName[T named](things []T) (last string) {
	for _, thing := range things {
		last = max(last, thing.GetName())
	}
	return last
}
