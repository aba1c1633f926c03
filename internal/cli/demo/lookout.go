package demo

// The hubs know nothing of a site that is cut off. The demo runs beside every site, so it asks those itself,
// and one page shows both sides of a cut.

import (
	"context"
	"slices"
	"sync"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/login"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/replica/overview"
)

// look passes a browser's look to its node, which checks that it may. It adds the sites that have no hub to speak through.
func (f *front) look(ctx context.Context, upstream *wire.Conn, frame *proto.Frame) (*proto.Frame, error) {
	reply, err := upstream.Call(ctx, frame)
	v := reply.GetConsole().GetView()
	if err != nil || v == nil {
		return reply, err
	}
	views := make([]*proto.ConsoleView, len(f.cluster.stations))
	var calls sync.WaitGroup
	for i, station := range f.cluster.stations {
		heard := slices.ContainsFunc(v.Sites, func(s *proto.ConsoleSite) bool { return s.Name == station.name })
		if !heard {
			calls.Go(func() { views[i] = f.askAlone(ctx, station, frame.GetConsole().GetLook()) })
		}
	}
	calls.Wait()
	for _, alone := range views {
		if alone != nil {
			addSite(v, alone)
		}
	}
	for _, hub := range f.cluster.hubs { // the page needs each, for its button
		addNode(v, &proto.Node{Name: hub.name, Role: proto.Role_ROLE_HUB, Address: hub.address})
	}
	return v.Frame(), nil
}

// askAlone returns what a station knows by itself, or nil. The console then shows that site as silent.
func (f *front) askAlone(ctx context.Context, station *node, look *proto.ConsoleLook) *proto.ConsoleView {
	ctx, cancel := context.WithTimeout(ctx, overview.SitePatience)
	defer cancel()
	link, err := login.Dial(ctx, station.address, f.creds)
	if err != nil {
		return nil
	}
	look = proto.Clone(look)
	look.Alone = true
	reply, _ := link.CallOnce(ctx, (&proto.ConsoleFrame{Body: &proto.ConsoleFrame_Look{Look: look}}).Frame())
	v := reply.GetConsole().GetView()
	for _, site := range v.GetSites() { // the one who is asking is no part of the show
		if i := slices.Index(site.Clients, f.creds.Name); i >= 0 {
			site.Clients = slices.Delete(site.Clients, i, i+1)
			site.ClientCount--
		}
	}
	return v
}

// addSite adds to a view what one site has said by itself.
func addSite(v, alone *proto.ConsoleView) {
	overview.Merge(v, alone)
	for _, n := range alone.Status.GetNodes() {
		addNode(v, n)
		for _, ours := range v.Status.GetNodes() { // the site may have chosen another leader since the hubs last heard
			if ours.Name == n.Name && n.Site != "" {
				ours.Seat = n.Seat
			}
		}
	}
	for _, theirs := range alone.Status.GetPlaces().GetViews() {
		for _, ours := range v.Status.GetPlaces().GetViews() {
			if theirs.InReach && ours.Placement.GetPrefix() == theirs.Placement.GetPrefix() {
				ours.Behind = theirs.Behind
			}
		}
	}
	for _, theirs := range alone.Members {
		i := slices.IndexFunc(v.Members, func(m *proto.GroupListing_Member) bool { return m.Name == theirs.Name })
		if i < 0 {
			v.Members = append(v.Members, theirs)
		} else {
			v.Members[i].Stations = append(v.Members[i].Stations, theirs.Stations...)
		}
	}
}

// addNode adds a node to a view that a station has made by itself, unless it is there.
func addNode(v *proto.ConsoleView, n *proto.Node) {
	if v.Alone != "" && !slices.ContainsFunc(v.Status.Nodes, func(other *proto.Node) bool { return other.Name == n.Name }) {
		v.Status.Nodes = append(v.Status.Nodes, n)
	}
}
