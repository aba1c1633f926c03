package station

// This file is what a station does for being one of several at its site. Package site has their dealings with each other.

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/site"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

const (
	tendEvery = 200 * time.Millisecond
	// adriftPatience is how long a station may know of no leader before it sends its clients to the others. An election is shorter.
	adriftPatience = 600 * time.Millisecond
	// adriftStay is how long a client that comes after that may stay. If no station has a majority, its calls must have time to fail.
	adriftStay = hubPatience + 2*time.Second
	// joinPatience is how long a new station of a site waits for its seat, before it says that it is ready without.
	joinPatience = 30 * time.Second
	// seatPatience is the part of that for which it waits for a vote, which another station may be holding up.
	seatPatience = 5 * time.Second
)

// siblings are the other stations of the site, and the clients that are told of them.
type siblings struct {
	enlisted atomic.Pointer[[]string] // their addresses as the hubs have them, for joining
	joined   atomic.Pointer[[]string] // and as the log has them
	// mustEnlist takes whether the first briefing said so, which it does only to a station that has no log.
	mustEnlist chan bool

	mu      sync.Mutex
	clients map[*caller]time.Time // since when
}

func newSiblings() siblings {
	return siblings{mustEnlist: make(chan bool, 1), clients: map[*caller]time.Time{}}
}

func addressesIn(list *atomic.Pointer[[]string]) []string {
	if addresses := list.Load(); addresses != nil {
		return *addresses
	}
	return nil
}

// noteBriefing is for the first briefing, or for hubs that give none. Later calls do nothing that matters.
func (s *siblings) noteBriefing(enlist bool) {
	select {
	case s.mustEnlist <- enlist:
	default:
	}
}

// Siblings returns the addresses of the other stations of this one's site. The caller must not change them.
func (s *Station) Siblings() []string { return addressesIn(&s.places.siblings.joined) }

// routeSiblings adds the routes for the site's other stations. In a hub, those paths are the other hubs'.
func (p *places) routeSiblings(mux *http.ServeMux) {
	route := func(route wire.Route, serve func(*site.Site, http.ResponseWriter, *http.Request)) {
		mux.HandleFunc("GET "+route.Path, func(w http.ResponseWriter, r *http.Request) {
			if own := p.running.Load(); own != nil {
				serve(own, w, r)
				return
			}
			caller := p.station.Self.CallerEvenExpired(w, r, proto.Role_ROLE_STATION)
			if caller == nil {
				return
			}
			if identity.SiteOf(caller) != p.site {
				wire.Refuse(w, http.StatusForbidden, fault.Denied.Errorf("%s is no station of the site %s", caller.Name, p.site))
				return
			}
			wire.Refuse(w, http.StatusServiceUnavailable, fault.Unavailable.Errorf("this station has no log of its own"))
		})
	}
	route(wire.ConsensusRoute, (*site.Site).ServeConsensus)
	route(wire.PeerRoute, (*site.Site).ServeSibling)
}

// awaitSeat is for a station that has just linked. If it has its site's log to join, this waits a while until it has,
// and votes if it is to. So an operator who has seen three stations say that they are ready can lose any one.
func (p *places) awaitSeat(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, joinPatience)
	defer cancel()
	select {
	case isNew := <-p.siblings.mustEnlist:
		if !isNew || !bell.Wait(ctx, p.founded) {
			return
		}
	case <-ctx.Done():
		return
	}
	ctx, cancel = context.WithTimeout(ctx, seatPatience)
	defer cancel()
	own := p.own.Load()
	for changed := own.Changed(); !own.Settled() && bell.Wait(ctx, changed); {
		changed = own.Changed()
	}
}

// tend joins the site's log if need be, and then follows its members and its leader until ctx ends.
func (p *places) tend(ctx context.Context, own *site.Site) error {
	if p.own.Load() == nil {
		err := own.Join(ctx, func() []string { return addressesIn(&p.siblings.enlisted) })
		if err != nil || ctx.Err() != nil {
			return err
		}
		p.mu.Lock()
		p.open(ctx, own)
		p.mu.Unlock()
	}
	t := tender{places: p, log: own, led: time.Now()}
	for ctx.Err() == nil {
		changed := own.Changed()
		pause := time.Second
		t.followMembers()
		p.settle(ctx, own)
		if own.HasSiblings() {
			pause = tendEvery
			t.followLeader()
			if err := t.followLog(); err != nil {
				return err
			}
		}
		patience, cancel := context.WithTimeout(ctx, pause)
		bell.Wait(patience, changed)
		cancel()
	}
	return nil
}

// tender is what tend remembers.
type tender struct {
	*places
	log    *site.Site
	seats  string    // as last logged
	led    time.Time // when the log last had a leader
	learnt uint64    // one more than the log's IdentityChanges, when the mirror last had them all
}

// followMembers acts on any change of the log's members.
func (t *tender) followMembers() {
	s := t.station
	stations := t.log.Stations()
	self := slices.IndexFunc(stations, func(n *proto.Node) bool { return n.Name == s.Self.Name })
	var addresses, seats []string
	for i, n := range stations {
		seats = append(seats, n.Name+": "+strings.ToLower(strings.TrimPrefix(n.Seat.String(), "SEAT_")))
		// Each station's list starts after itself, so that a second failure does not lead back to the first.
		if next := stations[(self+1+i)%len(stations)]; next.Name != s.Self.Name {
			addresses = append(addresses, next.Address)
		}
	}
	if now := strings.Join(seats, ", "); now != t.seats && len(stations) > 1 {
		t.seats = now
		s.Log.Info("the site's stations", "site", t.site, "seats", now)
	}
	if slices.Equal(addresses, s.Siblings()) {
		return
	}
	// A baton that died with its station would be out of use until the leases there had ended.
	s.wing(t.site).locks.borrowNothing(len(addresses) > 0)
	t.siblings.mu.Lock()
	defer t.siblings.mu.Unlock()
	t.siblings.joined.Store(&addresses)
	for c := range t.siblings.clients {
		t.tellSiblings(c)
	}
}

// followLeader ends the links of the log's clients while this station has no majority, since another may have one.
func (t *tender) followLeader() {
	if t.log.HasLeader() {
		t.led = time.Now()
	}
	if time.Since(t.led) < adriftPatience {
		return
	}
	t.siblings.mu.Lock()
	defer t.siblings.mu.Unlock()
	for c, since := range t.siblings.clients {
		cameBefore := since.Sub(t.led) < adriftPatience
		if c.site == t.site && (cameBefore || time.Since(since) > adriftStay) {
			c.Fail(t.station.noMajority())
		}
	}
}

func (s *Station) noMajority() error {
	return fault.Unavailable.Errorf("the station %s cannot reach a majority of the stations of %s; check them, and the links between them",
		s.Self.Name, place.Title(s.places.site))
}

// followLog has a station with no hub take from the log what its siblings have heard: it may have been down at the time.
func (t *tender) followLog() error {
	if !t.station.uplink.lost.Load() {
		return nil
	}
	if changes := t.log.IdentityChanges() + 1; changes != t.learnt {
		t.learnt = changes
		if err := t.learnFromLog(t.log); err != nil {
			return err
		}
	}
	var table *proto.Places
	err := t.log.View(func(r kv.Reader) error {
		table = place.Table(r)
		return nil
	})
	if err != nil {
		return err
	}
	return t.adopt(table)
}

// introduceSiblings keeps a client told of the site's other stations, until leave is called.
func (p *places) introduceSiblings(c *caller) (leave func()) {
	p.siblings.mu.Lock()
	defer p.siblings.mu.Unlock()
	p.siblings.clients[c] = time.Now()
	if len(p.station.Siblings()) > 0 {
		p.tellSiblings(c)
	}
	return func() {
		p.siblings.mu.Lock()
		defer p.siblings.mu.Unlock()
		delete(p.siblings.clients, c)
	}
}

func (p *places) tellSiblings(c *caller) {
	// A machine that loses its power closes no link, so the site's own clients must notice the silence.
	news := &proto.PlaceFrame_Siblings{Addresses: p.station.Siblings(), Often: c.site == p.site}
	if news.Often {
		c.SpeakOften()
	}
	c.Send((&proto.PlaceFrame{Body: &proto.PlaceFrame_Siblings_{Siblings: news}}).Frame())
}
