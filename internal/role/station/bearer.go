package station

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

// Bearer returns who is behind a request's bearer key, with the rights that the key leaves them.
// The role is admin only for an admin's key that lists no rights.
//
// It fails with fault.Unidentified, or with fault.Unavailable if the station does not accept the key and cannot ask the hubs.
func (s *Station) Bearer(r *http.Request) (*proto.Identity, error) {
	id, _, err := s.Authenticate(r)
	return id, err
}

// Authenticate is Bearer, and also returns the key.
func (s *Station) Authenticate(r *http.Request) (*proto.Identity, *identity.Creds, error) {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || text == "" {
		return nil, nil, fault.Unidentified.Errorf("no credentials: send the header `Authorization: Bearer KEY`, with a key from `baton key create`")
	}
	key, err := identity.ParseBearerKey(text, s.Self.Pin)
	if err != nil {
		return nil, nil, err
	}
	id, err := s.directory.through(key)
	if err != nil { // the copy may be behind
		if err = s.directory.refresh(r.Context(), key.Name); err == nil {
			id, err = s.directory.through(key)
		}
	}
	if err == nil {
		wire.Vouch(r)
	}
	return id, key, err
}

// through returns a bearer key's identity, as the station's copy has it.
func (d *directory) through(key *identity.Creds) (*proto.Identity, error) {
	id, err := d.find(key.Name)
	if err != nil {
		return nil, err
	}
	return identity.Through(id, identity.Public(key.Key()), time.Now().UnixNano())
}

// LinkKey opens a client's link within the process. It lasts only as long as the key.
func (s *Station) LinkKey(key *identity.Creds) (link *login.Link, serve func(), err error) {
	d := &s.directory
	d.mu.Lock()
	defer d.mu.Unlock()
	id, err := d.through(key) // again, now that no update can pass unseen
	if err != nil {
		return nil, nil, err
	}
	theirs, ours := wire.Pipe()
	c := &caller{Peer: wire.NewPeer(ours, maxClientCalls), account: newAccount(), bearer: identity.Public(key.Key())}
	c.id.Store(id)
	leave, err := s.accounts.open(c)
	if err != nil {
		theirs.Close()
		ours.Close()
		return nil, nil, err
	}
	d.add(c, id)
	return &login.Link{Conn: theirs, Address: s.Address, Station: s.Self.Name, Identity: id}, func() {
		defer c.Close()
		defer d.leave(c)
		defer leave()
		expiry := time.Unix(0, identity.Expiry(identity.FindBearerKey(id, c.bearer)))
		defer time.AfterFunc(time.Until(expiry), func() { c.Fail(fault.Unidentified.Errorf("the bearer key has expired")) }).Stop()
		s.serveCaller(c)
	}, nil
}

// showKeys answers a client's look-up of an identity, which is how it lists bearer keys.
func (s *Station) showKeys(c *caller, f *proto.Frame) {
	c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		name := f.GetIdentity().GetLookUp()
		if names.Check("identity", name) != nil {
			return nil, wire.Unexpected()
		}
		if err := identity.AllowKeys(c.identity(), name); err != nil {
			return nil, err
		}
		reply, err := s.askHubs(ctx, &s.uplink.control, f)
		if fault.CodeOf(err) == fault.Unidentified { // that is not the caller's trouble
			err = fault.NotFound.Errorf("there is no identity named %q, or it has been revoked; see `baton identity list`", name)
		}
		return reply, err
	})
}
