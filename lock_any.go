package baton

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/base/names"
)

// LockAny waits for one lock of a ranked list: the first in the list that is free, or else the first to become free.
// [Hold.Name] says which. It waits in every queue with one age and holds nothing meanwhile, so it cannot deadlock with sets.
// The locks must all be at the hubs, or all be placed at one site.
func (c *Client) LockAny(ctx context.Context, ranked []string, options ...LockOption) (*Hold, error) {
	anyOf := func(o *lockOptions) { o.anyOf = true }
	return c.acquire(ctx, ranked, append(slices.Clip(options), anyOf))
}

// LockAnyKept is [Client.LockAny] for a hold like that of [Client.LockKept]. It returns the lock and its fence.
// If the owner holds one of the list already, that is the answer. To release whichever it holds, give [Client.Unlock] the list.
func (c *Client) LockAnyKept(ctx context.Context, owner string, ranked []string, options ...LockOption) (name string, fence uint64, err error) {
	if err := names.Check("owner", owner); err != nil {
		return "", 0, err
	}
	keep := func(o *lockOptions) { o.owner = owner }
	h, err := c.LockAny(ctx, ranked, append(slices.Clip(options), keep)...)
	if err != nil {
		return "", 0, err
	}
	return h.Name(), h.Fence(), nil
}
