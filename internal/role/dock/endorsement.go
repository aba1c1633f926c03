package dock

import (
	"bytes"
	"context"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/agent/stationside"
)

// endorsement returns the dock's endorsement of an identity that the station knows. It asks the hubs only if that is out of date.
//
// The dock's endorsements are not the station's mirror of the identities, and neither can stand in for the other.
// The mirror's records have no signature, so they could prove nothing to a worker. Endorsements come with the mail,
// and are stored in the same transaction as its parcels, where the rules read them to admit a visitor.
func (d *Dock) endorsement(ctx context.Context, known *proto.Identity) (*proto.Endorsement, error) {
	e, err := d.findEndorsement(known.Name)
	if err != nil {
		return e, err
	}
	if e != nil && agent.Endorsed(e).Revision >= known.Revision {
		return e, nil
	}
	_ = d.refresh(ctx) // if the hubs are out of reach, an older endorsement of the same key will do
	e, err = d.findEndorsement(known.Name)
	if err != nil {
		return e, err
	}
	otherKey := known.Key != nil && !bytes.Equal(agent.Endorsed(e).Key, known.Key)
	if e == nil || otherKey {
		return e, fault.Unavailable.Errorf("the hubs have yet to vouch for the key of %s to %s; check that station's link to them", known.Name, d.Site)
	}
	return e, nil
}

// findEndorsement returns the dock's copy, which must not be changed, or nil.
func (d *Dock) findEndorsement(name string) (*proto.Endorsement, error) {
	remembered := d.endorsements.Load() // before the disk is read, so that an old endorsement cannot get into a new map
	if e, ok := remembered.Load(name); ok {
		return e.(*proto.Endorsement), nil
	}
	e, err := look(d, func(r kv.Reader) *proto.Endorsement { return stationside.FindEndorsement(r, name) })
	if e != nil && err == nil {
		remembered.Store(name, e)
	}
	return e, err
}
