package agent

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
)

// PostBytes is about how much of an outbox or a mailbox travels at once. One parcel may be larger.
const PostBytes = 256 << 10

// IsSite reports whether an identity has a dock.
func IsSite(id *proto.Identity) bool {
	return !id.GetRevoked() && (id.GetRole() == proto.Role_ROLE_STATION || id.GetRole() == proto.Role_ROLE_HUB)
}

// NoSite is the error for a name that is not a site's.
func NoSite(name string) error {
	return fault.NotFound.Errorf("there is no site named %.300q; `baton services` lists them", name)
}

// Luggage returns the blobs that must be at hand before a parcel is.
func Luggage(p *proto.AgentParcel) []*proto.Blob {
	leg, log := contents(p)
	return slices.DeleteFunc(slices.Concat(leg.GetCode(), belongings(leg), []*proto.Blob{log}), blob.Inline)
}

// contents returns the leg and the log that a parcel carries, if any.
func contents(p *proto.AgentParcel) (*proto.AgentLeg, *proto.Blob) {
	if bequest := p.GetBequest(); bequest != nil {
		return bequest.Leg, bequest.Log
	}
	return p.GetMove().GetLeg(), p.GetMove().GetLog()
}

// Pin keeps a parcel's luggage until Unpin.
func Pin(tx kv.Txn, p *proto.AgentParcel) {
	leg, log := contents(p)
	PinLeg(tx, leg)
	blob.Pin(tx, log)
}

// Unpin reverses Pin.
func Unpin(tx kv.Txn, now int64, p *proto.AgentParcel) {
	leg, log := contents(p)
	UnpinLeg(tx, now, leg)
	blob.Unpin(tx, log, now)
}

// Batch returns the first parcels of a range.
func Batch(r kv.Reader, from, to kv.Key) (parcels []*proto.AgentParcel) {
	size := 0
	for p := range kv.Records[proto.AgentParcel](r, from, to) {
		if size += proto.Size(p); size > PostBytes && parcels != nil {
			break
		}
		parcels = append(parcels, p)
	}
	return parcels
}

// belongings returns a leg's blobs, apart from its code. Some may be nil.
func belongings(leg *proto.AgentLeg) []*proto.Blob {
	blobs := []*proto.Blob{leg.GetInput(), leg.GetFiles(), leg.GetOutcome().GetOutput(), leg.GetOutcome().GetFiles()}
	for _, result := range leg.GetResults() {
		blobs = append(blobs, result.GetOutcome().GetOutput(), result.GetOutcome().GetFiles())
	}
	return blobs
}

func PinLeg(tx kv.Txn, leg *proto.AgentLeg) {
	for _, b := range append(belongings(leg), leg.GetCode()...) {
		blob.Pin(tx, b)
	}
}

func UnpinLeg(tx kv.Txn, now int64, leg *proto.AgentLeg) {
	for _, b := range belongings(leg) {
		blob.Unpin(tx, b, now)
	}
	for _, b := range leg.GetCode() {
		blob.Unpin(tx, b, now+int64(Retention))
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
	for _, step := range steps {
		add(step.Module)
	}
	return code
}

// OpenLeg is Open for a body that came with a leg. It returns the leg's step too.
func OpenLeg(body *proto.AgentBody, leg *proto.AgentLeg, pin []byte) (*proto.AgentPlan, *proto.AgentStep, error) {
	plan, err := Open(body, pin)
	switch {
	case err != nil:
		return nil, nil, err
	case plan.Id != Root(leg.GetId()) || body.Plan.Signer != leg.Owner || int(leg.Step) >= len(plan.Steps) || len(leg.Results) >= len(plan.Steps):
		return nil, nil, fault.Denied.Errorf("the signature is for another agent")
	}
	return plan, plan.Steps[leg.Step], nil
}

// Glimpse returns the part of a leg that belongs in a sighting.
func Glimpse(leg *proto.AgentLeg) *proto.AgentLeg {
	return &proto.AgentLeg{
		Id: leg.Id, State: leg.State, Step: leg.Step, StepName: leg.StepName, Site: leg.Site, Attempts: leg.Attempts, Route: leg.Route, Hop: leg.Hop,
	}
}
