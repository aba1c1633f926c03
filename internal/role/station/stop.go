package station

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

const leavePoll = 10 * time.Millisecond

// Leave sends the station's clients elsewhere, and waits until the hubs have its batons and its spool, or ctx ends.
// Whatever is left then is as safe as after a crash. Run must go on meanwhile.
func (s *Station) Leave(ctx context.Context) {
	s.leave()
	var wings sync.WaitGroup
	for _, w := range s.allWings() {
		wings.Go(func() { w.leave(ctx) })
	}
	if own := s.places.own.Load(); own != nil && own.HandOver(ctx) != nil {
		s.Log.Warn("stopping without a successor to lead the site")
	}
	wings.Wait()
}

// leave is Leave for one log.
func (w *wing) leave(ctx context.Context) {
	s := w.station
	l := w.locks
	l.step(func(now lock.Time) {
		l.rules.Leave(now)
		for _, conn := range l.clients { // those inside this process too
			conn.Fail(s.stopping())
		}
	})
	for {
		var left, leased bool
		l.step(func(now lock.Time) {
			left = l.rules.Left()
			leased = l.rules.Leased(now)
		})
		spooled := w.spooled.Load()
		if left && spooled == 0 {
			return
		}
		inReach := leased || (w.remote() && w.relay.linked()) // without a lease, the hubs are long out of reach
		if !inReach || !bell.Sleep(ctx, leavePoll) {
			s.Log.Warn("stopping before "+place.Title(w.site)+" answered; others may wait for leases to end, and the spool goes at the next start",
				"batons_returned", left, "spool_bytes", spooled)
			return
		}
	}
}

// untilLeaving refuses requests once the station is leaving, and ends those under way.
func (s *Station) untilLeaving(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.leaving.Err() != nil {
			wire.Refuse(w, http.StatusServiceUnavailable, s.stopping())
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.leaving, cancel)()
		serve(w, r.WithContext(ctx))
	}
}

// Unready says why the station cannot do all of its work now, or is nil. Anyone may read it, so it names nothing.
func (s *Station) Unready() error {
	if s.leaving.Err() != nil {
		return fault.Unavailable.Errorf("stopping")
	}
	report := s.hubs.hindrance.Get()
	switch {
	case s.DB.Room() != nil:
		return fault.Unavailable.Errorf("disk full: this node's disk is full, or nearly so")
	case report.GetFull() != "":
		return fault.Unavailable.Errorf("disk full: the hubs' disks are full, or nearly so")
	case len(report.GetUnheard()) > 0:
		return fault.Unavailable.Errorf("restored: locks and groups wait until every site has linked")
	case report.GetQuietFor() != 0:
		return fault.Unavailable.Errorf("restored: no lock is granted for another %v", time.Duration(report.QuietFor))
	}
	l := s.hubs.locks
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.hub == nil:
		return fault.Unavailable.Errorf("no hub: none of them can be reached")
	case !l.rules.Leased(l.clock.At(time.Now())):
		return fault.Unavailable.Errorf("no lease: no majority of the hubs has answered lately")
	}
	return nil
}
