package agent

import (
	"bytes"
	"sync/atomic"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// laterDispatch is added to the dispatch of a plan that is a batch or a schedule, or that comes after others.
// A server that knows nothing of those would pass over their fields, and run the plan once, at once.
// It refuses a dispatch that it does not know, and says that it needs upgrading.
const laterDispatch = 100

// IsLater reports whether a plan is of a kind that the first release lacks.
func IsLater(plan *proto.AgentPlan) bool {
	return plan.Batch != nil || plan.Schedule != nil || len(plan.After) > 0
}

// Seal signs a plan.
func Seal(creds *identity.Creds, plan *proto.AgentPlan) (*proto.Signed, error) {
	if IsLater(plan) {
		plan = proto.Clone(plan)
		plan.Dispatch += laterDispatch
	}
	return creds.Seal(identity.ForAgent, plan)
}

// PlanOf returns the plan in a body that Open has accepted before.
func PlanOf(body *proto.AgentBody) (*proto.AgentPlan, error) {
	plan := new(proto.AgentPlan)
	err := proto.Unmarshal(body.GetPlan().GetPayload(), plan)
	restoreDispatch(plan)
	return plan, err
}

func restoreDispatch(plan *proto.AgentPlan) {
	if plan.Dispatch >= laterDispatch {
		plan.Dispatch -= laterDispatch
	}
}

// opened is a body that Open has accepted.
type opened struct {
	body *proto.AgentBody
	pin  []byte
	plan *proto.AgentPlan
}

// openedBatches has the latest bodies of batches, since the same one comes with each member.
var openedBatches [64]atomic.Pointer[opened]

// Open returns the plan in a body, if it is well formed, its owner signed it, and the cluster says that the owner may run it.
// The plan must not be changed.
func Open(body *proto.AgentBody, pin []byte) (*proto.AgentPlan, error) {
	signature := body.GetPlan().GetSignature()
	if len(signature) == 0 {
		return open(body, pin)
	}
	place := &openedBatches[int(signature[0])%len(openedBatches)]
	if known := place.Load(); known != nil && bytes.Equal(known.pin, pin) && proto.Equal(known.body, body) {
		return known.plan, nil
	}
	plan, err := open(body, pin)
	if err == nil && plan.Batch != nil {
		place.Store(&opened{body: proto.Clone(body), pin: pin, plan: plan})
	}
	return plan, err
}

func open(body *proto.AgentBody, pin []byte) (*proto.AgentPlan, error) {
	if err := checkPlanSize(len(body.GetPlan().GetPayload())); err != nil {
		return nil, err
	}
	plan := new(proto.AgentPlan)
	owner, err := unseal(body.GetPlan(), body.GetOwner(), identity.ForAgent, pin, plan)
	if err != nil {
		return nil, err
	}
	restoreDispatch(plan)
	if _, err := Home(plan.Id); err != nil || Origin(plan.Id) != plan.Id {
		return nil, badID(plan.Id)
	}
	if err := CheckPlan(plan); err != nil {
		return nil, err
	}
	return plan, Allow(owner, plan)
}
