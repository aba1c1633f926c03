package dock

import (
	"context"
	"errors"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
	"github.com/baton/baton/internal/rules/identity"
)

// submit accepts an agent, a batch or a schedule, or says what the caller must do first.
// MarkedFor is the number of the dock whose mark the caller has put in the id. It is nil from a caller that marks none.
func (d *Dock) submit(ctx context.Context, caller *proto.Identity, signed *proto.Signed, markedFor *uint64) (*proto.AgentAnswer, error) {
	body, plan, err := d.open(ctx, caller, signed)
	if err != nil {
		return nil, err
	}
	if agent.IsLater(plan) {
		if err := d.upgraded("a batch, a schedule or a dependency"); err != nil {
			return nil, err
		}
	}
	if full := d.room(); full != nil { // a repeat takes no room, and must get the answer that the first one got
		if repeat, _ := look(d, func(r kv.Reader) bool { return isRepeat(r, plan) }); !repeat {
			return nil, full
		}
	}
	if len(plan.After) > 0 && plan.Schedule == nil {
		// Asking other sites takes time, so it is left until nothing else stands in the way.
		ready, _ := look(d, func(r kv.Reader) bool {
			return !isRepeat(r, plan) && !needsMark(r, plan, markedFor) && stationside.Missing(r, plan) == nil
		})
		if ready {
			if err := d.checkAfter(ctx, caller, plan.After); err != nil {
				return nil, err
			}
		}
	}
	accept := func(tx kv.Txn, now int64) (*proto.AgentAnswer, error) {
		if needsMark(tx, plan, markedFor) {
			return &proto.AgentAnswer{Dock: stationside.Cursor(tx).GetDock(), Missing: stationside.Missing(tx, plan)}, nil
		}
		missing, err := d.rules.Submit(tx, now, body, plan)
		return &proto.AgentAnswer{Missing: missing}, err
	}
	if plan.Batch.GetEverySite() {
		_ = d.refresh(ctx) // a site that is cut off goes by what it last heard
	}
	answer, err := whileOpen(d, accept)
	if errors.Is(err, fault.NotFound) && d.refresh(ctx) == nil { // the site may be new
		return whileOpen(d, accept)
	}
	return answer, err
}

func isRepeat(r kv.Reader, plan *proto.AgentPlan) bool { return stationside.LoadLeg(r, plan.Id) != nil }

// needsMark reports whether the caller must sign a new agent again, with this dock's mark in its id.
func needsMark(r kv.Reader, plan *proto.AgentPlan, markedFor *uint64) bool {
	return markedFor != nil && *markedFor != stationside.Cursor(r).GetDock() && !isRepeat(r, plan)
}

// open checks a signed plan, and the caller's right to run it.
func (d *Dock) open(ctx context.Context, caller *proto.Identity, signed *proto.Signed) (*proto.AgentBody, *proto.AgentPlan, error) {
	if signed.GetSigner() != caller.Name {
		return nil, nil, fault.Denied.Errorf("the agent's signature is not that of %s; only its owner may submit an agent", caller.Name)
	}
	owner, err := d.endorsement(ctx, caller)
	if err != nil {
		return nil, nil, err
	}
	// Workers go by what the hubs have signed of the owner. A key that is newer than that would mean nothing to them.
	vouched := agent.Endorsed(owner)
	keyIsNewer := len(signed.Bearer) > 0 && vouched.Revision < caller.Revision && identity.FindBearerKey(vouched, signed.Bearer) == nil
	if keyIsNewer {
		return nil, nil, fault.Unavailable.Errorf("the hubs have yet to vouch for this bearer key to %s; check that station's link to them", d.Site)
	}
	body := &proto.AgentBody{Plan: signed, Owner: owner}
	plan, err := agent.Open(body, d.Pin)
	if err != nil {
		return nil, nil, err
	}
	return body, plan, agent.Allow(caller, plan)
}
