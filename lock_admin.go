package baton

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

// LockInfo is a lock that is in use, or has a limit of its own.
type LockInfo struct {
	Name string
	// Limit is what an admin has set, or 0.
	Limit int
	// Waiters are in the order of their age, with priority counted.
	Holders, Waiters []LockParty
	// Unreachable names the stations that did not answer, and may have holders or waiters that are not listed.
	Unreachable []string
}

// LockParty is a holder or a waiter.
type LockParty struct {
	Identity, Station string
	// Owner is set for a kept hold or wait.
	Owner string
	// Fence is 0 for a waiter.
	Fence  uint64
	Shared bool
	Limit  int
	// Age is how long it has held, or else waited.
	Age time.Duration
	// Silent is how long ago it was last heard from, or negative if that is not known.
	Silent time.Duration
	// Away says that its link is down. A waiter that is away is skipped, and keeps its place.
	Away bool
	// Reserved says that a waiter has this lock set aside, and awaits another of its set.
	Reserved bool
	// Any says that a waiter wants any one of a list of locks, and is listed under each.
	Any bool
}

// Locks lists the locks whose names start with prefix and that this identity may use, by name.
// The hubs and each station answer separately, so the list is not of one instant.
//
// A placed prefix whose site is out of reach is listed as a lock of that name, with the site as unreachable.
// If the hubs are out of reach, the error is [ErrUnavailable], and the list has what the sites have said.
func (c *Client) Locks(ctx context.Context, prefix string) ([]LockInfo, error) {
	infos := map[string]*LockInfo{}
	info := func(name string) *LockInfo {
		if infos[name] == nil {
			infos[name] = &LockInfo{Name: name}
		}
		return infos[name]
	}
	unreachable, err := c.listLocks(ctx, &proto.LockQuery_List{Prefix: prefix}, func(page *proto.LockQuery_Listing) {
		for _, limit := range page.GetLimits() {
			info(limit.Name).Limit = int(limit.Limit)
		}
		for _, p := range page.GetParties() {
			info(p.Name).add(p)
		}
	})
	for _, p := range unreachable {
		info(p.Prefix).Unreachable = []string{p.Site}
	}
	list := make([]LockInfo, 0, len(infos))
	for _, name := range slices.Sorted(maps.Keys(infos)) {
		list = append(list, *infos[name])
	}
	return list, err
}

// add files one line of a listing: a holder, a waiter, or a station that did not answer.
func (l *LockInfo) add(p *proto.LockParty) {
	party := LockParty{
		Identity: p.Identity,
		Station:  p.Station,
		Owner:    p.Owner,
		Fence:    p.Fence,
		Shared:   p.Shared,
		Limit:    int(p.Limit),
		Age:      time.Duration(p.Age),
		Silent:   time.Duration(p.Silent),
		Away:     p.Away,
		Reserved: p.Reserved,
		Any:      p.Any,
	}
	switch {
	case p.Unknown:
		l.Unreachable = append(l.Unreachable, p.Station)
	case p.Fence != 0:
		l.Holders = append(l.Holders, party)
	default:
		l.Waiters = append(l.Waiters, party)
	}
}

// ForcedHold is the record of a hold that an admin ended.
type ForcedHold struct {
	Name  string
	Fence uint64
	// Identity and Owner are the holder's.
	Identity, Owner string
	By, Why         string
	Time            time.Time
}

// ForcedHolds lists every hold that has been forced on the locks whose names start with prefix, by name and fence.
func (c *Client) ForcedHolds(ctx context.Context, prefix string) (list []ForcedHold, err error) {
	unreachable, err := c.listLocks(ctx, &proto.LockQuery_List{Prefix: prefix, Forced: true}, func(page *proto.LockQuery_Listing) {
		for _, f := range page.GetForced() {
			list = append(list, ForcedHold{
				Name:     f.Name,
				Fence:    f.Fence,
				Identity: f.Identity,
				Owner:    f.Owner,
				By:       f.By,
				Why:      f.Why,
				Time:     time.Unix(0, f.Time),
			})
		}
	})
	slices.SortStableFunc(list, func(a, b ForcedHold) int { return strings.Compare(a.Name, b.Name) })
	if err == nil && len(unreachable) > 0 {
		p := unreachable[0]
		err = fault.Unavailable.Errorf("the list lacks the locks under %s, since %s is out of reach", p.Prefix, place.Title(p.Site))
	}
	return list, err
}

// Force ends the hold that has this fence, at once and without its holder's consent, and records who did and why.
// It needs an admin, and fails with [ErrConflict] if that hold is over. The next holder does not wait for the old one to stop.
//
// A lent hold can be ended only through its station. If that is out of reach, Force waits until the hold's lease ends.
func (c *Client) Force(ctx context.Context, name string, fence uint64, why string) error {
	force := &proto.LockForce{Name: name, Fence: fence, Why: why}
	if err := lock.CheckForce(force); err != nil {
		return err
	}
	order, err := c.seal(&proto.Order{Body: &proto.Order_Force{Force: force}})
	if err != nil {
		return err
	}
	var (
		backoff bell.Backoff
		last    error // why the try before failed, which says more than that ctx has ended
	)
	for {
		_, err := c.call(ctx, order)
		if ctx.Err() != nil && err != nil {
			return cmp.Or(last, err)
		}
		if !errors.Is(err, fault.Unavailable) {
			return err
		}
		last = err
		if !backoff.Sleep(ctx) {
			return err
		}
	}
}

// SetLimit lets k callers hold a lock at once, whatever limit they ask for; 0 leaves it to them again.
// It needs an admin. It takes effect at once, lasts until it is changed, and evicts nobody.
func (c *Client) SetLimit(ctx context.Context, name string, k int) error {
	if err := errors.Join(lock.CheckName(name), lock.CheckLimit(unsigned(k))); err != nil {
		return err
	}
	limit := &proto.LockLimit{Name: name, Limit: unsigned(k)}
	return c.order(ctx, &proto.Order{Body: &proto.Order_SetLimit{SetLimit: limit}})
}
