package baton

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// GroupInfo is a group as one identity stands to it.
type GroupInfo struct {
	Name, Owner string
	GroupConfig
	// If neither of these is true, the group is open, or the identity is an admin.
	Member, Invited bool
	// Bytes is the size of the entries that it keeps, and Count is how many they are.
	Bytes, Count uint64
	// Last is its newest entry.
	Last uint64
	// Retained is how many topics have a retained message, and RetainedBytes is the size of those.
	Retained, RetainedBytes uint64
}

func groupInfoOf(g *proto.GroupListing_Group) GroupInfo {
	record := g.GetRecord()
	keep := record.GetRetention()
	return GroupInfo{
		Name:  g.GetName(),
		Owner: record.GetOwner(),
		GroupConfig: GroupConfig{
			Open:     record.GetOpen(),
			History:  record.GetHistory(),
			MaxAge:   time.Duration(keep.GetAge()),
			MaxCount: keep.GetCount(),
			MaxBytes: keep.GetBytes(),
		},
		Member:        g.GetMember(),
		Invited:       g.GetInvited(),
		Bytes:         record.GetBytes(),
		Count:         record.GetLast() + 1 - record.GetFirst(),
		Last:          record.GetLast(),
		Retained:      record.GetRetained(),
		RetainedBytes: record.GetRetainedBytes(),
	}
}

// Groups lists, by name, the groups that this client's identity is in, is invited to, or could join. For an admin it lists all.
// At a site that is cut off it returns the groups that are placed there, and [ErrUnavailable].
func (c *Client) Groups(ctx context.Context) ([]GroupInfo, error) {
	listing, err := c.listGroups(ctx, "")
	var list []GroupInfo
	for _, g := range listing.GetGroups() {
		list = append(list, groupInfoOf(g))
	}
	return list, err
}

// Info describes the group, to those for whom [Client.Groups] would list it.
func (g *Group) Info(ctx context.Context) (GroupInfo, error) {
	listed, err := g.describe(ctx)
	if err != nil {
		return GroupInfo{}, err
	}
	return groupInfoOf(listed), nil
}

func (g *Group) describe(ctx context.Context) (*proto.GroupListing_Group, error) {
	if err := g.checkListable(); err != nil {
		return nil, err
	}
	page, err := g.client.query(ctx, &proto.GroupQuery{Group: g.ref.Name, About: true})
	if err != nil {
		return nil, err
	}
	if len(page.GetGroups()) != 1 {
		return nil, fault.Protocol.Errorf("the station did not describe %v; upgrade it", g.ref)
	}
	return page.Groups[0], nil
}

func (g *Group) checkListable() error {
	if g.ref.Realm != "" {
		return errNoMembers
	}
	return g.ref.Check()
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
// Revoked identities are left out.
func (g *Group) Members(ctx context.Context) ([]Member, error) {
	if err := g.checkListable(); err != nil {
		return nil, err
	}
	listing, err := g.client.listGroups(ctx, g.ref.Name)
	var list []Member
	for _, m := range listing.GetMembers() {
		list = append(list, memberOf(m))
	}
	return list, err
}

func memberOf(m *proto.GroupListing_Member) Member {
	return Member{Name: m.Name, Owner: m.Owner, Joined: m.Joined, Stations: m.Stations}
}

func (c *Client) query(ctx context.Context, q *proto.GroupQuery) (*proto.GroupListing, error) {
	reply, err := c.callFor(ctx, group.Ref{Name: q.Group}, (&proto.GroupFrame{Body: &proto.GroupFrame_Query{Query: q}}).Frame())
	return reply.GetGroup().GetListing(), err
}

// listGroups joins all the pages of a listing: of one group's members, or with "" of the groups.
func (c *Client) listGroups(ctx context.Context, name string) (*proto.GroupListing, error) {
	all := new(proto.GroupListing)
	after := ""
	for {
		page, err := c.query(ctx, &proto.GroupQuery{Group: name, After: after})
		if err != nil {
			return nil, err
		}
		all.Groups = append(all.Groups, page.GetGroups()...)
		all.Members = append(all.Members, page.GetMembers()...)
		after = page.GetMore()
		switch {
		case after != "":
		case page.GetPartial():
			return all, fault.Unavailable.Errorf("the hubs are out of reach, so only the groups that are placed at this site are listed")
		default:
			return all, nil
		}
	}
}
