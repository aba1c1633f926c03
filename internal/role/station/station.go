// Package station serves a site's clients and workers, and links them to the hubs.
//
// It routes and does I/O; the rules are in each service's own package. It keeps its records in the local space of the
// node's database. It has a wing for each log that its clients use (wing.go), and routes by the table of placements
// (places.go). If names are placed at its site, it runs that site's log too. It knows no door: whoever starts it mounts those.
package station

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/metrics"
	"github.com/baton/baton/internal/base/steady"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/place"
)

// Config is what a station needs, whether it stands alone or is inside a hub.
type Config struct {
	Self *node.Self
	// Address is where clients reach it.
	Address string
	// PagesURL is where browsers do.
	PagesURL string
	// The station keeps its records in DB's local space, and its files in Dir.
	Dir *store.Dir
	DB  *store.DB
	// Inside says that it is in a hub, which is then the only one that Dial reaches. Otherwise Self finds the hubs.
	Inside bool
	Dial   func(ctx context.Context, address string, route wire.Route) (*wire.Conn, error)
	// Upgraded, if set, returns an error while an older program may still be started on Dir. Its argument is what is refused.
	Upgraded func(what string) error
	// Slice is how long a station serves its own waiters while another waits for the baton.
	Slice time.Duration
	// SpoolBytes bounds the stored messages that wait for the hubs; 0 means the default.
	SpoolBytes int64
	// Metrics is shown at /metrics, with the station's figures added; nil means a new registry.
	Metrics *metrics.Registry
	Log     *slog.Logger
	// Doors, if set, makes the ways in for other protocols.
	Doors Doors
}

// Station is a running station.
type Station struct {
	Config
	uplink    uplink
	hubs      *wing
	wings     wings // the others
	places    *places
	clock     *steady.Clock
	directory directory
	halves    publicHalves
	accounts  accounts
	workers   workerRoll
	groups    *groups
	agents    *agents
	doors     []Door
	passesMu  sync.Mutex // is held to change a pass, so that each is spent once

	counters counters

	leaving context.Context // ends when a clean stop begins
	leave   context.CancelFunc
}

// New loads a station's state.
func New(config Config) (*Station, error) {
	s, err := newRouter(config)
	if err != nil {
		return nil, err
	}
	s.groups, err = newGroups(s)
	if err != nil {
		return nil, err
	}
	s.agents = newAgents(s)
	if s.Metrics == nil {
		s.Metrics = metrics.New()
	}
	s.Metrics.Add(s.report)
	if s.Doors != nil {
		s.doors = s.Doors(s)
	}
	return s, nil
}

// newRouter returns a station that knows which log has a name, and has no service yet.
func newRouter(config Config) (s *Station, err error) {
	s = &Station{Config: config, clock: steady.New()}
	s.uplink.first = node.NewFirstLink()
	s.directory = newDirectory(s)
	s.leaving, s.leave = context.WithCancel(context.Background())
	s.hubs = newWing(s, place.Hubs)
	s.wings.bySite = map[string]*wing{}
	s.places, err = newPlaces(s)
	return s, err
}

// Routes adds the station's routes to a port's.
func (s *Station) Routes(mux *http.ServeMux) {
	mux.HandleFunc("GET "+wire.ClientRoute.Path, s.untilLeaving(s.serveClient))
	mux.HandleFunc("GET "+wire.WorkerRoute.Path, s.serveWorker)
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	for _, door := range s.doors {
		door.Routes(mux)
	}
}

// Run works until ctx ends, or until the station cannot go on.
func (s *Station) Run(ctx context.Context) error {
	defer s.places.serving.Wait() // those links end with the wings
	tasks, ctx := errgroup.WithContext(ctx)
	for _, run := range []func(context.Context) error{s.keepLinked, s.hubs.locks.run, s.runWings, s.places.run, s.groups.run, s.agents.run, s.tendPasses, s.runDoors} {
		tasks.Go(func() error { return run(ctx) })
	}
	return tasks.Wait()
}
