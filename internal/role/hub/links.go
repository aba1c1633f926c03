package hub

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
	placehub "github.com/baton/baton/internal/rules/place/hubside"
)

// stationLink is one of a station's two links to this hub.
type stationLink struct {
	*wire.Peer
	name, site string
	// mayOverwrite is closed, through upheld, once the hubs have what the station knew of identities before a restore.
	// Until then the station is sent no identity, which would overwrite that.
	mayOverwrite chan struct{}
	upheld       sync.Once
}

func (h *hub) routes(mux *http.ServeMux) {
	for _, route := range []wire.Route{wire.ControlRoute, wire.BulkRoute} {
		mux.HandleFunc("GET "+route.Path, h.accept(route, proto.Role_ROLE_STATION, h.serveStation))
	}
	mux.HandleFunc("GET "+wire.TunnelRoute.Path, h.accept(wire.TunnelRoute, proto.Role_ROLE_STATION, h.serveTunnel))
	mux.HandleFunc("GET "+wire.RelayRoute.Path, h.accept(wire.RelayRoute, proto.Role_ROLE_HUB, h.serveTunnel))
	mux.HandleFunc("GET "+wire.PeerRoute.Path, h.accept(wire.PeerRoute, proto.Role_ROLE_HUB, h.servePeer))
	mux.HandleFunc("GET "+wire.ResolverRoute.Path, h.accept(wire.ResolverRoute, proto.Role_ROLE_RESOLVER, h.serveResolver))
	mux.HandleFunc("GET "+wire.ConsensusRoute.Path, h.peers.ServeConsensus)
	mux.HandleFunc("GET "+wire.BackupRoute.Path, h.serveBackup)
}

// accept takes links from nodes of one role. Each lasts only while the node's key is current.
func (h *hub) accept(route wire.Route, role proto.Role, serve func(*wire.Conn, wire.Route, string)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		caller := h.self.Caller(w, r, role)
		if caller == nil {
			return
		}
		current := func(r kv.Reader) error {
			err := identity.Current(identity.Find(r, caller.Name), caller.Name, caller.Key)
			if err != nil && role == proto.Role_ROLE_STATION && placehub.GoesOnWithout(r, caller) {
				// At fault.Unidentified, a station stops its site's names being served.
				return fault.Denied.Errorf("%s; the site %s goes on without it", err.Error(), identity.SiteOf(caller))
			}
			return err
		}
		changed := h.identitiesChanged.Next()
		if h.replica.View(current) != nil { // this hub may only be behind
			if err := h.replica.Read(r.Context(), current); err != nil {
				wire.Refuse(w, http.StatusForbidden, err)
				return
			}
		}
		conn, err := wire.Accept(w, r, route)
		if err != nil {
			return
		}
		conn.Trust()
		forget := h.failWhenStopping(r.Context(), conn)
		defer forget()
		guard := wire.NewPeer(conn, 0)
		defer guard.Close()
		guard.Go(func(ctx context.Context) {
			for bell.Wait(ctx, changed) {
				changed = h.identitiesChanged.Next()
				if err := h.replica.View(current); err != nil {
					conn.Fail(err)
				}
			}
		})
		serve(conn, route, caller.Name)
	}
}

// failWhenStopping ends a link, with that reason, when ctx ends.
func (h *hub) failWhenStopping(ctx context.Context, conn *wire.Conn) (forget func() bool) {
	return context.AfterFunc(ctx, func() {
		conn.Fail(fault.Unavailable.Errorf("the hub %s is stopping", h.self.Name))
	})
}

// siteOf returns the site of a station that this hub has accepted.
func (h *hub) siteOf(station string) (site string) {
	_ = h.replica.View(func(r kv.Reader) error { // a failure of the disk stops the hub
		site = identity.Find(r, station).GetSite()
		return nil
	})
	return cmp.Or(site, station)
}

func (h *hub) serveStation(conn *wire.Conn, route wire.Route, name string) {
	link := &stationLink{Peer: wire.NewPeer(conn, wire.LogCalls), name: name, site: h.siteOf(name), mayOverwrite: make(chan struct{})}
	defer link.Close()
	var err error
	if route == wire.ControlRoute {
		err = h.serveControl(link)
	} else {
		err = h.serveBulk(link)
	}
	h.Log.Debug("a station left", "station", name, "cause", err)
}

// serveControl serves the link for small and urgent frames, which must never wait behind data.
func (h *hub) serveControl(link *stationLink) error {
	h.controls.add(link)
	defer h.controls.remove(link)
	feed := h.locks.Feed(link.Peer, link.name)
	defer feed.Close()
	return link.Serve(func(f *proto.Frame) {
		switch f.Body.(type) {
		case *proto.Frame_Feed:
			feed.Handle(f)
		case *proto.Frame_LockQuery:
			link.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return h.locks.Answer(ctx, f.GetLockQuery()) })
		case *proto.Frame_Auction:
			h.auctions.handle(link, f)
		case *proto.Frame_Place:
			link.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return h.answerPlaces(ctx, link, f.GetPlace()) })
		case *proto.Frame_Identity:
			h.handleIdentity(link, f)
		case *proto.Frame_Cluster:
			link.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
				if err := h.prepareAmendment(ctx, link.name, f.GetCluster().GetOrder()); err != nil {
					return nil, err
				}
				return h.answerCluster(ctx, link.name, f.GetCluster())
			})
		default:
			link.Reply(f, nil, wire.Unexpected())
		}
	})
}

// serveBulk serves the link for messages, blobs and whatever else may be large.
func (h *hub) serveBulk(link *stationLink) error {
	h.stations.add(link)
	defer h.stations.remove(link)
	groups := h.groups.Link(link.Peer)
	defer groups.Close()
	agents := h.agents.stationLinked(link)
	defer agents.Close()
	site := h.siteLinked(link)
	defer site.Close()
	return link.Serve(func(f *proto.Frame) {
		switch {
		case f.GetPlace() != nil:
			site.Handle(f)
		case f.GetGroup().GetPresence() != nil: // from a site, for a group of its own
			link.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
				h.locateMembers(ctx, f.GetGroup().GetPresence())
				return f, nil
			})
		case f.GetGroup() != nil:
			groups.Handle(f)
		case f.GetConsole() != nil:
			h.answerConsole(link, f)
		case f.GetAuction() != nil:
			h.auctions.handle(link, f)
		default:
			agents.Handle(f)
		}
	})
}

// servePeer answers another hub: one that asks to join, or has a question for the stations that are linked here.
func (h *hub) servePeer(conn *wire.Conn, _ wire.Route, name string) {
	peer := wire.NewPeer(conn, wire.LogCalls)
	defer peer.Close()
	_ = peer.Serve(func(f *proto.Frame) { // the caller closes the link when it has its answer
		peer.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			if join := f.GetCluster().GetJoin(); join != nil {
				return nil, h.peers.Admit(ctx, name, join)
			}
			if members := f.GetGroup().GetPresence(); members != nil {
				return h.presenceHere(ctx, members)
			}
			if f.GetPlace() != nil {
				return listFrame(h.askSites(ctx, thisHub)), nil
			}
			if look := f.GetConsole().GetSurvey(); look != nil {
				return h.surveySites(ctx, look, thisHub).Frame(), nil
			}
			if ask := f.GetAgent().GetAsk(); ask != nil {
				return h.agents.relayHere(ctx, ask)
			}
			if ask := f.GetIdentity().GetHandOver(); ask != nil {
				return h.agents.callHere(ctx, ask.Site, handOverFrame(ask))
			}
			if survey := f.GetLockQuery().GetSurvey(); survey != nil {
				return h.locks.SurveyHere(ctx, survey)
			}
			return nil, wire.Unexpected()
		})
	})
}
