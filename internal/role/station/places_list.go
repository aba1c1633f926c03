package station

// This file answers callers' questions about placements, from the hubs or, while they are out of reach, by itself.

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/version"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/cluster"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

// alonePatience is how long a station with names of its own waits for the hubs, before it says what it knows by itself.
const alonePatience = 4 * time.Second

func listFrame(list *proto.PlaceList) *proto.Frame {
	return (&proto.PlaceFrame{Body: &proto.PlaceFrame_List{List: list}}).Frame()
}

// ownViews describes the prefixes that the site's own log has.
func (p *places) ownViews() ([]*proto.PlaceView, error) {
	if own := p.own.Load(); own != nil {
		return own.Describe()
	}
	return nil, nil
}

// hasOwn reports whether any names are placed at this station's site.
func (p *places) hasOwn() bool { return place.Has(p.table(), p.site) }

// listAlone describes the placements as far as a station that is cut off knows them.
func (p *places) listAlone() (*proto.PlaceList, error) {
	views, err := p.ownViews()
	for _, placement := range p.table().Placements {
		listed := slices.ContainsFunc(views, func(v *proto.PlaceView) bool { return v.Placement.GetPrefix() == placement.Prefix })
		if !listed && placement.Site != place.Hubs {
			views = append(views, &proto.PlaceView{Placement: placement, State: place.Placed})
		}
	}
	slices.SortFunc(views, func(a, b *proto.PlaceView) int {
		return strings.Compare(a.Placement.GetPrefix(), b.Placement.GetPrefix())
	})
	return &proto.PlaceList{Views: views, CutOff: true}, err
}

// askHubsOrAlone is askHubs. But if they are out of reach, and names are placed here, it returns what alone does.
func (s *Station) askHubsOrAlone(ctx context.Context, on *line, f *proto.Frame, alone func() (*proto.Frame, error)) (*proto.Frame, error) {
	if !s.places.hasOwn() {
		return s.askHubs(ctx, on, f)
	}
	if s.uplink.lost.Load() {
		return alone()
	}
	reply, err := on.try(ctx, f, alonePatience)
	if errors.Is(err, fault.Unavailable) {
		return alone()
	}
	return reply, err
}

// showPlaces answers a client's question about the placements.
func (s *Station) showPlaces(c *caller, f *proto.Frame) {
	c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		ask, ok := f.GetPlace().Body.(*proto.PlaceFrame_Ask)
		if !ok {
			return nil, wire.Unexpected()
		}
		if err := identity.RefuseGuest(c.identity(), "list placements"); err != nil {
			return nil, err
		}
		if ask.Ask != "" { // it awaits a move, of which only the hubs know
			reply, err := s.askHubs(ctx, &s.hubs.control, f)
			if err == nil {
				s.places.awaitRoute(ctx, ask.Ask, reply.GetPlace().GetList())
			}
			return reply, err
		}
		return s.askHubsOrAlone(ctx, &s.hubs.control, f, func() (*proto.Frame, error) {
			list, err := s.places.listAlone()
			return listFrame(list), err
		})
	})
}

// awaitRoute waits a while, until this station and its clients route a prefix as the hubs have just listed it. Otherwise
// the next call of whoever moved it could go to the old log, which never answers if its site is gone.
func (p *places) awaitRoute(ctx context.Context, prefix string, list *proto.PlaceList) {
	site := place.Hubs
	if views := list.GetViews(); len(views) > 0 {
		site = views[0].Placement.GetSite()
	}
	ctx, cancel := context.WithTimeout(ctx, alonePatience)
	defer cancel()
	for {
		changed := p.changed.Next()
		p.adopting.Lock() // the clients are told while this is held
		routed := place.Exact(p.table(), prefix).GetSite() == site
		p.adopting.Unlock()
		if routed || !bell.Wait(ctx, changed) {
			return
		}
	}
}

// showStatus answers a client's question about the cluster.
func (s *Station) showStatus(c *caller, f *proto.Frame) {
	c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		return s.askHubsOrAlone(ctx, &s.hubs.control, f, func() (*proto.Frame, error) {
			status, err := s.statusAlone(f.GetCluster().GetAskStatus().GetWorkers())
			return (&proto.ClusterFrame{Body: &proto.ClusterFrame_Status{Status: status}}).Frame(), err
		})
	})
}

// statusAlone describes the cluster as far as a station that is cut off knows it.
func (s *Station) statusAlone(workers bool) (status *proto.Status, err error) {
	role, _ := identity.ParseRole(s.Self.Role) // it was checked when the node enrolled
	self := &proto.Node{Name: s.Self.Name, Role: role, Address: s.Address, Version: version.String(), Up: true}
	status = &proto.Status{Nodes: []*proto.Node{self}}
	if own := s.places.own.Load(); own != nil && own.HasSiblings() {
		status.Nodes = own.Stations()
		slices.SortFunc(status.Nodes, cluster.CompareNodes)
		for _, n := range status.Nodes {
			if n.Name == self.Name {
				n.Version = self.Version
			}
		}
	}
	if workers {
		status.Nodes = append(status.Nodes, s.workers.all()...)
	}
	status.Places, err = s.places.listAlone()
	return status, err
}

// UnreadyPlaced is Unready for the names that are placed at this station's site, and for nothing else.
func (s *Station) UnreadyPlaced() error {
	views, err := s.places.ownViews()
	serves := func(v *proto.PlaceView) bool { return v.State != place.Lost }
	switch {
	case s.leaving.Err() != nil:
		return fault.Unavailable.Errorf("stopping")
	case err != nil || s.DB.Room() != nil:
		return fault.Unavailable.Errorf("disk full: this node's disk is full, or nearly so")
	case !slices.ContainsFunc(views, serves):
		return fault.Unavailable.Errorf("not placed: no names are placed at this site")
	case !s.wing(s.places.site).locks.leased():
		return fault.Unavailable.Errorf("no lease: the site's log has not answered lately")
	}
	return nil
}
