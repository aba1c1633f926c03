package hub

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// presencePatience is how long a station has to say who is there.
const presencePatience = 2 * time.Second

// locateMembers fills in where a group's members are connected, anywhere in the cluster.
func (h *hub) locateMembers(ctx context.Context, page *proto.GroupListing) {
	h.locate(ctx, page, allHubs)
}

// presenceHere answers another hub, for the stations that are linked to this one.
func (h *hub) presenceHere(ctx context.Context, page *proto.GroupListing) (*proto.Frame, error) {
	h.locate(ctx, page, thisHub)
	return page.PresenceFrame(), nil
}

// locate fills in where members are connected. Presence is kept only by the stations, so it costs nothing until
// somebody asks. Those at a station that does not answer count as away.
func (h *hub) locate(ctx context.Context, page *proto.GroupListing, within reach) {
	question := proto.Clone(page).PresenceFrame()
	stationsOf := map[string][]string{}
	for _, answer := range h.askStations(ctx, question, presencePatience, within) {
		if answer.err != nil {
			h.Log.Debug("a node did not say who is connected", "cause", answer.err)
		}
		for _, m := range answer.reply.GetGroup().GetPresence().GetMembers() {
			stationsOf[m.Name] = append(stationsOf[m.Name], m.Stations...)
		}
	}
	for _, m := range page.Members {
		if m.Joined == 0 { // an invitation alone does not show anyone where its holder is
			continue
		}
		stations := slices.Clone(stationsOf[m.Name])
		slices.Sort(stations)
		m.Stations = slices.Compact(stations)
	}
}
