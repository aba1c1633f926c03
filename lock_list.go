package baton

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

// listLocks gives each page of a listing to each, from every log that has names under its prefix.
// It returns the placements whose sites are out of reach, unless one of those has all the names that were asked for.
func (c *Client) listLocks(ctx context.Context, q *proto.LockQuery_List, each func(*proto.LockQuery_Listing)) (unreachable []*proto.Placement, err error) {
	if err := lock.CheckText("prefix", q.Prefix); err != nil {
		return nil, err
	}
	table := c.router().Table()
	if p := place.Find(table, q.Prefix); p != nil {
		return nil, c.listAt(ctx, p.Site, q, each)
	}

	sites := map[string][]*proto.Placement{place.Hubs: nil}
	for _, p := range table.GetPlacements() {
		if strings.HasPrefix(p.Prefix, q.Prefix) {
			sites[p.Site] = append(sites[p.Site], p)
		}
	}
	var (
		calls sync.WaitGroup
		mu    sync.Mutex
	)
	for site, placements := range sites {
		calls.Go(func() {
			failure := c.listAt(ctx, site, proto.Clone(q), func(page *proto.LockQuery_Listing) {
				// The hubs have a copy of the records of forces.
				page.Forced = slices.DeleteFunc(page.Forced, func(f *proto.LockForce) bool { return place.SiteOf(table, f.Name) != site })
				mu.Lock()
				defer mu.Unlock()
				each(page)
			})
			mu.Lock()
			defer mu.Unlock()
			if site != place.Hubs && errors.Is(failure, fault.Unavailable) {
				unreachable = append(unreachable, placements...)
			} else {
				err = errors.Join(err, failure)
			}
		})
	}
	calls.Wait()
	return unreachable, err
}

func (c *Client) listAt(ctx context.Context, site string, q *proto.LockQuery_List, each func(*proto.LockQuery_Listing)) error {
	for {
		reply, err := c.call(ctx, (&proto.LockQuery{Body: &proto.LockQuery_List_{List: q}, Site: site}).Frame())
		page := reply.GetLockQuery().GetListing()
		if err != nil || page == nil {
			return err
		}
		each(page)
		if page.Next == "" {
			return nil
		}
		q.After, q.AfterFence = page.Next, page.NextFence
	}
}
