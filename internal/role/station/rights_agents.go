package station

import (
	"context"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/dock"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

// askDock has a dock answer a caller's request, and holds a bearer key to its rights if that dock is another site's.
// This site's own dock is given the key's rights, and needs no help.
func (c *caller) askDock(ctx context.Context, here string, ask *proto.AgentAsk, answer dock.Answerer) (*proto.AgentAnswer, error) {
	rights, byKey := c.keyRights()
	narrowed := byKey && len(identity.FindBearerKey(rights.id, c.bearer).GetRights()) > 0
	elsewhere := ask.Site != "" && ask.Site != here
	if !narrowed || !elsewhere {
		return answer(ctx, ask)
	}
	ask.Bearer = c.bearer
	return rights.askElsewhere(ctx, ask, answer)
}

// askElsewhere is for a key that lists rights. The request names the key, but a site that has yet to be upgraded takes it
// for its identity, and if that is an admin, would let it see and cancel anybody's agents.
func (k keyRights) askElsewhere(ctx context.Context, ask *proto.AgentAsk, answer dock.Answerer) (*proto.AgentAnswer, error) {
	var id string
	switch body := ask.Body.(type) {
	case *proto.AgentAsk_Show:
		return k.showOwn(ctx, ask.Site, body.Show, answer)
	case *proto.AgentAsk_Follow_:
		id = body.Follow.GetId()
	case *proto.AgentAsk_Cancel:
		id = body.Cancel
	case *proto.AgentAsk_Urgency_:
		id = body.Urgency.GetId()
	default:
		// A plan is checked against the key that signed it. It takes the hash to read a blob, and only an agent's outcome
		// tells that. The other kinds of request are known only to sites that go by the key.
		return answer(ctx, ask)
	}
	if _, err := k.showOwn(ctx, ask.Site, agent.Root(id), answer); err != nil {
		return nil, err
	}
	return answer(ctx, ask)
}

// showOwn describes an agent as its site would to a user: only to its owner, and without the names of workers.
func (k keyRights) showOwn(ctx context.Context, site, id string, answer dock.Answerer) (*proto.AgentAnswer, error) {
	shown, err := answer(ctx, &proto.AgentAsk{Site: site, Body: &proto.AgentAsk_Show{Show: id}})
	if err != nil {
		return nil, err
	}
	if len(shown.GetAgents()) != 1 {
		return nil, wire.Unexpected()
	}
	status := shown.Agents[0]
	if status.Owner != k.id.Name {
		return nil, fault.Denied.Errorf("the agent %s is not %s's; use its owner's key, or an admin's that lists no rights", id, k.id.Name)
	}
	hideWorkers(status)
	return shown, nil
}

func hideWorkers(status *proto.AgentStatus) {
	for _, visit := range status.Route {
		visit.Worker = ""
	}
	for _, clone := range status.Clones {
		hideWorkers(clone)
	}
}
