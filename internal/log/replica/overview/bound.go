package overview

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

// How many of each kind a view has.
const (
	shownNodes      = 500
	shownPlaces     = 500
	shownLocks      = 100
	shownParties    = 12 // holders of one lock, and again waiters
	shownForces     = 50
	shownGroups     = 100
	shownReaders    = 20 // of one group
	shownTopics     = 50
	shownMembers    = 200
	shownIdentities = 200
	// shownBytes bounds each of a view's nine lists, so that the whole fits in a frame however long the names are.
	shownBytes = wire.MaxFrame / 12
)

// Bound cuts a view, or a part of one, to what fits in a frame.
func Bound(v *proto.ConsoleView) {
	for _, g := range v.Groups {
		keepSlowest(g)
	}
	v.Sites = abridge(v.Sites)
	fit(&v.Locks, shownLocks, &v.MoreLocks)
	fit(&v.Forces, shownForces, &v.MoreForces)
	fit(&v.Groups, shownGroups, &v.MoreGroups)
	fit(&v.Members, shownMembers, &v.MoreMembers)
	fit(&v.Identities, shownIdentities, &v.MoreIdentities)
	fit(&v.Tokens, shownIdentities, &v.MoreTokens)
	if v.Status != nil {
		fit(&v.Status.Nodes, shownNodes, &v.MoreNodes)
	}
	if places := v.Status.GetPlaces(); places != nil {
		fit(&places.Views, shownPlaces, &v.MorePlaces)
	}
}

// fit cuts a list to a length and to shownBytes, and sets more if that loses anything.
func fit[M proto.Message](list *[]M, length int, more *bool) {
	size := 0
	for i, m := range *list {
		size += proto.Size(m)
		if i == length || size > shownBytes {
			*list = (*list)[:i]
			*more = true
			return
		}
	}
}

// keepSlowest puts the readers that lag most first. One that is ahead of the view counts as up to date.
func keepSlowest(g *proto.ConsoleGroup) {
	reached := func(r *proto.ConsoleReader) uint64 { return min(r.Next, g.Last+1) }
	slices.SortFunc(g.Readers, func(a, b *proto.ConsoleReader) int {
		return cmp.Or(cmp.Compare(reached(a), reached(b)), cmp.Compare(a.Identity, b.Identity), cmp.Compare(a.Station, b.Station))
	})
	fit(&g.Readers, shownReaders, &g.MoreReaders)
}

// abridge leaves only counts for the sites that come after shownBytes are spent.
func abridge(sites []*proto.ConsoleSite) []*proto.ConsoleSite {
	size := 0
	for i, s := range sites {
		size += proto.Size(s)
		if size > shownBytes {
			sites[i] = &proto.ConsoleSite{
				Name: s.Name, Hub: s.Hub, ClientCount: s.ClientCount, WorkerCount: s.WorkerCount, LogSilent: s.LogSilent,
				MoreAgents: s.MoreAgents || len(s.Agents) > 0, MoreReaders: s.MoreReaders || len(s.Readers) > 0,
			}
		}
	}
	return sites[:min(len(sites), shownNodes)]
}
