package station

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/site"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

// placesKey has the table that the station routes by, so that it can start with no hub in reach.
var placesKey = kv.Table("station/places")

// places is the station's table of placements, and the log of its own site if it has one.
type places struct {
	station *Station
	current atomic.Pointer[proto.Places]
	changed bell.Bell

	// mu is held to found the site's log, and to give identities to it and to the mirror, so that it misses none.
	mu      sync.Mutex
	own     atomic.Pointer[site.Site]
	founded chan struct{}  // closed once own is set
	serving sync.WaitGroup // the log's ends of the station's own links to it
	failure chan error     // takes what must stop the station

	// telling is held while a table goes to clients, so that each gets the tables in order.
	telling sync.Mutex
	routes  *proto.Places // as clients have it
	clients map[*caller]bool
}

func newPlaces(s *Station) (*places, error) {
	p := &places{station: s, founded: make(chan struct{}), failure: make(chan error, 1), clients: map[*caller]bool{}}
	table := new(proto.Places)
	err := s.DB.Local().View(func(r kv.Reader) error {
		if stored := kv.Load[proto.Places](r, placesKey); stored != nil {
			table = stored
		}
		return nil
	})
	p.current.Store(table)
	p.routes = place.Routes(table)
	return p, err
}

// table returns the latest table. The caller must not change it.
func (p *places) table() *proto.Places { return p.current.Load() }

// run runs the site's log, from when there is one until ctx ends.
func (p *places) run(ctx context.Context) (err error) {
	defer p.serving.Wait()
	exists, err := site.Exists(p.station.DB)
	if err == nil && exists {
		err = p.start(ctx, 0)
	}
	if err == nil {
		bell.Wait(ctx, p.founded)
	}
	p.mu.Lock() // for one that is being started just now
	own := p.own.Load()
	p.mu.Unlock()
	if own == nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err != nil {
		stop()
	}
	ended := make(chan error, 1)
	go func() { ended <- own.Run(ctx) }()
	select {
	case failure := <-ended:
		return cmp.Or(err, failure)
	case failure := <-p.failure:
		stop()
		return errors.Join(failure, <-ended)
	}
}

// start starts the site's log, unless it is running. Now is the hubs' time, or 0.
func (p *places) start(ctx context.Context, now int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.own.Load() != nil || ctx.Err() != nil {
		return ctx.Err()
	}
	s := p.station
	own, err := site.Start(site.Config{Name: s.Self.Name, Pin: s.Self.Pin, DB: s.DB, Present: s.present, Log: s.Log}, now)
	if err != nil {
		return err
	}
	p.own.Store(own)
	// Nothing would start the log a second time, so the end of the link that asked for it must not stop this halfway.
	if err := p.copyIdentities(context.WithoutCancel(ctx), own); err != nil {
		return err
	}
	close(p.founded)
	s.wing(s.Self.Name)
	return nil
}

// awaitOwn returns the site's log once it has started, or nil if the site has none.
func (p *places) awaitOwn(ctx context.Context) (*site.Site, error) {
	exists, err := site.Exists(p.station.DB)
	if err != nil || !exists {
		return nil, err
	}
	if !bell.Wait(ctx, p.founded) {
		return nil, context.Cause(ctx)
	}
	return p.own.Load(), nil
}

// copyIdentities gives the site's log those of the mirror's identities that it lacks.
func (p *places) copyIdentities(ctx context.Context, own *site.Site) error {
	var lacking []*proto.Identity
	err := own.View(func(log kv.Reader) error {
		return p.station.DB.Local().View(func(mirror kv.Reader) error {
			for id := range identity.All(mirror) {
				if id.Revision > identity.Find(log, id.Name).GetRevision() {
					lacking = append(lacking, id)
				}
			}
			return nil
		})
	})
	for page := range slices.Chunk(lacking, identity.PageSize) {
		if err == nil {
			err = own.Learn(ctx, &proto.IdentityFrame_Directory{Identities: page})
		}
	}
	return err
}

// learn gives identities to the site's log, and then calls mirror. So the log knows every caller that the station admits.
func (p *places) learn(news *proto.IdentityFrame_Directory, mirror func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if own := p.own.Load(); own != nil {
		if err := own.Learn(context.Background(), news); err != nil {
			return err
		}
	}
	return mirror()
}

// dialOwn opens one of the station's own links to its site's log, once there is one.
func (p *places) dialOwn(ctx context.Context, bulk bool) (*wire.Conn, error) {
	if !bell.Wait(ctx, p.founded) {
		return nil, fault.Unavailable.Errorf("this station has no log of its own")
	}
	ours, theirs := wire.Pipe()
	p.serving.Go(func() { p.own.Load().Serve(theirs, p.station.Self.Name, bulk) }) // it ends when the wing closes its end
	return ours, nil
}

// adopt makes a table the one to route by, unless the station has a later one.
func (p *places) adopt(table *proto.Places) error {
	if table.Revision <= p.table().Revision {
		return nil
	}
	err := p.station.DB.Local().Update(store.Sync, func(tx kv.Txn) error {
		kv.Save(tx, placesKey, table)
		return nil
	})
	if err != nil {
		return err
	}
	p.current.Store(table)
	p.changed.Ring()
	p.station.groups.reroute()
	p.tellClients(place.Routes(table))
	return nil
}

func (p *places) tellClients(routes *proto.Places) {
	p.telling.Lock()
	defer p.telling.Unlock()
	same := func(a, b *proto.Placement) bool { return proto.Equal(a, b) }
	if slices.EqualFunc(routes.Placements, p.routes.Placements, same) { // only a move's phase has changed
		return
	}
	p.routes = routes
	for c := range p.clients {
		c.Send((&proto.PlaceFrame{Body: &proto.PlaceFrame_Places{Places: routes}}).Frame())
	}
}

// subscribe gives first the table, and then sends a caller each later one until leave is called.
func (p *places) subscribe(c *caller, first func(routes *proto.Places)) (leave func()) {
	p.telling.Lock()
	defer p.telling.Unlock()
	first(p.routes)
	p.clients[c] = true
	return func() {
		p.telling.Lock()
		defer p.telling.Unlock()
		delete(p.clients, c)
	}
}

// SiteOf returns the site whose log decides a set of locks, or "" for the hubs'. It fails if no one log does.
func (s *Station) SiteOf(set []string) (string, error) { return place.SiteOfSet(s.places.table(), set) }
