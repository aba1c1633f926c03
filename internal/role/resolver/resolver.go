// Package resolver tells nodes where the hubs are. A zone's hubs register with its resolver, resolvers gossip
// their listings, and each answers DNS with the live hubs of every zone, nearest first.
package resolver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/version"
	"github.com/baton/baton/internal/disk/store"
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

// firstLinkPatience is how long a starting resolver waits for a hub before it serves without one.
const firstLinkPatience = 3 * time.Second

type resolver struct {
	Config
	port   *node.Port
	self   *node.Self
	roster *roster
	table  *table
}

// Serve runs a resolver until ctx ends.
func Serve(ctx context.Context, config Config) (err error) {
	dir, err := store.OpenDir(config.Data, "resolver")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(node.Stopped(ctx, err), dir.Close()) }()
	port, packets, streams, err := node.ListenWithDNS(config.Port)
	if err != nil {
		return err
	}
	defer port.Close()
	defer packets.Close()
	defer streams.Close()
	r := &resolver{Config: config, port: port}
	if r.roster, err = loadRoster(dir.Path(rosterFile)); err != nil {
		return err
	}
	if r.self, err = node.Load(ctx, dir, proto.Role_ROLE_RESOLVER, config.Join, config.Log); err != nil {
		return err
	}
	if err := r.self.Certify(ctx, port.Hosts, r.self.AskCluster); err != nil {
		return err
	}
	// Starting from the time puts this run's listings after the last run's. If the clock is wrong, merge corrects it.
	r.table = newTable(&proto.Listing{Resolver: r.self.Name, Address: port.Address, Zone: config.Zone, Version: uint64(max(1, time.Now().UnixNano()))})
	return r.run(ctx, packets, streams)
}

func (r *resolver) run(ctx context.Context, packets net.PacketConn, streams net.Listener) error {
	links := newTransport(r.self, r.roster)
	defer links.wait()
	gossip, err := startGossip(r.table, links, r.Log)
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+wire.RegisterRoute.Path, r.roster.admit(r.self, proto.Role_ROLE_HUB, r.serveHub))
	routes.HandleFunc("GET "+wire.GossipRoute.Path, r.roster.admit(r.self, proto.Role_ROLE_RESOLVER, links.servePackets))
	routes.HandleFunc("GET "+wire.CatchUpRoute.Path, r.roster.admit(r.self, proto.Role_ROLE_RESOLVER, links.serveStream))

	tasks, ctx := errgroup.WithContext(ctx)
	start := func(task func(context.Context)) {
		tasks.Go(func() error {
			task(ctx)
			return nil
		})
	}
	tasks.Go(func() error { return r.port.Serve(ctx, r.self, routes) })
	tasks.Go(func() error { return r.serveDNS(ctx, &dns.Server{PacketConn: packets, UDPSize: srv.MaxUDP}) })
	tasks.Go(func() error { return r.serveDNS(ctx, &dns.Server{Listener: streams}) })
	start(func(ctx context.Context) {
		gossip.run(ctx, func() []string { return append(r.roster.peers(), r.Peers...) })
	})
	start(r.saveHubs)
	start(func(ctx context.Context) { r.self.KeepCertified(ctx, r.port.Hosts, r.self.AskCluster) })
	first := make(chan error, 1)
	start(func(ctx context.Context) { r.keepLinked(ctx, first) })
	tasks.Go(func() error {
		select {
		case err := <-first:
			if err != nil {
				return err
			}
		case <-time.After(firstLinkPatience):
		case <-ctx.Done():
			return nil
		}
		r.Ready(r.port.Bound)
		return nil
	})
	return tasks.Wait()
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
func (r *resolver) saveHubs(ctx context.Context) {
	for bell.Sleep(ctx, time.Second) {
		var addresses []string
		for _, hub := range r.table.hubs() {
			addresses = append(addresses, hub.Address)
		}
		r.self.SaveHubs(ctx, addresses)
	}
}

// keepLinked holds a link to some hub, to be known to the cluster and to learn the roster.
// First gets the first success or refusal.
func (r *resolver) keepLinked(ctx context.Context, first chan<- error) {
	reported := false
	report := func(err error) {
		if !reported {
			first <- err
			reported = true
		}
	}
	r.self.KeepTrying(ctx, "looking for a hub", func() error {
		var (
			conn *wire.Conn
			hub  string
		)
		err := r.self.Hubs.Try(ctx, "hub", func(address string) (err error) {
			hub = address
			conn, err = wire.Dial(ctx, address, wire.ResolverRoute, r.self.DialConfig(node.AnyHub))
			return err
		})
		if err == nil {
			err = r.followHub(ctx, conn, func() {
				if !reported {
					report(r.self.Remember())
				}
			})
			r.self.Hubs.Failed(hub)
		}
		if !errors.Is(err, fault.Unavailable) {
			report(err)
		}
		return err
	})
}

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
