package agent

// This file is about legs. A leg is the progress of an agent, or of one of its clones.

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
)

// OpenLeg is Open for a body that came with a leg. It returns the leg's step too.
func OpenLeg(body *proto.AgentBody, leg *proto.AgentLeg, pin []byte) (*proto.AgentPlan, *proto.AgentStep, error) {
	plan, err := Open(body, pin)
	if err != nil {
		return nil, nil, err
	}
	sameAgent := plan.Id == Origin(leg.GetId()) && body.Plan.Signer == leg.Owner
	if !sameAgent || int(leg.Step) >= len(plan.Steps) || len(leg.Results) >= len(plan.Steps) {
		return nil, nil, fault.Denied.Errorf("the signature is for another agent")
	}
	return plan, plan.Steps[leg.Step], nil
}

// Glimpse returns the part of a leg that belongs in a sighting, which tells its home how it is getting on.
func Glimpse(leg *proto.AgentLeg) *proto.AgentLeg {
	return &proto.AgentLeg{
		Id:       leg.Id,
		State:    leg.State,
		Step:     leg.Step,
		StepName: leg.StepName,
		Site:     leg.Site,
		Attempts: leg.Attempts,
		Route:    leg.Route,
		Hop:      leg.Hop,
	}
}

// CodeOf returns the blobs that some steps of a plan need, each once.
func CodeOf(plan *proto.AgentPlan, steps []*proto.AgentStep) (code []*proto.Blob) {
	add := func(b *proto.Blob) {
		if b != nil && !slices.ContainsFunc(code, func(other *proto.Blob) bool { return proto.Equal(b, other) }) {
			code = append(code, b)
		}
	}
	add(plan.Files)
	add(plan.Batch.GetLines())
	for _, step := range steps {
		add(step.Module)
	}
	return code
}

// AfterBlobs returns the blobs of what the agents before a leg made. They are kept, and travel, as part of its code.
func AfterBlobs(leg *proto.AgentLeg) (blobs []*proto.Blob) {
	for _, outcome := range leg.After {
		blobs = append(blobs, outcome.Output, outcome.Files)
	}
	return slices.DeleteFunc(blobs, blob.Inline)
}

// PinLeg keeps every blob that a leg names until UnpinLeg. The leg may be nil.
func PinLeg(tx kv.Txn, leg *proto.AgentLeg) {
	for _, b := range append(belongings(leg), leg.GetCode()...) {
		blob.Pin(tx, b)
	}
}

// UnpinLeg reverses PinLeg. The leg's code stays for Retention more, so that the next agent need not upload it again.
func UnpinLeg(tx kv.Txn, now int64, leg *proto.AgentLeg) {
	for _, b := range belongings(leg) {
		blob.Unpin(tx, b, now)
	}
	for _, b := range leg.GetCode() {
		blob.Unpin(tx, b, now+int64(Retention))
	}
}

// belongings returns a leg's blobs, apart from its code. Some may be nil.
func belongings(leg *proto.AgentLeg) []*proto.Blob {
	blobs := []*proto.Blob{leg.GetInput(), leg.GetFiles(), leg.GetOutcome().GetOutput(), leg.GetOutcome().GetFiles()}
	for _, result := range leg.GetResults() {
		blobs = append(blobs, result.GetOutcome().GetOutput(), result.GetOutcome().GetFiles())
	}
	return blobs
}
