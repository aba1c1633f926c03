package hub

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

// How many of each kind a view has.
const (
	shownNodes      = 500
	shownLocks      = 100
	shownParties    = 12 // holders of one lock, and again waiters
	shownGroups     = 100
	shownReaders    = 20 // of one group
	shownIdentities = 200
	// shownBytes bounds each of a view's six lists, so that the whole fits in a frame however long the names are.
	shownBytes = wire.MaxFrame / 8
	// sitePatience is how long a station has to describe itself. Another hub has twice that.
	sitePatience = 1500 * time.Millisecond
)

// answerConsole only reads: a view adds nothing to the log, and so recalls no baton.
func (h *hub) answerConsole(link *stationLink, f *proto.Frame) {
	link.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		look := f.GetConsole().GetLook()
		if look == nil {
			return nil, wire.Unexpected()
		}
		view, err := h.view(ctx, f.GetConsole().Caller, look)
		return view.Frame(), err
	})
}

func (h *hub) view(ctx context.Context, caller string, look *proto.ConsoleLook) (*proto.ConsoleView, error) {
	v := new(proto.ConsoleView)
	var locks *hubside.Page
	// Groups are read before their readers, so that one which keeps up never seems to lag.
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		id := identity.Find(r, caller)
		if err := identity.Current(id, caller, id.GetKey()); err != nil {
			return err
		}
		if err := identity.AllowAdmin(id); err != nil {
			return err
		}
		v.Time = time.Now().UnixNano()
		if look.Locks != nil {
			v.Locks, v.MoreLocks = hubside.Batons(r, *look.Locks, shownLocks)
			locks = hubside.List(r, &proto.LockQuery_List{Prefix: *look.Locks}, func(string) bool { return true }, v.Time)
		}
		if look.Groups != nil {
			v.Groups, v.MoreGroups = grouphub.Overview(r, *look.Groups, shownGroups)
		}
		if look.Identities != nil {
			v.Identities, v.MoreIdentities = identity.WithPrefix(r, *look.Identities, shownIdentities)
			v.Tokens, v.MoreTokens = identity.OpenTokens(r, v.Time, *look.Identities, shownIdentities)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var parts sync.WaitGroup
	parts.Go(func() { v.Status, err = h.status(ctx, true) })
	parts.Go(func() { v.Sites = h.surveySites(ctx, look, allHubs) })
	if locks != nil {
		addParties(v, h.locks.Complete(ctx, locks))
	}
	parts.Wait()
	if err != nil {
		return nil, err
	}
	addReaders(v)
	bound(v)
	return v, nil
}

func bound(v *proto.ConsoleView) {
	fit(&v.Status.Nodes, shownNodes, &v.MoreNodes)
	fit(&v.Locks, shownLocks, &v.MoreLocks)
	fit(&v.Groups, shownGroups, &v.MoreGroups)
	fit(&v.Identities, shownIdentities, &v.MoreIdentities)
	fit(&v.Tokens, shownIdentities, &v.MoreTokens)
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

func addParties(v *proto.ConsoleView, listing *proto.LockQuery_Listing) {
	if last := listing.GetNext(); last != "" { // the locks after it would look free
		listed := slices.DeleteFunc(v.Locks, func(l *proto.ConsoleLock) bool { return l.Name > last })
		if len(listed) < len(v.Locks) {
			v.MoreLocks = true
		}
		v.Locks = listed
	}
	byName := map[string]*proto.ConsoleLock{}
	for _, l := range v.Locks {
		byName[l.Name] = l
	}
	for _, p := range listing.GetParties() {
		l := byName[p.Name]
		switch {
		case l == nil: // the view does not show that lock
		case p.Unknown:
			l.Unreachable = append(l.Unreachable, p.Station)
		case p.Fence != 0:
			if l.LentTo != "" { // the baton may have moved on since the hubs were read
				l.LentTo = p.Station
			}
			l.HolderCount++
			if l.HolderCount <= shownParties {
				l.Holders = append(l.Holders, p)
			}
		default:
			l.WaiterCount++
			if l.WaiterCount <= shownParties {
				l.Waiters = append(l.Waiters, p)
			}
		}
	}
}

// addReaders moves the sites' readers to their groups.
func addReaders(v *proto.ConsoleView) {
	byIncarnation := map[uint64]*proto.ConsoleGroup{}
	for _, g := range v.Groups {
		byIncarnation[g.Incarnation] = g
	}
	for _, site := range v.Sites {
		for _, r := range site.Readers {
			if g := byIncarnation[r.Incarnation]; g != nil {
				g.Readers = append(g.Readers, r)
			}
		}
		site.Readers = nil
	}
	for _, g := range v.Groups {
		// Those that lag most come first. One that is ahead of the view counts as up to date.
		place := func(r *proto.ConsoleReader) uint64 { return min(r.Next, g.Last+1) }
		slices.SortFunc(g.Readers, func(a, b *proto.ConsoleReader) int {
			return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a.Identity, b.Identity), cmp.Compare(a.Station, b.Station))
		})
		fit(&g.Readers, shownReaders, &g.MoreReaders)
	}
}

// surveySites asks the stations that are linked to this hub, and perhaps the other hubs for theirs.
// It returns those that answer, by name.
func (h *hub) surveySites(ctx context.Context, look *proto.ConsoleLook, within reach) []*proto.ConsoleSite {
	question := (&proto.ConsoleFrame{Body: &proto.ConsoleFrame_Survey{Survey: look}}).Frame()
	var sites []*proto.ConsoleSite
	for _, answer := range h.askStations(ctx, question, sitePatience, within) { // the console shows who is missing
		for _, site := range answer.reply.GetConsole().GetView().GetSites() {
			site.Hub = answer.hub
			sites = append(sites, site)
		}
	}
	slices.SortFunc(sites, func(a, b *proto.ConsoleSite) int { return cmp.Compare(a.Name, b.Name) })
	sites = slices.CompactFunc(sites, func(a, b *proto.ConsoleSite) bool { return a.Name == b.Name }) // one that is changing hubs
	return abridge(sites)
}

// abridge leaves only counts for the sites that come after shownBytes are spent.
func abridge(sites []*proto.ConsoleSite) []*proto.ConsoleSite {
	size := 0
	for i, s := range sites {
		size += proto.Size(s)
		if size > shownBytes {
			sites[i] = &proto.ConsoleSite{
				Name: s.Name, Hub: s.Hub, ClientCount: s.ClientCount, WorkerCount: s.WorkerCount,
				MoreAgents: s.MoreAgents || len(s.Agents) > 0, MoreReaders: s.MoreReaders || len(s.Readers) > 0,
			}
		}
	}
	return sites[:min(len(sites), shownNodes)]
}
