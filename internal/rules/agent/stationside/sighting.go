package stationside

// This file keeps a home told of its legs that are away. Nothing depends on the arrival of such news.

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// Sight returns what the home of a visitor should hear, with its log from an offset. It is nil if the leg has left.
func (d *Dock) Sight(r kv.Reader, id string, offset uint64) *proto.AgentSighting {
	leg := LoadLeg(r, id)
	if leg == nil || leg.Home != nil { // the log of one that this dock has since inherited is not a visitor's
		return nil
	}
	return &proto.AgentSighting{
		Leg:       agent.Glimpse(leg),
		Site:      d.site,
		Obstacle:  d.obstacle(id),
		LogOffset: offset,
		Log:       readLog(r, id, offset, logPiece),
	}
}

// Sighted records news of a leg that is away, and returns the offset of its log that is wanted next.
func (d *Dock) Sighted(tx kv.Txn, s *proto.AgentSighting) (logged uint64) {
	seen := s.GetLeg()
	if _, absent := d.absent[seen.GetId()]; !absent {
		return agent.MaxLog
	}
	t := loadTrip(tx, seen.Id)
	if t == nil || t.Home.Away == "" || t.Home.Again {
		return agent.MaxLog
	}
	stale := seen.Hop < t.Hop
	// Only the leg's own return can end it, so a sighting of a final state is as wrong as one of a step that it lacks.
	impossible := int(seen.Step) >= len(t.plan.Steps) || seen.State.Final()
	if stale || impossible {
		return agent.MaxLog
	}
	if seen.Hop > t.Hop || seen.State != proto.AgentState_AGENT_STATE_MOVING { // word of a move may come after word of the arrival
		t.follow(seen)
		t.State = seen.State
		t.Hop = seen.Hop
		t.Home.Away = s.Site
		t.Home.Obstacle = s.Obstacle
	}
	d.hear(tx, t, s.LogOffset, s.Log)
	kv.Save(tx, legs.Text(t.Id), t.AgentLeg)
	d.changed(t.Id)
	return t.Home.Logged
}

// hear adds what is new in a piece of the log of a leg that is away.
func (d *Dock) hear(tx kv.Txn, t *trip, offset uint64, piece []byte) {
	end := offset + uint64(len(piece))
	leavesNoHole := offset <= t.Home.Logged
	if leavesNoHole && end > t.Home.Logged {
		appendHomeLog(tx, t.Id, t.Base, piece[t.Home.Logged-offset:])
		t.Home.Logged = end
	}
}

// follow brings a home's record up to date with where its leg was seen.
func (t *trip) follow(seen *proto.AgentLeg) {
	t.Step = seen.Step
	t.StepName = seen.StepName
	t.Site = seen.Site
	t.Attempts = seen.Attempts
	t.Route = seen.Route
}
