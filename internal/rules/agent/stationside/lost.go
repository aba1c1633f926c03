package stationside

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// missing accounts for an id that this dock has no record of. If it bears the mark of a dock that the site had
// on an earlier disk, the agent is lost. Nothing else is known of it then, so it is shown as the caller's.
func (d *Dock) missing(r kv.Reader, caller *proto.Identity, id string) (*proto.AgentLeg, error) {
	at := Cursor(r)
	past := at.GetPast()
	notFound := fault.NotFound.Errorf("there is no agent %s; a result is kept for up to %.0f hours", id, agent.Retention.Hours())
	if len(past.GetDocks()) == 0 || agent.HomeOf(id) != d.site || agent.Marked(id, at.Dock) {
		return nil, notFound
	}
	if !slices.ContainsFunc(past.Docks, func(dock uint64) bool { return agent.Marked(id, dock) }) {
		return nil, fault.NotFound.Errorf("%w; if an older baton submitted it before %s, it went with the last disk of %s",
			notFound, time.Unix(0, past.Heard).UTC().Format(time.RFC3339), d.site)
	}
	why := fault.Lost.Errorf("the station %s lost its data directory, and with it the agent and any result; check what the agent did, and run it again", d.site)
	return &proto.AgentLeg{
		Id:      id,
		Owner:   caller.Name,
		Site:    d.site,
		State:   proto.AgentState_AGENT_STATE_LOST,
		Outcome: agent.Failure(proto.AgentState_AGENT_STATE_LOST, why),
		Home:    &proto.AgentLeg_Home{Ended: past.Heard},
	}, nil
}
