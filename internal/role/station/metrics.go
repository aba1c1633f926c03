package station

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/metrics"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/identity"
	lockside "github.com/baton/baton/internal/rules/lock/stationside"
	"github.com/baton/baton/internal/rules/place"
)

// censusPatience keeps a dock that waits for its disk from holding up the other figures.
const censusPatience = 2 * time.Second

// counters are the figures that cannot be read off the station's state.
type counters struct {
	hubLinks, lentGrants, recordedGrants, messages atomic.Uint64
}

func (s *Station) serveMetrics(w http.ResponseWriter, r *http.Request) {
	key, err := s.Authenticate(r)
	if err == nil {
		err = identity.Allow(key.rights.id, identity.Metrics, s.Self.Name)
	}
	switch {
	case err == nil:
		s.Metrics.ServeHTTP(w, r)
	case errors.Is(err, fault.Denied):
		wire.Refuse(w, http.StatusForbidden, err)
	case errors.Is(err, fault.Unavailable):
		wire.Refuse(w, http.StatusServiceUnavailable, err)
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		wire.Refuse(w, http.StatusUnauthorized, err)
	}
}

func (s *Station) report(r metrics.Report) {
	var (
		locks  lockside.Census
		linked bool
	)
	for _, w := range s.allWings() {
		w.locks.mu.Lock()
		its := w.locks.rules.Census()
		linked = linked || (w == s.hubs && w.locks.hub != nil)
		w.locks.mu.Unlock()
		locks.Leases += its.Leases
		locks.Batons += its.Batons
		locks.Holders += its.Holders
		locks.Waiters += its.Waiters
	}
	r.Flag("ready", "Whether the station has a hub and a lease, and is not stopping.", s.Unready() == nil)
	r.Flag("hub_linked", "Whether the station has a link to a hub.", linked)
	r.Counter("hub_links_total", "Links that the station has made to a hub.", s.counters.hubLinks.Load())
	r.Gauge("clients", "Links of users and admins.", s.directory.clientLinks())
	r.Flag("disk_low", "Whether the disk is too full for the database to grow.", s.DB.Room() != nil)

	const grants = "Grants sent to clients: lent ones by the station itself, and recorded ones from the hubs' log."
	r.Counter("lock_grants_total", grants, s.counters.lentGrants.Load(), "kind", "lent")
	r.Counter("lock_grants_total", grants, s.counters.recordedGrants.Load(), "kind", "recorded")
	r.Gauge("lock_leases", "Clients' leases at this station.", locks.Leases)
	r.Gauge("lock_batons", "Locks that are lent to this station.", locks.Batons)
	r.Gauge("lock_holders", "Lent holds at this station.", locks.Holders)
	r.Gauge("lock_waiters", "Requests that wait at this station for a baton.", locks.Waiters)

	r.Counter("messages_received_total", "Messages from clients, repeats included.", s.counters.messages.Load())
	r.Gauge("spool_bytes", "Room taken by stored messages that wait for the hubs.", int(s.groups.spool.size.Load()))
	r.Gauge("spool_limit_bytes", "Room that the spool may take.", s.groups.spool.rules.Limit)

	s.reportPlaces(r)

	ctx, cancel := context.WithTimeout(context.Background(), censusPatience)
	defer cancel()
	if agents, ok := s.agents.dock.Census(ctx); ok {
		reportAgents(r, agents)
	}
}

func (s *Station) reportPlaces(r metrics.Report) {
	if own := s.places.own.Load(); own != nil {
		r.Flag("site_is_leader", "Whether this station leads its site's log.", own.Leads())
	}
	views, _ := s.places.ownViews() // a failure of the disk shows elsewhere
	for _, view := range views {
		prefix := view.Placement.GetPrefix()
		r.Flag("place_serving", "Whether this site decides the names under a prefix.", view.State != place.Lost, "prefix", prefix)
		if view.Behind != nil {
			r.Gauge("place_copy_behind", "Entries under a prefix that the hubs' copy lacks or, if none, other changes.", int(*view.Behind), "prefix", prefix)
		}
	}
}

func reportAgents(r metrics.Report, c stationside.Census) {
	const unfinished = "Unfinished agents and clones. One that is away is at another site, or waits for its clones."
	r.Gauge("agents", unfinished, c.Queued, "state", "queued")
	r.Gauge("agents", unfinished, c.Running, "state", "running")
	r.Gauge("agents", unfinished, c.Away, "state", "away")
	for _, state := range []proto.AgentState{
		proto.AgentState_AGENT_STATE_DONE, proto.AgentState_AGENT_STATE_FAILED, proto.AgentState_AGENT_STATE_TIMED_OUT,
		proto.AgentState_AGENT_STATE_CANCELLED, proto.AgentState_AGENT_STATE_LOST,
	} {
		r.Counter("agents_ended_total", "Agents with their home here that have ended.", c.Ended[state], "state", agent.StateName(state))
	}
	r.Gauge("workers", "Workers at this site.", c.Workers)
	r.Gauge("worker_slots", "Slots of the workers that are not draining.", c.Slots)
	r.Gauge("worker_slots_busy", "Slots in which a step is running.", c.Busy)
}

func (d *directory) clientLinks() (count int) {
	for _, c := range d.mirror.Callers() {
		if !identity.IsNode(c.identity().Role) {
			count++
		}
	}
	return count
}
