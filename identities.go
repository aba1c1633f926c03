package baton

import (
	"context"

	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/names"
	"github.com/baton/baton/internal/proto"
)

// Identity is a name that the cluster knows.
type Identity struct {
	Name, Role string
	// Rights are a user's. An admin has all.
	Rights  []string
	Revoked bool
}

// Identities lists every identity, by name. It needs an admin.
func (c *Client) Identities(ctx context.Context) (list []Identity, err error) {
	for after := ""; ; after = list[len(list)-1].Name {
		reply, err := c.call(ctx, (&proto.ClusterFrame{Body: &proto.ClusterFrame_IdentitiesAfter{IdentitiesAfter: after}}).Frame())
		page := reply.GetIdentity().GetDirectory().GetIdentities()
		if err != nil || len(page) == 0 {
			return list, err
		}
		for _, id := range page {
			list = append(list, Identity{id.Name, identity.RoleName(id.Role), id.Rights, id.Revoked})
		}
	}
}

// Allow gives a user a right, such as "lock:lift/*". It needs an admin.
func (c *Client) Allow(ctx context.Context, name, right string) error {
	return c.amend(ctx, &proto.Amendment{Name: name, Body: &proto.Amendment_Allow{Allow: right}})
}

// Deny takes away a user's rights that lie within a pattern. It needs an admin.
// It changes nothing, and fails with [ErrConflict], if a wider right would still allow some of the pattern.
func (c *Client) Deny(ctx context.Context, name, pattern string) error {
	return c.amend(ctx, &proto.Amendment{Name: name, Body: &proto.Amendment_Deny{Deny: pattern}})
}

// Revoke shuts an identity out, and closes its connections. It needs an admin. A hub is also removed from the cluster.
func (c *Client) Revoke(ctx context.Context, name string) error {
	return c.amend(ctx, &proto.Amendment{Name: name, Body: &proto.Amendment_Revoke{Revoke: true}})
}

func (c *Client) amend(ctx context.Context, a *proto.Amendment) error {
	if err := names.Check("identity", a.Name); err != nil {
		return err
	}
	return c.order(ctx, &proto.Order{Body: &proto.Order_Amend{Amend: a}})
}
