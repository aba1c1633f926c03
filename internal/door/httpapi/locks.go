package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
)

var lockRoutes = []route{
	{method: http.MethodGet, path: "/v1/locks", service: identity.Lock, quota: requests, query: []string{"prefix"}, handler: answers(listLocks)},
	{method: http.MethodPost, path: "/v1/holds", service: identity.Lock, quota: streams, handler: answers(acquire)},
	{method: http.MethodPost, path: "/v1/holds/{id}/renew", service: identity.Lock, handler: answers(renew)},
	{method: http.MethodDelete, path: "/v1/holds/{id}", service: identity.Lock, handler: answers(release)},
}

type acquisition struct {
	Names    []string       `json:"names"`
	TTL      *shape.Seconds `json:"ttl"`
	Wait     *shape.Seconds `json:"wait"`
	Try      bool           `json:"try"`
	Shared   bool           `json:"shared"`
	Limit    int            `json:"limit"`
	Priority int            `json:"priority"`
}

// normalise fills in the defaults, and checks the request. Two ways to write one request are then equal, as a retry must be.
func (ask *acquisition) normalise() error {
	if ask.Try && ask.Wait != nil && *ask.Wait > 0 {
		return fault.Invalid.Errorf(`a try does not wait; give "try" or "wait", not both`)
	}
	if ask.Wait != nil && *ask.Wait == 0 {
		ask.Try = true
	}
	if ask.TTL == nil {
		ask.TTL = new(shape.Seconds(lock.DefaultTTL))
	}
	ask.Names = lock.Set(ask.Names)
	if err := lock.CheckSet(ask.Names); err != nil {
		return err
	}
	return lock.CheckTTL(ask.ttl())
}

func (ask *acquisition) ttl() time.Duration { return time.Duration(*ask.TTL) }

type holdJSON struct {
	ID       string        `json:"id"`
	Names    []string      `json:"names"`
	Fence    uint64        `json:"fence,string"`
	TTL      shape.Seconds `json:"ttl"`
	ValidFor shape.Seconds `json:"valid_for"`
}

func acquire(c *call, ask acquisition) (holdJSON, error) {
	if err := ask.normalise(); err != nil {
		return holdJSON{}, err
	}
	idempotencyKey, err := c.idempotencyKey()
	if err != nil {
		return holdJSON{}, err
	}
	h, err := c.api.join(c.key, idempotencyKey, ask)
	if err != nil {
		return holdJSON{}, err
	}
	defer c.api.leave(h)

	c.watchdog.Stop() // a wait for a lock may be long, and is no sign of an outage
	bell.Wait(c.ctx, h.decided)
	if c.ctx.Err() != nil {
		return holdJSON{}, context.Cause(c.ctx)
	}
	if h.err != nil {
		return holdJSON{}, h.err
	}
	c.status = http.StatusCreated
	return c.extend(h)
}

func (c *call) extend(h *hold) (holdJSON, error) {
	valid, err := c.api.extend(h)
	if err != nil {
		return holdJSON{}, err
	}
	return holdJSON{ID: h.id, Names: h.ask.Names, Fence: h.held.Fence(), TTL: shape.RoundedDown(h.ask.ttl()), ValidFor: shape.RoundedDown(valid)}, nil
}

func renew(c *call, _ none) (holdJSON, error) {
	h, err := c.api.find(c.key, c.r.PathValue("id"))
	if err != nil {
		return holdJSON{}, err
	}
	if h == nil {
		return holdJSON{}, errLost
	}
	return c.extend(h)
}

type releaseJSON struct {
	Released bool `json:"released"`
}

func release(c *call, _ none) (releaseJSON, error) {
	id := c.r.PathValue("id")
	h, err := c.api.find(c.key, id)
	if err != nil {
		return releaseJSON{}, err
	}
	if h == nil {
		return releaseJSON{}, c.api.checkOwnHold(id)
	}
	return releaseJSON{Released: c.api.release(h)}, nil
}

type lockList struct {
	Locks []shape.Lock `json:"locks"`
}

func listLocks(c *call, _ none) (lockList, error) {
	locks, err := c.client.Locks(c.ctx, c.r.URL.Query().Get("prefix"))
	return lockList{shape.Each(locks, shape.LockOf)}, err
}
