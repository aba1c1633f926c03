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

// endorsement returns the authority's word for an identity. It asks the hubs only if the dock's copy is older than known.
func (d *Dock) endorsement(ctx context.Context, known *proto.Identity) (*proto.Endorsement, error) {
	e, err := d.findEndorsement(known.Name)
	if err != nil || (e != nil && agent.Endorsed(e).Revision >= known.Revision) {
		return e, err
	}
	_ = d.refresh(ctx) // an older word for the same key will do
	if e, err = d.findEndorsement(known.Name); err == nil && (e == nil || (known.Key != nil && !bytes.Equal(agent.Endorsed(e).Key, known.Key))) {
		err = fault.Unavailable.Errorf("the hubs have yet to vouch for the key of %s to %s; check that station's link to them", known.Name, d.Site)
	}
	return e, err
}

// findEndorsement returns the dock's copy, which must not be changed, or nil.
func (d *Dock) findEndorsement(name string) (*proto.Endorsement, error) {
	remembered := d.endorsements.Load() // before the disk is read, so that an old word cannot get into a new map
	if e, ok := remembered.Load(name); ok {
		return e.(*proto.Endorsement), nil
	}
	e, err := look(d, func(r kv.Reader) *proto.Endorsement { return stationside.FindEndorsement(r, name) })
	if e != nil && err == nil {
		remembered.Store(name, e)
	}
	return e, err
}
