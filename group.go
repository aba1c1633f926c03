package baton

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/session/outbox"
)

// Group is a closed, durable log. Its members all see the same entries, numbered 1, 2, 3 ... with no holes.
// It is safe for concurrent use.
type Group struct {
	client *Client
	ref    group.Ref
}

// Group returns the group of that name. It asks nothing of the cluster, so the group need not exist yet.
// The group "all" always does: everyone but guests reads it, and admins publish to it.
func (c *Client) Group(name string) *Group { return c.hosted("", name) }

// Inbox returns an identity's inbox. Publishing to it sends a direct message, and only that identity can read it.
// It also gets invitations, and the identity's own stored messages that were refused.
func (c *Client) Inbox(who string) *Group { return &Group{c, group.Inbox(who)} }

var errNoMembers = fault.Invalid.Errorf("only a group has a list of members")

// hosted returns a group by its realm and name. Ordinary groups have the realm "".
// A group in another realm belongs to a service, as an auction's events do: its members read it with Entries, and can do nothing else to it.
func (c *Client) hosted(realm, name string) *Group {
	return &Group{c, group.Ref{Realm: realm, Name: name}}
}

// Name returns the group's name.
func (g *Group) Name() string { return g.ref.Name }

// Site returns the site at which the group is placed, as far as the client knows, or "" if the hubs have it.
func (g *Group) Site() string { return g.ref.Site(g.client.router().Table()) }

// GroupConfig describes a new group.
type GroupConfig struct {
	// Open lets any identity join with no invitation, unless the owner has removed it.
	Open bool
	// History lets members read the entries from before they joined.
	History bool
	// The oldest entries are trimmed when they pass any of these bounds; 0 is none. A reader that missed some gets a gap.
	// MaxBytes counts each entry's data, length, topic and properties, and never trims the newest.
	MaxAge             time.Duration
	MaxCount, MaxBytes uint64
}

// Create makes the group, with this client's identity as its owner and first member.
// It fails with [ErrExists] if the name is taken.
func (g *Group) Create(ctx context.Context, config GroupConfig) error {
	create := &proto.GroupChange_Create{Open: config.Open, History: config.History}
	bounded := config.MaxAge != 0 || config.MaxCount != 0 || config.MaxBytes != 0
	if bounded {
		create.Retention = &proto.GroupRetention{Age: int64(config.MaxAge), Count: config.MaxCount, Bytes: config.MaxBytes}
	}
	return g.change(ctx, &proto.GroupChange{Body: &proto.GroupChange_Create_{Create: create}})
}

// Invite lets identities join, and tells them so in their inboxes. Only the owner may invite. If one of them does not exist, none is invited.
func (g *Group) Invite(ctx context.Context, who ...string) error {
	return g.change(ctx, &proto.GroupChange{Body: &proto.GroupChange_Invite_{Invite: &proto.GroupChange_Invite{Names: who}}})
}

// Join makes this client's identity a member, by an entry in the group's order. For a member it does nothing.
func (g *Group) Join(ctx context.Context) error {
	return g.change(ctx, &proto.GroupChange{Body: &proto.GroupChange_Join_{Join: &proto.GroupChange_Join{}}})
}

// Leave ends this identity's membership, by an entry in the group's order, or declines its invitation. The owner cannot leave.
func (g *Group) Leave(ctx context.Context) error {
	return g.change(ctx, &proto.GroupChange{Body: &proto.GroupChange_Leave_{Leave: &proto.GroupChange_Leave{}}})
}

// Remove is the owner's way to make another identity leave. It reads up to its removal, and nothing after it.
// It stays out until it is invited, even if the group is open.
func (g *Group) Remove(ctx context.Context, who string) error {
	return g.change(ctx, &proto.GroupChange{Body: &proto.GroupChange_Remove{Remove: who}})
}

// Delete ends the group and drops its entries. Only the owner or an admin may. Reads of it fail with [ErrConflict].
func (g *Group) Delete(ctx context.Context) error {
	deletion := new(proto.GroupChange_Delete)
	change := &proto.GroupChange{Body: &proto.GroupChange_Delete_{Delete: deletion}}
	return g.changeOrOrder(ctx, change, &proto.GroupOrder{Body: &proto.GroupOrder_Delete{Delete: deletion}})
}

// changeOrOrder makes a change as the owner, or failing that as an admin.
func (g *Group) changeOrOrder(ctx context.Context, change *proto.GroupChange, order *proto.GroupOrder) error {
	err := g.change(ctx, change)
	if errors.Is(err, ErrDenied) && g.client.isAdmin() {
		return g.order(ctx, order)
	}
	return err
}

// SetOwner gives the group to an identity, which joins it if need be. The old owner stays a member.
// Only an admin may, and it can name itself only if it is a member.
func (g *Group) SetOwner(ctx context.Context, who string) error {
	if err := names.Check("identity", who); err != nil {
		return err
	}
	return g.order(ctx, &proto.GroupOrder{Body: &proto.GroupOrder_NewOwner{NewOwner: who}})
}

// order changes the group as an admin. That takes a signature, which a station cannot forge.
func (g *Group) order(ctx context.Context, order *proto.GroupOrder) error {
	if g.ref.Realm != "" {
		return fault.Invalid.Errorf("%v cannot be changed as a group", g.ref)
	}
	order.Group = g.ref.Name
	return g.client.order(ctx, &proto.Order{Body: &proto.Order_Group{Group: order}})
}

// change changes the group as this identity. Its origin lets the hubs carry it out once, however often it is sent.
func (g *Group) change(ctx context.Context, change *proto.GroupChange) error {
	change.Origin = outbox.NewOrigin(g.ref)
	if err := group.CheckChange(change); err != nil {
		return err
	}
	s, err := g.client.router().For(g.ref)
	if err != nil {
		return err
	}
	return s.Change(ctx, change)
}
