package mqtt

import (
	"context"
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/topic"
)

// maxFeedFilters is how many filters a feed has before it takes every message. Each new one starts its read again.
const maxFeedFilters = 32

// feed is one read of new messages for all the connections of a link. It waits for none of them: one that falls behind
// reads what it has missed by itself.
//
// The link's mutex guards it.
type feed struct {
	link *link
	// Each connection has been offered the messages for its subscriptions that come before next.
	next    uint64
	index   topic.Index[*conn]
	members map[*conn]struct{}
	// wanted counts the members' subscriptions to each filter.
	wanted map[string]int
	// filters are those of the present read. Everything says that there were too many to list.
	filters    []string
	everything bool
	stop       context.CancelFunc // ends that read
}

// follow has a connection offered the messages that fit some filters, and returns the first entry that this holds for.
// If there is no feed yet, that is next. The mutex is held.
func (l *link) follow(c *conn, next uint64, filters ...string) (from uint64) {
	if c.feed == nil {
		if l.feed == nil {
			l.feed = &feed{link: l, next: next, members: map[*conn]struct{}{}, wanted: map[string]int{}}
		}
		c.feed = l.feed
		c.feed.members[c] = struct{}{}
	}
	f := c.feed
	covered := true
	for _, filter := range filters {
		f.index.Add(filter, c)
		f.wanted[filter]++
		covered = covered && (f.everything || slices.Contains(f.filters, filter))
	}
	if !covered && f == l.feed {
		f.restart()
	}
	return f.next
}

// unfollow undoes follow for some filters. Last says that the connection has no others. The mutex is held.
func (l *link) unfollow(c *conn, last bool, filters ...string) {
	f := c.feed
	if f == nil {
		return
	}
	for _, filter := range filters {
		f.index.Remove(filter, c)
		f.wanted[filter]--
		if f.wanted[filter] == 0 {
			delete(f.wanted, filter)
		}
	}
	if !last {
		return
	}
	c.feed = nil
	delete(f.members, c)
	if len(f.members) == 0 && f == l.feed {
		f.stop()
		l.feed = nil
	}
}

// restart reads on from where the feed is, with the filters that are wanted now.
func (f *feed) restart() {
	if f.stop != nil {
		f.stop()
	}
	l := f.link
	ctx, stop := context.WithCancel(l.Context())
	f.stop = stop
	next := f.next
	var filters []string
	f.everything = len(f.wanted) > maxFeedFilters
	if !f.everything {
		filters = slices.Sorted(maps.Keys(f.wanted))
	}
	f.filters = filters
	l.broker.door.tasks.Go(func() {
		defer stop()
		err := l.read(ctx, next, filters, func(page []*message, next uint64) error { return f.offer(ctx, page, next) })
		l.mu.Lock()
		defer l.mu.Unlock()
		if ctx.Err() != nil {
			return
		}
		l.feed = nil
		for c := range f.members {
			c.end(err)
		}
	})
}

// offer hands a page's messages to the connections that may want them, unless its read has been stopped.
func (f *feed) offer(ctx context.Context, page []*message, next uint64) error {
	f.link.mu.Lock()
	defer f.link.mu.Unlock()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var takers []*conn
	for _, m := range page {
		f.index.Find(m.topic, func(c *conn) {
			if len(c.offered) == 0 {
				takers = append(takers, c)
			} else if c.offered[len(c.offered)-1] == m { // it fits two of that one's filters
				return
			}
			c.offered = append(c.offered, m)
		})
	}
	for _, c := range takers {
		c.enqueue(c.offered)
		c.offered = nil
	}
	f.next = next
	return nil
}
