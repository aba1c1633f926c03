package baton

import (
	"context"
	"errors"

	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// Identity is a name that the cluster knows.
type Identity struct {
	Name, Role string
	// Rights are a user's. An admin has all.
	Rights  []string
	Revoked bool
	// Suspended is set for an admin that is shut out after a restore, until [Client.Confirm].
	Suspended bool
}

// Identities lists every identity, by name. It needs an admin.
func (c *Client) Identities(ctx context.Context) (list []Identity, err error) {
	after := ""
	for {
		request := &proto.ClusterFrame{Body: &proto.ClusterFrame_IdentitiesAfter{IdentitiesAfter: after}}
		reply, err := c.call(ctx, request.Frame())
		page := reply.GetIdentity().GetDirectory().GetIdentities()
		if err != nil || len(page) == 0 {
			return list, err
		}
		for _, id := range page {
			list = append(list, Identity{
				Name:      id.Name,
				Role:      identity.RoleName(id.Role),
				Rights:    id.Rights,
				Revoked:   id.Revoked && !id.Suspended, // a suspended identity is stored as revoked too
				Suspended: id.Suspended,
			})
			after = id.Name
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
//
// A hub or station that is in reach first sends its clients elsewhere, and hands over its stored messages and agents.
// If ctx ends during that, call Revoke again to finish. For one that is in the wrong hands, use [Client.RevokeNow].
func (c *Client) Revoke(ctx context.Context, name string) error {
	for {
		err := c.amend(ctx, &proto.Amendment{Name: name, Body: &proto.Amendment_Revoke{Revoke: true}})
		if !errors.Is(err, ErrBusy) { // the hubs say so after some seconds of a hand-over
			return err
		}
	}
}

// RevokeNow is [Client.Revoke] with no hand-over. A hub's or station's stored messages and agents are lost with it.
func (c *Client) RevokeNow(ctx context.Context, name string) error {
	return c.amend(ctx, &proto.Amendment{Name: name, Now: true, Body: &proto.Amendment_Revoke{Revoke: true}})
}

// Confirm lets in an admin that a restore has suspended. It needs an admin.
func (c *Client) Confirm(ctx context.Context, name string) error {
	return c.amend(ctx, &proto.Amendment{Name: name, Body: &proto.Amendment_Confirm{Confirm: true}})
}

func (c *Client) amend(ctx context.Context, a *proto.Amendment) error {
	if err := names.Check("identity", a.Name); err != nil {
		return err
	}
	return c.order(ctx, &proto.Order{Body: &proto.Order_Amend{Amend: a}})
}
