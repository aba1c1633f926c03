package station

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/rules/identity"
)

// Pass lets a door act for a caller that stays connected: as a bearer key, or as an identity that the operator has lent.
type Pass struct {
	// Creds have no seed if the identity is lent.
	Creds *identity.Creds

	station *Station
	bearer  []byte
}

// PassFor returns the pass of a bearer key. It fails as Authenticate does.
func (s *Station) PassFor(ctx context.Context, key string) (*Pass, error) {
	accepted, err := s.acceptKey(ctx, key)
	if err != nil {
		return nil, err
	}
	return &Pass{Creds: accepted.Creds, station: s, bearer: s.halves.of(accepted.Creds)}, nil
}

// Lend returns a pass that has all the rights of an identity, with no proof. Only the operator's flags may name one.
func (s *Station) Lend(ctx context.Context, name string) (*Pass, error) {
	p := &Pass{Creds: &identity.Creds{Name: name, Pin: s.Self.Pin}, station: s}
	if _, err := p.Rights(); err == nil {
		return p, nil
	}
	if err := s.directory.refresh(ctx, name); err != nil { // the station's copy may be behind
		return nil, err
	}
	_, err := p.Rights()
	return p, err
}

// Rights returns the identity with the rights that the pass has now.
func (p *Pass) Rights() (*proto.Identity, error) {
	id, err := p.station.directory.find(p.Creds.Name)
	if err != nil {
		return nil, err
	}
	return actingAs(id, p.Creds.Name, p.bearer)
}

// Link is LinkKey for the pass.
func (p *Pass) Link(site string) (link *login.Link, serve func(), err error) {
	return p.station.linkInside(p.Creds.Name, p.bearer, site)
}

// actingAs returns the named identity, whose record is id, as it acts through a bearer key, or with nil as it is lent.
func actingAs(id *proto.Identity, name string, bearer []byte) (*proto.Identity, error) {
	if bearer != nil {
		return identity.Through(id, bearer, time.Now().UnixNano())
	}
	if err := identity.Current(id, name, id.GetKey()); err != nil {
		return nil, err
	}
	if identity.IsNode(id.Role) {
		return nil, fault.Unidentified.Errorf("%s is a %s, and only a user or an admin can be lent", name, identity.RoleName(id.Role))
	}
	return id, nil
}
