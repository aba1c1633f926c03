package baton

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// KeyConfig describes a new bearer key.
type KeyConfig struct {
	// For is the identity that the key speaks for, by default the client's own. Only an admin may name another.
	For string
	// Label is for listings.
	Label string
	// Allow narrows the key to these of the identity's rights, such as "lock:lift/*".
	Allow []string
	// Expires is how long the key works. The default is until it is revoked.
	Expires time.Duration
}

// KeyInfo describes a bearer key. The cluster does not have the key itself.
type KeyInfo struct {
	ID, Identity, Label string
	// Creator is the identity that made it.
	Creator string
	// Allow is empty if the key has all of its identity's rights.
	Allow []string
	// Expires is zero for never.
	Created, Expires time.Time
}

// CreateKey makes a bearer key for the HTTP API, and returns it with its id. It cannot be shown again.
func (c *Client) CreateKey(ctx context.Context, config KeyConfig) (key, id string, err error) {
	name := cmp.Or(config.For, c.Name())
	key, hash := identity.NewBearerKey(name)
	record := &proto.BearerKey{Hash: hash, Label: config.Label, Rights: config.Allow, Lifetime: int64(config.Expires)}
	if err := identity.CheckBearerKey(record); err != nil {
		return "", "", err
	}
	if err := c.changeKeys(ctx, &proto.KeyChange{Name: name, Body: &proto.KeyChange_Create{Create: record}}); err != nil {
		return "", "", err
	}
	return key, identity.KeyID(record), nil
}

// RevokeKey ends one bearer key of an identity, or with "" of the client's own, and the streams that were opened with it.
func (c *Client) RevokeKey(ctx context.Context, of, id string) error {
	id = strings.ToLower(strings.TrimSpace(id))
	if strings.HasPrefix(id, "baton") { // so that it does not enter the hubs' log
		return fault.Invalid.Errorf("that is a secret, not a key's id; find the id with `baton key list`")
	}
	return c.changeKeys(ctx, &proto.KeyChange{Name: cmp.Or(of, c.Name()), Body: &proto.KeyChange_Revoke{Revoke: id}})
}

func (c *Client) changeKeys(ctx context.Context, change *proto.KeyChange) error {
	if err := names.Check("identity", change.Name); err != nil {
		return err
	}
	return c.order(ctx, &proto.Order{Body: &proto.Order_Key{Key: change}})
}

// Keys lists the bearer keys of an identity, or with "" of the client's own, oldest first.
func (c *Client) Keys(ctx context.Context, of string) (list []KeyInfo, err error) {
	of = cmp.Or(of, c.Name())
	if err := names.Check("identity", of); err != nil {
		return nil, err
	}
	reply, err := c.call(ctx, (&proto.IdentityFrame{Body: &proto.IdentityFrame_LookUp{LookUp: of}}).Frame())
	for _, k := range reply.GetIdentity().GetIdentity().GetBearerKeys() {
		info := KeyInfo{
			ID:       identity.KeyID(k),
			Identity: of,
			Label:    k.Label,
			Creator:  k.Creator,
			Allow:    k.Rights,
			Created:  time.Unix(0, k.Created),
		}
		if k.Lifetime != 0 {
			info.Expires = time.Unix(0, identity.Expiry(k))
		}
		list = append(list, info)
	}
	return list, err
}
