package hubside

// This file answers for agents that no dock has any more, so that they are reported as lost and not as unknown.

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

// Obituary answers a request about an agent that has gone with a disk or a station. Home is the site in its id.
// It returns nil for any other agent, and for a request that names none.
func Obituary(r kv.Reader, home string, ask *proto.AgentAsk, now int64) *proto.AgentAnswer {
	id := cmp.Or(ask.GetShow(), ask.GetFollow().GetId(), ask.GetCancel(), ask.GetUrgency().GetId(), ask.GetRetry().GetId())
	site, fate := lostAt(r, home, id)
	if site == "" {
		return nil
	}
	why := fault.Lost.Errorf("the station %s %s, and with it the agent and any result; check what the agent did, and run it again", site, fate)
	lost := proto.AgentState_AGENT_STATE_LOST
	switch ask.Body.(type) {
	case *proto.AgentAsk_Follow_:
		return &proto.AgentAnswer{News: &proto.AgentAnswer_News{Outcome: agent.Failure(lost, why)}}
	case *proto.AgentAsk_Show:
		return &proto.AgentAnswer{Agents: []*proto.AgentStatus{{Id: id, Owner: ask.Caller, Site: site, State: lost, Why: why.Error(), Ended: now}}}
	case *proto.AgentAsk_Cancel: // as for any agent that has ended
		return new(proto.AgentAnswer)
	default:
		return &proto.AgentAnswer{Error: fault.Encode(fault.Conflict.Errorf("%s", why.Error()))}
	}
}

// lostAt follows an agent from its home through each heir. It returns the station that took it with it and how, or "".
func lostAt(r kv.Reader, home, id string) (site, fate string) {
	const diskLost, removed = "lost its data directory", "was removed from the cluster"
	box := mailbox(r, home)
	gaveID := func(dock uint64) bool { return agent.Marked(id, dock) }
	if slices.ContainsFunc(box.FormerDocks, gaveID) {
		return home, diskLost
	}
	if !gaveID(box.Dock) {
		return "", ""
	}
	site = home
	for range maxSuccessions {
		if agent.IsSite(identity.Find(r, site)) {
			break
		}
		if box.Heir == "" {
			return site, removed
		}
		next := mailbox(r, box.Heir)
		if uint64(len(next.FormerDocks)) > box.HeirDisks {
			return box.Heir, diskLost
		}
		site, box = box.Heir, next
	}
	return "", ""
}
