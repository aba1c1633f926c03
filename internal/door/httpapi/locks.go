package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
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
	Names    []string `json:"names"`
	TTL      *seconds `json:"ttl"`
	Wait     *seconds `json:"wait"`
	Try      bool     `json:"try"`
	Shared   bool     `json:"shared"`
	Limit    int      `json:"limit"`
	Priority int      `json:"priority"`
}

type holdJSON struct {
	ID       string   `json:"id"`
	Names    []string `json:"names"`
	Fence    uint64   `json:"fence,string"`
	TTL      seconds  `json:"ttl"`
	ValidFor seconds  `json:"valid_for"`
}

func acquire(c *call, ask acquisition) (holdJSON, error) {
	if ask.Try && ask.Wait != nil && *ask.Wait > 0 {
		return holdJSON{}, fault.Invalid.Errorf(`a try does not wait; give "try" or "wait", not both`)
	}
	ask.Names, ask.TTL, ask.Try = lock.Set(ask.Names), cmp.Or(ask.TTL, new(seconds(lock.DefaultTTL))), ask.Try || (ask.Wait != nil && *ask.Wait == 0)
	key, err := c.idempotencyKey()
	if err := cmp.Or(err, lock.CheckSet(ask.Names), lock.CheckTTL(time.Duration(*ask.TTL)), c.allow(identity.Lock, ask.Names...)); err != nil {
		return holdJSON{}, err
	}
	h, err := c.api.join(c.key, key, ask)
	if err != nil {
		return holdJSON{}, err
	}
	defer c.api.leave(h)
	c.watchdog.Stop()
	if bell.Wait(c.ctx, h.decided); c.ctx.Err() != nil {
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
	return holdJSON{h.id, h.ask.Names, h.held.Fence(), *h.ask.TTL, seconds(valid)}, err
}

func renew(c *call, _ none) (holdJSON, error) {
	h := c.api.find(c.id.Name, c.r.PathValue("id"))
	if h == nil {
		return holdJSON{}, errLost
	}
	if err := c.allow(identity.Lock, h.ask.Names...); err != nil {
		return holdJSON{}, err
	}
	return c.extend(h)
}

type releaseJSON struct {
	Released bool `json:"released"`
}

func release(c *call, _ none) (releaseJSON, error) {
	h := c.api.find(c.id.Name, c.r.PathValue("id"))
	if h == nil {
		return releaseJSON{}, c.api.checkOwnHold(c.r.PathValue("id"))
	}
	if err := c.allow(identity.Lock, h.ask.Names...); err != nil {
		return releaseJSON{}, err
	}
	return releaseJSON{c.api.release(h)}, nil
}

type lockList struct {
	Locks []lockJSON `json:"locks"`
}

type lockJSON struct {
	Name        string      `json:"name"`
	Limit       int         `json:"limit,omitempty"`
	Holders     []partyJSON `json:"holders"`
	Waiters     []partyJSON `json:"waiters"`
	Unreachable []string    `json:"unreachable,omitempty"`
}

type partyJSON struct {
	Identity string  `json:"identity"`
	Station  string  `json:"station,omitempty"`
	Owner    string  `json:"owner,omitempty"`
	Fence    uint64  `json:"fence,omitempty,string"`
	Shared   bool    `json:"shared,omitempty"`
	Limit    int     `json:"limit,omitempty"`
	Age      seconds `json:"age"`
	Away     bool    `json:"away,omitempty"`
}

func listLocks(c *call, _ none) (lockList, error) {
	locks, err := c.client.Locks(c.ctx, c.r.URL.Query().Get("prefix"))
	party := func(p baton.LockParty) partyJSON {
		return partyJSON{p.Identity, p.Station, p.Owner, p.Fence, p.Shared, p.Limit, seconds(p.Age), p.Away}
	}
	out := lockList{[]lockJSON{}}
	for _, l := range locks {
		if c.allow(identity.Lock, l.Name) == nil {
			out.Locks = append(out.Locks, lockJSON{l.Name, l.Limit, each(l.Holders, party), each(l.Waiters, party), l.Unreachable})
		}
	}
	return out, err
}

// each converts a list. The result is never nil, which JSON would write as null.
func each[From, To any](items []From, convert func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}
