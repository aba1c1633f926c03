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

// Key is a bearer key that the station has accepted, with the rights that it had then.
type Key struct {
	Creds  *identity.Creds
	rights keyRights
}

// Allow returns an error unless the key may use all of these things of a service.
// Whatever goes over the key's link is checked there. This is for what a door keeps itself, and several keys can reach.
func (k *Key) Allow(service string, things ...string) error {
	return k.rights.allow(service, things...)
}

// Admit is Authenticate for a request to one service. It also refuses a key that has no right at all there,
// before the door spends anything on the request.
func (s *Station) Admit(r *http.Request, service string) (*Key, error) {
	key, err := s.Authenticate(r)
	if err != nil {
		return nil, err
	}
	if err := key.rights.allowSome(service); err != nil {
		return nil, err
	}
	return key, nil
}

// Authenticate returns a request's bearer key.
// It fails with fault.Unidentified, or with fault.Unavailable if the station does not accept the key and cannot ask the hubs.
func (s *Station) Authenticate(r *http.Request) (*Key, error) {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || text == "" {
		return nil, fault.Unidentified.Errorf("no credentials: send the header `Authorization: Bearer KEY`, with a key from `baton key create`")
	}
	key, err := s.acceptKey(r.Context(), text)
	if err == nil {
		wire.Vouch(r)
	}
	return key, err
}

func (s *Station) acceptKey(ctx context.Context, text string) (*Key, error) {
	creds, err := identity.ParseBearerKey(text, s.Self.Pin)
	if err != nil {
		return nil, err
	}
	public := s.halves.of(creds)
	id, err := s.directory.through(creds.Name, public)
	if err != nil {
		// The station's copy may be behind, so the hubs have the last word.
		if err := s.directory.refresh(ctx, creds.Name); err != nil {
			return nil, err
		}
		id, err = s.directory.through(creds.Name, public)
	}
	if err != nil {
		return nil, err
	}
	return &Key{Creds: creds, rights: keyRights{id}}, nil
}

// through returns a bearer key's identity, as the station's copy has it.
func (d *directory) through(name string, public []byte) (*proto.Identity, error) {
	id, err := d.find(name)
	if err != nil {
		return nil, err
	}
	return identity.Through(id, public, time.Now().UnixNano())
}

// LinkKey opens a client's link within the process. It lasts only as long as the key, and has only the key's rights.
// Its locks are at one site's log, or with "" at the hubs'. The caller must run serve, which returns once the link has ended.
func (s *Station) LinkKey(key *identity.Creds, site string) (link *login.Link, serve func(), err error) {
	return s.linkInside(key.Name, s.halves.of(key), site)
}

// linkInside is LinkKey for the public half of a key. With none, the link has all the rights of an identity that is lent.
func (s *Station) linkInside(name string, bearer []byte, site string) (link *login.Link, serve func(), err error) {
	var (
		id    *proto.Identity // with the rights that the key leaves it
		leave func()
	)
	theirs, ours := wire.Pipe()
	c, err := s.directory.mirror.Admit(name, func(whole *proto.Identity) (c *caller, err error) {
		id, err = actingAs(whole, name, bearer) // again, now that no change can pass unseen
		if err != nil {
			return nil, err
		}
		c = &caller{Peer: wire.NewPeer(ours, maxClientCalls), account: newAccount(), bearer: bearer, site: site}
		c.id.Store(id)
		leave, err = s.accounts.open(c)
		return c, err
	})
	if err != nil {
		theirs.Close()
		ours.Close()
		return nil, nil, err
	}
	link = &login.Link{Conn: theirs, Address: s.Address, Station: s.Self.Name, Identity: id}
	unsubscribe := s.places.subscribe(c, func(routes *proto.Places) { link.Places = routes })
	serve = func() {
		defer c.Close()
		defer unsubscribe()
		defer s.directory.leave(c)
		defer leave()
		expiry := time.Unix(0, identity.Expiry(identity.FindBearerKey(id, c.bearer)))
		expire := time.AfterFunc(time.Until(expiry), func() { c.Fail(fault.Unidentified.Errorf("the bearer key has expired")) })
		defer expire.Stop()
		services := s.callerLinked(c)
		defer services.Close()
		cause := c.Serve(services.Handle)
		s.Log.Debug("a client left", "client", name, "cause", cause)
	}
	return link, serve, nil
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
		reply, err := s.askHubs(ctx, &s.hubs.control, f)
		if fault.CodeOf(err) == fault.Unidentified { // that is not the caller's trouble
			err = fault.NotFound.Errorf("there is no identity named %q, or it has been revoked; see `baton identity list`", name)
		}
		return reply, err
	})
}
