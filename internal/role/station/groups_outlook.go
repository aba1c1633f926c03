package station

// This file tells a sender what it can spare the station.

import (
	"sync"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/stationside"
)

// stuckAfter is how long a log may take none of a route's batches before the route counts as stuck.
// A link to it proves nothing: the member at its other end may have no majority, or no room.
const stuckAfter = time.Second

// routeBoard shows how the spool's routes stand. Clients read it, so that they never wait for the spool's disk.
type routeBoard struct {
	mu     sync.Mutex
	routes map[stationside.RouteID]routeState
}

type routeState struct {
	spell string    // "" if the spool has no batch of the route
	moved time.Time // when that began, or the log last took a batch
}

// show gives a route's spell as it is now. Taken says that its log has just taken a batch.
func (b *routeBoard) show(id stationside.RouteID, spell string, taken bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case spell == "":
		delete(b.routes, id)
	case taken || spell != b.routes[id].spell:
		b.routes[id] = routeState{spell: spell, moved: time.Now()}
	}
}

func (b *routeBoard) state(id stationside.RouteID) routeState {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.routes[id]
}

// outlook returns the spell that a route is in, or "", and whether its batches wait for a log that takes none.
func (p *spool) outlook(id stationside.RouteID) (spell string, stuck bool) {
	state := p.board.state(id)
	linked := p.station.wing(p.station.siteOfGroup(id.Ref)).relay.linked()
	overdue := state.spell != "" && time.Since(state.moved) >= stuckAfter
	return state.spell, !linked || overdue
}

// outlook answers a sender's question.
func (c *groupClient) outlook(question *proto.GroupOutlook) *proto.GroupOutlook {
	s := c.groups.station
	// Names are placed only under version 2, and the table may say so before the next comparison of clocks does.
	answer := &proto.GroupOutlook{MoreKeys: s.hubs.relay.clock.rules.Load() >= 2 || len(s.places.table().GetPlacements()) > 0}
	for _, route := range question.Routes {
		id := stationside.RouteID{Sender: c.identity().Name, Ref: group.RefOf(route)}
		if spell, stuck := c.groups.spool.outlook(id); spell != "" {
			answer.Routes = append(answer.Routes, &proto.GroupOutlook_Route{Realm: route.Realm, Group: route.Group, Spell: spell, Stuck: stuck})
		}
	}
	return answer
}
