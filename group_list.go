package baton

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// GroupInfo is a group as one identity stands to it.
type GroupInfo struct {
	Name, Owner string
	GroupConfig
	// If neither of these is true, the group is open, or the identity is an admin.
	Member, Invited bool
	// Bytes is the size of the entries that it keeps.
	Bytes uint64
}

// Groups lists, by name, the groups that this client's identity is in, is invited to, or could join. For an admin it lists all.
func (c *Client) Groups(ctx context.Context) ([]GroupInfo, error) {
	listing, err := c.listGroups(ctx, "")
	var list []GroupInfo
	for _, g := range listing.GetGroups() {
		keep := g.Record.GetRetention()
		config := GroupConfig{
			Open:     g.Record.GetOpen(),
			History:  g.Record.GetHistory(),
			MaxAge:   time.Duration(keep.GetAge()),
			MaxCount: keep.GetCount(),
			MaxBytes: keep.GetBytes(),
		}
		list = append(list, GroupInfo{
			Name:        g.Name,
			Owner:       g.Record.GetOwner(),
			GroupConfig: config,
			Member:      g.Member,
			Invited:     g.Invited,
			Bytes:       g.Record.GetBytes(),
		})
	}
	return list, err
}

// Member is an identity that is in a group, or is invited to it.
type Member struct {
	Name  string
	Owner bool
	// Joined is the entry by which it joined, or 0 if it is only invited.
	Joined uint64
	// Stations are where it is connected now. That is not part of the group's order,
	// and leaves out any station that the hubs cannot reach.
	Stations []string
}

// Members lists the group's members and those who are invited, by name. Only a member may ask.
func (g *Group) Members(ctx context.Context) ([]Member, error) {
	if err := g.ref.Check(); err != nil {
		return nil, err
	}
	if g.ref.Realm != "" {
		return nil, errNoMembers
	}
	listing, err := g.client.listGroups(ctx, g.ref.Name)
	var list []Member
	for _, m := range listing.GetMembers() {
		list = append(list, Member{Name: m.Name, Owner: m.Owner, Joined: m.Joined, Stations: m.Stations})
	}
	return list, err
}

// listGroups joins all the pages of a listing: of one group's members, or with "" of the groups.
func (c *Client) listGroups(ctx context.Context, name string) (*proto.GroupListing, error) {
	all := new(proto.GroupListing)
	after := ""
	for {
		query := &proto.GroupQuery{Group: name, After: after}
		reply, err := c.call(ctx, (&proto.GroupFrame{Body: &proto.GroupFrame_Query{Query: query}}).Frame())
		if err != nil {
			return nil, err
		}
		page := reply.GetGroup().GetListing()
		all.Groups = append(all.Groups, page.GetGroups()...)
		all.Members = append(all.Members, page.GetMembers()...)
		after = page.GetMore()
		if after == "" {
			return all, nil
		}
	}
}
