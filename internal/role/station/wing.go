package station

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/hindrance"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/place"
)

// elsewherePause is how long a call waits before it follows a name that is moving.
const elsewherePause = 25 * time.Millisecond

// wing is all of a station's dealings with one log: a run of locks, a relay for messages, a fan-out, and two links.
// Wings share nothing that could fill up or fail, so a log that is silent costs the others nothing.
//
// The links of the hubs' wing are the uplink. Those to the station's own site are within the process, and those to
// another site are tunnels through the hubs.
type wing struct {
	station       *Station
	site          string
	control, bulk line
	hindrance     hindrance.Latest // as the log reports it
	locks         *locks
	relay         relay
	fanout        fanout
	fetches       chan struct{} // holds a token for each page of history that is on its way
	spooled       atomic.Int64  // the cost of the spool's batches for this log
}

func newWing(s *Station, site string) *wing {
	w := &wing{station: s, site: site, fetches: make(chan struct{}, maxFetches)}
	w.control.relayed = make(chan struct{}, wire.RelayedCalls)
	w.bulk.relayed = make(chan struct{}, wire.RelayedCalls)
	w.locks = newLocks(w)
	w.relay.init(w)
	w.fanout.watches = map[uint64]*watch{}
	w.fanout.recent.Limit = recentBytes
	if w.remote() {
		w.fanout.recent.Limit /= 8 // there may be many
	}
	return w
}

// remote reports whether the log is another site's.
func (w *wing) remote() bool { return w.site != place.Hubs && w.site != w.station.places.site }

// wings are a station's wings for sites. Each is made when it is first needed, and then stays.
type wings struct {
	mu     sync.Mutex
	bySite map[string]*wing
	added  bell.Bell
}

// wing returns the wing for a log.
func (s *Station) wing(site string) *wing {
	if site == place.Hubs {
		return s.hubs
	}
	s.wings.mu.Lock()
	defer s.wings.mu.Unlock()
	if s.wings.bySite[site] == nil {
		s.wings.bySite[site] = newWing(s, site)
		s.wings.added.Ring()
	}
	return s.wings.bySite[site]
}

// knownWing is wing for a site that a client has named.
func (s *Station) knownWing(site string) (*wing, error) {
	s.wings.mu.Lock()
	known := s.wings.bySite[site] != nil
	s.wings.mu.Unlock()
	if !known && site != place.Hubs && !place.Has(s.places.table(), site) {
		return nil, fault.Unavailable.Errorf("the station %s knows of no names at %s", s.Self.Name, place.Title(site))
	}
	return s.wing(site), nil
}

// allWings returns the hubs' wing, and then the others.
func (s *Station) allWings() []*wing {
	s.wings.mu.Lock()
	defer s.wings.mu.Unlock()
	return slices.AppendSeq([]*wing{s.hubs}, maps.Values(s.wings.bySite))
}

// runWings does the work of every site's wing until ctx ends.
func (s *Station) runWings(ctx context.Context) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	running := map[*wing]bool{s.hubs: true}
	for {
		added := s.wings.added.Next()
		for _, w := range s.allWings() {
			if running[w] {
				continue
			}
			running[w] = true
			tasks.Go(func() { _ = w.locks.run(ctx) }) // it never fails
			tasks.Go(func() { w.keepControl(ctx) })
			tasks.Go(func() { w.keepBulk(ctx) })
		}
		if !bell.Wait(ctx, added) {
			return nil
		}
	}
}

func (w *wing) keepControl(ctx context.Context) {
	busy := func() bool { return !w.remote() || w.locks.inUse() }
	w.control.keep(ctx, w.dialer(false), busy, func(link *wire.Peer) error {
		feed := w.locks.hubLinked(link)
		defer feed.Close()
		return link.Serve(feed.Handle)
	})
}

func (w *wing) keepBulk(ctx context.Context) {
	busy := func() bool { return !w.remote() || w.relay.inUse() || w.fanout.inUse() }
	w.bulk.keep(ctx, w.dialer(true), busy, func(link *wire.Peer) error {
		return link.Serve(w.groupsLinked(link).Handle)
	})
}

// dialer returns a way to open one of a site's two links.
func (w *wing) dialer(bulk bool) func(context.Context) (*wire.Conn, error) {
	s := w.station
	if !w.remote() {
		return func(ctx context.Context) (*wire.Conn, error) { return s.places.dialOwn(ctx, bulk) }
	}
	return func(ctx context.Context) (*wire.Conn, error) {
		conn, err := s.dialTunnel(ctx)
		if err != nil {
			return nil, err
		}
		return conn, wire.OpenTunnel(ctx, conn, &proto.PlaceFrame_Tunnel{Site: w.site, Bulk: bulk})
	}
}

// ask makes a call that is safe to repeat, on one of the wing's lines.
func (w *wing) ask(ctx context.Context, on *line, f *proto.Frame) (*proto.Frame, error) {
	silence := w.silence()
	ctx, cancel := context.WithTimeoutCause(ctx, hubPatience, silence)
	defer cancel()
	reply, err := on.forward(ctx, f)
	if errors.Is(err, silence) {
		err = w.hindrance.Explain(err)
	}
	return reply, err
}

// silence is the error for a log that has not answered.
func (w *wing) silence() error {
	name := w.station.Self.Name
	if w.site == place.Hubs {
		return fault.Unavailable.Errorf("the station %s cannot reach a majority of the hubs; check them, and the links to them", name)
	}
	if !w.remote() && len(w.station.Siblings()) > 0 {
		return w.station.noMajority()
	}
	return fault.Unavailable.Errorf("that name is placed at %s, which has not answered the station %s; see `baton places`", place.Title(w.site), name)
}

// following calls ask with the wing that route gives, until the error does not say that a name is moving, or that has
// lasted too long.
func following(ctx context.Context, route func() *wing, ask func(*wing) (*proto.Frame, error)) (*proto.Frame, error) {
	began := time.Now()
	for {
		w := route()
		reply, err := ask(w)
		if errors.Is(err, fault.Unavailable) && route() != w { // the name was taken from a log that is silent
			continue
		}
		if !fault.IsElsewhere(err) {
			return reply, err
		}
		if time.Since(began) <= hubPatience && bell.Sleep(ctx, elsewherePause) {
			continue
		}
		if waiting := fault.Waiting(err); waiting != nil {
			return nil, waiting
		}
		return nil, fault.Unavailable.Errorf("that name is moving between sites; see `baton places`, and try again")
	}
}
