package hub

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica/locks"
	"github.com/baton/baton/internal/rules/cluster"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock/hubside"
	placehub "github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/ruleset"
)

func (h *hub) answerCluster(ctx context.Context, station string, f *proto.ClusterFrame) (*proto.Frame, error) {
	switch body := f.Body.(type) {
	case *proto.ClusterFrame_AskStatus_:
		status, err := h.status(ctx, body.AskStatus.Workers)
		return (&proto.ClusterFrame{Body: &proto.ClusterFrame_Status{Status: status}}).Frame(), err
	case *proto.ClusterFrame_IdentitiesAfter:
		page := new(proto.IdentityFrame_Directory)
		err := h.replica.Read(ctx, func(r kv.Reader) error {
			page.Identities = identity.Page(r, body.IdentitiesAfter, directoryPage)
			return nil
		})
		return (&proto.IdentityFrame{Body: &proto.IdentityFrame_Directory_{Directory: page}}).Frame(), err
	case *proto.ClusterFrame_TokensAfter:
		page := new(proto.ClusterFrame_Tokens)
		err := h.replica.Read(ctx, func(r kv.Reader) error {
			page.Vouchers = identity.TokenPage(r, time.Now().UnixNano(), body.TokensAfter, directoryPage)
			return nil
		})
		return (&proto.ClusterFrame{Body: &proto.ClusterFrame_Tokens_{Tokens: page}}).Frame(), err
	case *proto.ClusterFrame_Order:
		if err := h.requireRules(ctx, body.Order); err != nil {
			return nil, err
		}
		if err := h.removeIfRevoked(ctx, body.Order); err != nil {
			return nil, err
		}
		_, err := h.replica.Propose(ctx, consensus.Urgent, &proto.Command{Body: &proto.Command_Order{Order: body.Order}})
		return nil, err
	case *proto.ClusterFrame_Announce:
		return nil, h.announce(ctx, station, body.Announce)
	default:
		return nil, wire.Unexpected()
	}
}

// announce records what a station says of itself or of one of its workers.
func (h *hub) announce(ctx context.Context, station string, said *proto.Node) error {
	n := &proto.Node{Name: said.Name, Address: said.Address, Version: said.Version}
	news := true
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		n.Role = identity.Find(r, n.Name).GetRole()
		old := cluster.FindNode(r, n.Name)
		switch {
		case n.Role == proto.Role_ROLE_WORKER:
			n.Site = station
			n.Up = said.Up
			news = n.Up || old.GetSite() == station // one that has left may be at another site by now
		case n.Name != station:
			return fault.Denied.Errorf("the station %s cannot speak for %q", station, n.Name)
		case n.Role == proto.Role_ROLE_HUB: // only the station inside has a hub's name
			n.Rules = ruleset.Latest
		default:
			n.Rules = said.Rules
		}
		news = news && !proto.Equal(old, n)
		return nil
	})
	if err == nil && news {
		_, err = h.replica.Propose(ctx, consensus.Urgent, &proto.Command{Body: &proto.Command_Announce{Announce: n}})
	}
	if err == nil && n.Role == proto.Role_ROLE_STATION && n.Rules < ruleset.Placements { // it has no placements, and cannot say so
		err = h.takeReport(ctx, &proto.SiteReport{Site: station})
	}
	return err
}

// liveStations returns the names of the stations, with those inside hubs, that are in reach.
func (h *hub) liveStations(r kv.Reader) map[string]bool {
	return hubside.LiveStations(r, h.replica.Now(r))
}

func (h *hub) status(ctx context.Context, workers bool) (*proto.Status, error) {
	status := new(proto.Status)
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		hubs := h.replica.Status()
		status.Rules = ruleset.InForce(r)
		status.Entries = hubs.Applied
		status.QuietFor = int64(locks.QuietFor(r))
		up := h.liveStations(r)
		for _, m := range hubs.Members {
			status.Nodes = append(status.Nodes, &proto.Node{
				Name: m.Name, Role: proto.Role_ROLE_HUB, Address: m.Address, Version: cluster.FindNode(r, m.Name).GetVersion(),
				Leader: m.ID == hubs.Leader, Voter: m.Voter, Up: up[m.Name] || m.ID == hubs.Leader || m.ID == h.member.ID,
				DiskLow: h.replica.Short(m.ID),
			})
		}
		for _, n := range cluster.Nodes(r) {
			id := identity.Find(r, n.Name)
			if id.GetRevoked() {
				continue
			}
			listed := n.Role == proto.Role_ROLE_STATION || n.Role == proto.Role_ROLE_RESOLVER || (n.Role == proto.Role_ROLE_WORKER && workers)
			if listed {
				// A station is up while it renews its lease. A worker is up if its station said so, and is up itself.
				n.Up = up[n.Name] || (n.Up && up[n.Site])
				status.Nodes = append(status.Nodes, n)
			}
			if n.Role == proto.Role_ROLE_STATION && (id.GetSite() != "" || len(identity.Stations(r, n.Name)) > 1) {
				n.Site = identity.SiteOf(id)
				n.Seat = placehub.SeatOf(r, id)
			}
		}
		return nil
	})
	if err == nil {
		status.Places, err = h.listPlaces(ctx, "")
	}
	h.probeResolvers(ctx, status.Nodes)
	slices.SortFunc(status.Nodes, cluster.CompareNodes)
	return status, err
}
