// Package resolver tells nodes where the hubs are. A zone's hubs register with its resolver, resolvers gossip
// their listings, and each answers DNS with the live hubs of every zone, nearest first.
//
// A listing is one resolver's word on which hubs are registered with it. A resolver stores nothing that the cluster
// needs, and has no say in it: a node checks whatever it is pointed to against the cluster's pin.
package resolver

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/version"
	"github.com/baton/baton/internal/link/srv"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/role/node"
)

// Config describes a resolver.
type Config struct {
	Data string
	Port node.PortConfig
	Join node.Joining
	Zone string
	// Peers are other resolvers, besides those that the hubs name.
	Peers []string
	Log   *slog.Logger
	// Ready is called once the resolver serves.
	Ready func(address string)
}

type resolver struct {
	Config
	port   *node.Port
	self   *node.Self
	roster *roster
	table  *table

	firstLink node.FirstLink
}

// Serve runs a resolver until ctx ends.
func Serve(ctx context.Context, config Config) error {
	r := &resolver{Config: config, firstLink: node.NewFirstLink()}
	needs := node.Config{Role: proto.Role_ROLE_RESOLVER, Data: config.Data, Port: &config.Port, DNS: true, Join: config.Join, Log: config.Log}
	return node.Run(ctx, needs, r.run)
}

func (r *resolver) run(ctx context.Context, n *node.Node) (err error) {
	r.port = n.Port
	r.self = n.Self
	r.roster, err = loadRoster(n.Dir.Path(rosterFile))
	if err != nil {
		return err
	}
	// Starting from the time puts this run's listings after the last run's. If the clock is wrong, merge corrects it.
	firstVersion := uint64(max(1, time.Now().UnixNano()))
	r.table = newTable(&proto.Listing{Resolver: r.self.Name, Address: r.port.Address, Zone: r.Zone, Version: firstVersion})

	links := newTransport(r.self, r.roster)
	defer links.wait()
	gossip, err := startGossip(r.table, links, r.Log)
	if err != nil {
		return err
	}
	keepGossiping := func(ctx context.Context) error {
		gossip.run(ctx, func() []string { return append(r.roster.peers(), r.Peers...) })
		return nil
	}

	packets, streams := r.port.DNS()
	serveUDP := func(ctx context.Context) error {
		return r.serveDNS(ctx, &dns.Server{PacketConn: packets, UDPSize: srv.MaxUDP})
	}
	serveTCP := func(ctx context.Context) error { return r.serveDNS(ctx, &dns.Server{Listener: streams}) }

	routes := http.NewServeMux()
	routes.HandleFunc("GET "+wire.RegisterRoute.Path, r.roster.admit(r.self, proto.Role_ROLE_HUB, r.serveHub))
	routes.HandleFunc("GET "+wire.GossipRoute.Path, r.roster.admit(r.self, proto.Role_ROLE_RESOLVER, links.servePackets))
	routes.HandleFunc("GET "+wire.CatchUpRoute.Path, r.roster.admit(r.self, proto.Role_ROLE_RESOLVER, links.serveStream))

	return n.Serve(ctx, node.Work{
		Routes: routes,
		Tasks:  []node.Task{serveUDP, serveTCP, keepGossiping, r.saveHubs, r.keepLinked},
		Prepare: func(ctx context.Context) error {
			_, err := r.firstLink.Await(ctx)
			return err
		},
		Ready: r.Ready,
	})
}

func (r *resolver) serveDNS(ctx context.Context, server *dns.Server) error {
	server.Handler = dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		_ = w.WriteMsg(srv.Answer(query, r.table.hubs(), server.Listener == nil)) // the caller asks again
	})
	server.NotifyStartedFunc = func() { context.AfterFunc(ctx, func() { _ = server.Shutdown() }) } // it fails only before the start
	if err := server.ActivateAndServe(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("serving DNS on %s: %w", r.port.Bound, err)
	}
	return nil
}

// serveHub lists a hub for as long as its link lasts. The link's pulse ends it if the hub falls silent.
func (r *resolver) serveHub(w http.ResponseWriter, request *http.Request, name string) {
	conn, err := acceptLink(w, request, wire.RegisterRoute)
	if err != nil {
		return
	}
	defer conn.Close()
	f, err := conn.Receive()
	if err != nil {
		return
	}
	hub := &proto.Listing_Hub{Name: name, Address: f.GetResolver().GetRegister()}
	if err := r.table.register(hub); err != nil {
		conn.Fail(err)
		return
	}
	defer r.table.drop(hub)
	r.Log.Info("a hub registered", "hub", name, "address", hub.Address)
	err = conn.Serve(func(f *proto.Frame) { conn.Reply(f, nil, wire.Unexpected()) })
	r.Log.Info("a hub dropped out", "hub", name, "cause", err)
}

// saveHubs lets the resolver itself outlive the hubs in --join.
func (r *resolver) saveHubs(ctx context.Context) error {
	for bell.Sleep(ctx, time.Second) {
		var addresses []string
		for _, hub := range r.table.hubs() {
			addresses = append(addresses, hub.Address)
		}
		r.self.SaveHubs(ctx, addresses)
	}
	return nil
}

// keepLinked holds a link to some hub, to be known to the cluster and to learn the roster.
func (r *resolver) keepLinked(ctx context.Context) error {
	heardOnce := sync.OnceFunc(func() { r.firstLink.Report(r.self.Remember()) })
	return bell.Reconnect{
		Hold: func(ctx context.Context, up func()) error {
			hub, conn, err := r.dialHub(ctx)
			if err == nil {
				up()
				err = r.followHub(ctx, conn, heardOnce)
				r.self.Hubs.Failed(hub)
			}
			r.firstLink.Report(err)
			return err
		},
		Warn: func(cause error) { r.Log.Warn("looking for a hub", "cause", cause) },
	}.Run(ctx)
}

func (r *resolver) dialHub(ctx context.Context) (hub string, conn *wire.Conn, err error) {
	err = r.self.Hubs.Try(ctx, "hub", func(address string) (err error) {
		hub = address
		conn, err = wire.Dial(ctx, address, wire.ResolverRoute, r.self.DialConfig(node.AnyHub))
		return err
	})
	return hub, conn, err
}

// followHub takes rosters from a hub until the link ends, and calls heard after each.
func (r *resolver) followHub(ctx context.Context, conn *wire.Conn, heard func()) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Fail(errStopping) })()
	self := &proto.Node{Name: r.self.Name, Address: r.port.Address, Version: version.String()}
	conn.Send((&proto.ClusterFrame{Body: &proto.ClusterFrame_Announce{Announce: self}}).Frame())
	return conn.Serve(func(f *proto.Frame) {
		err := wire.Unexpected()
		if news := f.GetResolver().GetRoster(); news != nil {
			err = r.roster.update(news)
			heard()
		}
		conn.Reply(f, nil, err)
	})
}

var errStopping = fault.Unavailable.Errorf("the resolver is stopping")

// acceptLink takes a link that ends with its request's context.
func acceptLink(w http.ResponseWriter, r *http.Request, route wire.Route) (*wire.Conn, error) {
	conn, err := wire.Accept(w, r, route)
	if err == nil {
		context.AfterFunc(r.Context(), func() { conn.Fail(errStopping) })
	}
	return conn, err
}
