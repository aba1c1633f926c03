package hub

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
	"github.com/baton/baton/internal/rules/cluster"
	"github.com/baton/baton/internal/rules/identity"
)

// stayRegistered holds a link to each of this hub's resolvers, which list it for as long as the link lasts.
func (h *hub) stayRegistered(ctx context.Context) error {
	var links sync.WaitGroup
	for _, resolver := range h.Join.Resolvers {
		links.Go(func() {
			_ = bell.Reconnect{ // no cause is fatal
				Hold: func(ctx context.Context, up func()) error { return h.register(ctx, resolver, up) },
				Warn: func(cause error) { h.Log.Warn("not registered with a resolver", "cause", cause) },
			}.Run(ctx)
		})
	}
	links.Wait()
	return nil
}

func (h *hub) register(ctx context.Context, resolver string, up func()) error {
	conn, err := wire.Dial(ctx, resolver, wire.RegisterRoute, h.self.ResolverConfig(func(*proto.Identity) error { return nil }))
	if err != nil {
		return err
	}
	defer conn.Close()
	up()
	forget := h.failWhenStopping(ctx, conn)
	defer forget()
	conn.Send((&proto.ResolverFrame{Body: &proto.ResolverFrame_Register{Register: h.port.Address}}).Frame())
	err = conn.Serve(func(f *proto.Frame) { conn.Reply(f, nil, wire.Unexpected()) })
	return fault.CodeOf(err).Errorf("%s: %w", resolver, err)
}

// serveResolver records where a resolver is, and then keeps its roster current.
func (h *hub) serveResolver(conn *wire.Conn, _ wire.Route, name string) {
	link := wire.NewPeer(conn, 0)
	defer link.Close()
	f, err := link.Receive()
	if err != nil {
		return
	}
	said := f.GetCluster().GetAnnounce()
	if said.GetName() != name {
		link.Fail(wire.Unexpected())
		return
	}
	link.Go(func(ctx context.Context) {
		err := h.announce(ctx, name, said)
		if err == nil {
			err = h.sendRosters(ctx, link, name)
		}
		link.Fail(err)
	})
	err = link.Serve(func(f *proto.Frame) { link.Reply(f, nil, wire.Unexpected()) })
	h.Log.Debug("a resolver left", "resolver", name, "cause", err)
}

// sendRosters sends every hub and resolver, and then each that changes, until it fails or ctx ends.
func (h *hub) sendRosters(ctx context.Context, link *wire.Peer, name string) error {
	const page = 1024
	var revision uint64 // of the last identity that was looked at
	for {
		changed := h.identitiesChanged.Next()
		roster := new(proto.Roster)
		more := false
		err := h.replica.View(func(r kv.Reader) error {
			for _, id := range identity.Since(r, revision, page) {
				revision = id.Revision
				more = true
				if id.Role == proto.Role_ROLE_HUB || id.Role == proto.Role_ROLE_RESOLVER {
					roster.Identities = append(roster.Identities, id)
				}
			}
			if len(roster.Identities) > 0 {
				roster.Peers = otherResolvers(r, name)
			}
			return nil
		})
		if err == nil && len(roster.Identities) > 0 {
			err = link.SendWait(ctx, (&proto.ResolverFrame{Body: &proto.ResolverFrame_Roster{Roster: roster}}).Frame())
		}
		if err != nil {
			return err
		}
		if !more && !bell.Wait(ctx, changed) {
			return context.Cause(ctx)
		}
	}
}

func otherResolvers(r kv.Reader, name string) (addresses []string) {
	for _, n := range cluster.Nodes(r) {
		if n.Role == proto.Role_ROLE_RESOLVER && n.Name != name && !identity.Find(r, n.Name).GetRevoked() {
			addresses = append(addresses, n.Address)
		}
	}
	return addresses
}

// probeResolvers finds out which of the resolvers among nodes are up. They hold no lease that would tell.
func (h *hub) probeResolvers(ctx context.Context, nodes []*proto.Node) {
	var probes sync.WaitGroup
	for _, n := range nodes {
		if n.Role != proto.Role_ROLE_RESOLVER {
			continue
		}
		probes.Go(func() {
			n.Up = node.Answers(ctx, n.Address, h.self.ResolverConfig(func(resolver *proto.Identity) error {
				if resolver.Name != n.Name {
					return fault.Unavailable.Errorf("the resolver %s answered in place of %s", resolver.Name, n.Name)
				}
				return nil
			}))
		})
	}
	probes.Wait()
}
