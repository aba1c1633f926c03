package baton

import (
	"context"
	"crypto/rand"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/reboot"
)

// EnableFleetLock lets machines take turns to reboot by the FleetLock protocol. It needs an admin.
// It returns the path of their URL at every station. The path holds a new secret, which replaces any earlier one.
func (c *Client) EnableFleetLock(ctx context.Context) (path string, err error) {
	secret := rand.Text()
	if err := c.setFleetLock(ctx, reboot.Hash(secret)); err != nil {
		return "", err
	}
	return reboot.Path + secret + "/", nil
}

// DisableFleetLock turns FleetLock off. It needs an admin. Machines that hold a slot keep it.
func (c *Client) DisableFleetLock(ctx context.Context) error { return c.setFleetLock(ctx, nil) }

func (c *Client) setFleetLock(ctx context.Context, hash []byte) error {
	return c.order(ctx, &proto.Order{Body: &proto.Order_SetFleetlock{SetFleetlock: hash}})
}
