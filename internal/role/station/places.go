package station

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/site"
	"github.com/baton/baton/internal/rules/place"
)

// placesKey has the table that the station routes by, so that it can start with no hub in reach.
var placesKey = kv.Table("station/places")

// probation is how long a station that starts gives the hubs to say that its site's log is an old copy, before it serves that.
const probation = 3 * time.Second

// places is the station's table of placements, and the log of its own site if it has one.
type places struct {
	station *Station
	current atomic.Pointer[proto.Places]
	changed bell.Bell

	// site is the name of the station's own.
	site     string
	adopting sync.Mutex

	// mu is held to start the site's log, and to give identities to it and to the mirror, so that it misses none.
	mu       sync.Mutex
	owed     *proto.IdentityFrame_Directory // not nil while the log may lack some that the mirror has; only its Epoch is used
	running  atomic.Pointer[site.Site]      // the log, from when it has started
	started  chan struct{}                  // closed once running is set
	own      atomic.Pointer[site.Site]      // the same, from when it has the state
	founded  chan struct{}                  // closed once own is set
	siblings siblings
	serving  sync.WaitGroup // the log's ends of the station's own links to it
	failure  chan error     // takes what must stop the station

	// onProbation ends when the log has been compared with the hubs, or they have proved to be out of reach.
	onProbation  context.Context
	endProbation context.CancelFunc

	// telling is held while a table goes to clients, so that each gets the tables in order.
	telling sync.Mutex
	routes  *proto.Places // as clients have it
	clients map[*caller]bool
}

func newPlaces(s *Station) (*places, error) {
	p := &places{
		station: s, site: s.Self.Site(), started: make(chan struct{}), founded: make(chan struct{}), failure: make(chan error, 1),
		clients: map[*caller]bool{}, siblings: newSiblings(),
	}
	p.onProbation, p.endProbation = context.WithCancel(context.Background())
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
	defer time.AfterFunc(probation, p.endProbation).Stop()
	exists, err := site.Exists(p.station.DB)
	if err == nil && exists {
		err = p.start(ctx, 0, 0)
	}
	if err == nil {
		bell.Wait(ctx, p.started)
	}
	p.mu.Lock() // for one that is being started just now
	own := p.running.Load()
	p.mu.Unlock()
	if own == nil {
		return err
	}

	var tending sync.WaitGroup
	defer tending.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err != nil {
		stop()
	}
	tending.Go(func() { p.fail(p.tend(ctx, own)) })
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

// start starts the site's log, unless it is running. Log and now are the hubs' word on its id and on the time, or 0.
func (p *places) start(ctx context.Context, log uint64, now int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running.Load() != nil || ctx.Err() != nil {
		return ctx.Err()
	}
	s := p.station
	own, err := site.Start(site.Config{
		Self: s.Self, Address: s.Address, DB: s.DB, Mirrored: s.directory.find, Survey: s.boundedSurvey, Present: s.present, Log: s.Log,
	}, log, now)
	if err != nil {
		return err
	}
	p.running.Store(own)
	close(p.started)
	if own.HasState() {
		// Nothing would start the log a second time, so the end of the link that asked for it must not stop this halfway.
		p.open(context.WithoutCancel(ctx), own)
	}
	return nil
}

// open puts the site's log to use, once it has the state. The caller holds mu.
func (p *places) open(ctx context.Context, own *site.Site) {
	p.own.Store(own)
	p.owed = new(proto.IdentityFrame_Directory)
	if !own.HasSiblings() { // otherwise it has to wait for them
		p.payOwed(ctx, own)
	}
	p.station.wing(p.site).locks.borrowNothing(own.HasSiblings())
	close(p.founded)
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

// dialOwn opens one of the station's own links to its site's log, once there is one.
func (p *places) dialOwn(ctx context.Context, bulk bool) (*wire.Conn, error) {
	if !bell.Wait(ctx, p.founded) {
		return nil, fault.Unavailable.Errorf("this station has no log of its own")
	}
	// One old copy among several stations is brought up to date by the others.
	if !p.own.Load().HasSiblings() && !bell.Wait(ctx, p.onProbation.Done()) {
		return nil, context.Cause(ctx)
	}
	ours, theirs := wire.Pipe()
	p.serving.Go(func() { p.own.Load().Serve(theirs, p.station.Self.Name, bulk) }) // it ends when the wing closes its end
	return ours, nil
}

// adopt makes a table the one to route by, unless the station has a later one.
func (p *places) adopt(table *proto.Places) error {
	p.adopting.Lock()
	defer p.adopting.Unlock()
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

// Places returns the table of placements. The caller must not change it.
func (s *Station) Places() *proto.Places { return s.places.table() }

// SiteOf returns the site whose log decides a set of locks, or "" for the hubs'. It fails if no one log does.
func (s *Station) SiteOf(set []string) (string, error) { return place.SiteOfSet(s.places.table(), set) }
