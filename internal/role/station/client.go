package station

import (
	"context"
	"net/http"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/cluster"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

const (
	loginTimeout   = 10 * time.Second
	maxClientCalls = 256
)

func (s *Station) serveClient(w http.ResponseWriter, r *http.Request) {
	conn, err := wire.Accept(w, r, wire.ClientRoute)
	if err != nil {
		return
	}
	peer := wire.NewPeer(conn, maxClientCalls)
	stop := func() { peer.Fail(s.stopping()) }
	forget := context.AfterFunc(r.Context(), stop)
	defer forget()
	c, err := s.challenge(peer)
	if err != nil {
		peer.Fail(err)
	}
	if c == nil { // it has failed, or came only to enrol or to watch on a pass
		peer.Close()
		return
	}
	ctx, done := node.Detach(r)
	notStopping := context.AfterFunc(ctx, stop)
	notLeaving := context.AfterFunc(s.leaving, stop)
	handle, leave := s.greet(c)
	c.Attend(handle, func(cause error) {
		s.Log.Debug("a client left", "client", c.identity().Name, "cause", cause)
		leave()
		s.directory.leave(c)
		notLeaving()
		notStopping()
		peer.Close()
		done()
	})
}

// greet welcomes a caller that has logged in, or else ends its link. Leave must be called once the link has ended.
func (s *Station) greet(c *caller) (handle func(*proto.Frame), leave func()) {
	closeAccount, err := s.accounts.open(c)
	if err != nil {
		c.Fail(err)
		return func(*proto.Frame) {}, func() {}
	}
	c.Trust()
	unsubscribe := s.sendWelcome(c)
	part := func() {
		unsubscribe()
		closeAccount()
	}
	if identity.IsNode(c.identity().Role) { // a node logs in only to get a certificate
		return func(f *proto.Frame) { s.certify(c, f) }, part
	}
	services := s.callerLinked(c)
	return services.Handle, func() {
		services.Close()
		part()
	}
}

// sendWelcome also keeps a caller that routes told of placements and siblings, until unsubscribe is called.
func (s *Station) sendWelcome(c *caller) (unsubscribe func()) {
	greeting := welcome(c.identity())
	if !c.routes {
		c.Send(greeting)
		return func() {}
	}
	endPlaces := s.places.subscribe(c, func(routes *proto.Places) {
		greeting.Places = routes
		c.Send(greeting)
	})
	endSiblings := s.places.introduceSiblings(c)
	return func() {
		endSiblings()
		endPlaces()
	}
}

// challenge returns who is at the other end of a new link. It returns nil if they only came to enrol, or have watched on a pass.
func (s *Station) challenge(peer *wire.Peer) (*caller, error) {
	nonce := identity.Random(32)
	peer.Send((&proto.IdentityFrame{Body: &proto.IdentityFrame_Challenge_{
		Challenge: &proto.IdentityFrame_Challenge{Station: s.Self.Name, Nonce: nonce},
	}}).Frame())
	slow := time.AfterFunc(loginTimeout, func() { peer.Fail(fault.Unavailable.Errorf("no login came within %v", loginTimeout)) })
	f, err := peer.Receive()
	slow.Stop()
	if err != nil {
		return nil, err
	}
	if guest := f.GetAuction().GetEnrol(); guest != nil {
		return nil, s.enrolGuest(peer, guest)
	}
	switch body := f.GetIdentity().GetBody().(type) {
	case *proto.IdentityFrame_Login_:
		name := body.Login.Name
		if err := names.Check("identity", name); err != nil {
			return nil, err
		}
		proves := func(key []byte) bool {
			return identity.Verify(key, body.Login.Signature, identity.ForLogin, s.Self.Pin, []byte(name), []byte(s.Self.Name), nonce)
		}
		if key := s.keyOnPass(name); key != nil && proves(key) {
			return nil, s.serveOnPass(peer, name, key)
		}
		c, err := s.directory.admit(peer.Context(), peer, name, proves)
		if err == nil {
			c.site = body.Login.Site
			c.routes = body.Login.Routes
		}
		return c, err
	case *proto.IdentityFrame_Enrol:
		id, err := s.enrol(peer.Context(), body.Enrol)
		if err == nil {
			peer.Send(welcome(id))
		}
		return nil, err
	default:
		return nil, fault.Unidentified.Errorf("no credentials: answer the challenge with a login or a token first")
	}
}

func welcome(id *proto.Identity) *proto.Frame {
	return (&proto.IdentityFrame{Body: &proto.IdentityFrame_Identity{Identity: id}}).Frame()
}

func (s *Station) certify(c *caller, f *proto.Frame) {
	ask := f.GetIdentity().GetCertify()
	if ask == nil {
		id := c.identity()
		c.Reply(f, nil, fault.Denied.Errorf("these are the credentials of the %s %s; a client needs a user's or an admin's", identity.RoleName(id.Role), id.Name))
		return
	}
	ask.Name = c.identity().Name
	s.forward(c, f)
}

func (s *Station) administer(c *caller, f *proto.Frame) {
	notAdmin := identity.AllowAdmin(c.identity())
	switch body := f.GetCluster().Body.(type) {
	case *proto.ClusterFrame_AskStatus_:
		body.AskStatus.Workers = notAdmin == nil
		s.showStatus(c, f)
	case *proto.ClusterFrame_Order, *proto.ClusterFrame_IdentitiesAfter, *proto.ClusterFrame_TokensAfter: // the hubs also check an order's signature
		if notAdmin != nil && !cluster.ChangesKeys(f.GetCluster().GetOrder()) {
			c.Reply(f, nil, notAdmin)
			return
		}
		c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			if link := linkIn(f.GetCluster().GetOrder()); link != nil {
				return nil, s.orderLink(ctx, f, link)
			}
			route := func() *wing { return s.wing(place.SiteOfOrder(s.places.table(), f.GetCluster().GetOrder())) }
			return following(ctx, route, func(w *wing) (*proto.Frame, error) { return w.ask(ctx, &w.control, f) })
		})
	default:
		c.Reply(f, nil, wire.Unexpected())
	}
}

// forward passes a caller's request to the hubs on the control link, and their answer back.
func (s *Station) forward(c *caller, f *proto.Frame) {
	c.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return s.askHubs(ctx, &s.hubs.control, f) })
}
