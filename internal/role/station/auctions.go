package station

import (
	"context"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
)

// smallAct is the size of the largest act that may share the control link with renewals.
const smallAct = 2 << 10

// PagesURL returns where browsers reach a node that others know by address, with no slash at the end.
func PagesURL(port node.PortConfig, address string) string {
	if public, err := node.ParsePublicURL(port.PublicURL); err == nil { // a bad one has stopped the node already
		return public.String()
	}
	if port.TLSCert != "" {
		return "https://" + address
	}
	return "http://" + address
}

// relayAuction passes a client's call to the hubs, which decide everything. A bid never waits behind a picture.
func (s *Station) relayAuction(c *caller, f *proto.Frame) {
	c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		call := f.GetAuction()
		if call.GetEnrol() != nil { // that comes only in place of a login
			return nil, wire.Unexpected()
		}
		call.Caller = c.identity().Name
		link := &s.hubs.bulk
		if call.GetAct() != nil && proto.Size(call) <= smallAct {
			link = &s.hubs.control
		}
		reply, err := s.askHubs(ctx, link, call.Frame())
		if outcome := reply.GetAuction().GetOutcome(); outcome != nil && outcome.Verdict == nil {
			outcome.BaseUrl = s.PagesURL
		}
		return reply, err
	})
}

// enrolGuest answers a link's holder with their new identity.
func (s *Station) enrolGuest(peer *wire.Peer, e *proto.AuctionEnrol) error {
	reply, err := s.askHubs(peer.Context(), &s.hubs.bulk, (&proto.AuctionFrame{Body: &proto.AuctionFrame_Enrol{Enrol: e}}).Frame())
	if err == nil {
		peer.Send(welcome(reply.GetIdentity().GetIdentity()))
	}
	return err
}
