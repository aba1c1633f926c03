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

// Luggage returns the blobs that a parcel refers to and does not carry inline. They must be at hand before it is.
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

// Batch returns the first parcels of a range: about PostBytes of them, and at least one if there is any.
func Batch(r kv.Reader, from, to kv.Key) (parcels []*proto.AgentParcel) {
	size := 0
	for p := range kv.Records[proto.AgentParcel](r, from, to) {
		size += proto.Size(p)
		if size > PostBytes && parcels != nil {
			break
		}
		parcels = append(parcels, p)
	}
	return parcels
}
