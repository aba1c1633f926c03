package station

import (
	"cmp"
	"context"
	"encoding/hex"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/link/hindrance"
	"github.com/baton/baton/internal/rules/identity"
)

// Door is a way in for a protocol other than Baton's own. The station knows no more of one than this.
type Door struct {
	// Routes adds the door's routes to the port's.
	Routes func(*http.ServeMux)
	// Run, if set, does the door's own work until ctx ends. An error stops the station.
	Run func(ctx context.Context) error
}

// Doors makes the doors of a station. It is called once, before the station runs.
type Doors func(*Station) []Door

// runDoors runs the doors until ctx ends. They also stop as soon as a clean stop begins, so that their callers go elsewhere.
func (s *Station) runDoors(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stopWatching := context.AfterFunc(s.leaving, cancel)
	defer stopWatching()

	tasks, ctx := errgroup.WithContext(ctx)
	for _, door := range s.doors {
		if door.Run != nil {
			tasks.Go(func() error { return door.Run(ctx) })
		}
	}
	return tasks.Wait()
}

// Name returns the station's name.
func (s *Station) Name() string { return s.Self.Name }

// SpoolName names the station's spool. A station that is enrolled again on a new disk keeps its name, but has a new key.
func (s *Station) SpoolName() string {
	return s.Self.Name + "-" + hex.EncodeToString(identity.Public(s.Self.Key())[:8])
}

// Hindrance returns why the hubs do not answer, or nil if the station knows of no reason.
func (s *Station) Hindrance() error {
	return cmp.Or(s.hubs.hindrance.Explain(nil), hindrance.Doubt(s.hubs.hindrance.Get()))
}
