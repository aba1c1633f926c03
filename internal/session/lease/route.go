package lease

import (
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

// Route tells the lease which log it is with, and the latest table of placements. Whatever it holds or awaits of locks
// that are at another log now, it gives up. A wait then ends with an error for which fault.IsElsewhere is true.
func (l *Lease) Route(site string, table *proto.Places) {
	l.step(func(now lock.Time) {
		l.site = site
		l.table = table
		for ticket, h := range l.holds {
			moved := l.checkRoute(h.names)
			if moved == nil {
				continue
			}
			if h.isGranted() { // a move waits for holders, so its log has been declared gone
				moved = fault.Lost.Errorf("the hold on %s is lost: it has been taken from %s", strings.Join(h.names, ","), place.Title(site))
			}
			h.end(moved)
			l.rules.Drop(now, ticket)
		}
		if site != place.Hubs && !place.Has(table, site) && l.rules.Idle() {
			l.rules.Forsake()
		}
	})
}

// checkRoute returns an error unless all of these locks are at the lease's log. The mutex is held.
func (l *Lease) checkRoute(names []string) error {
	for _, name := range names {
		if site := place.SiteOf(l.table, name); site != l.site {
			return fault.Elsewhere(fault.Unavailable, "the lock %s has moved to %s; ask again", name, place.Title(site))
		}
	}
	return nil
}
