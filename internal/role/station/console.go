package station

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
)

// How many of each kind a station shows to a console.
const (
	shownClients      = 40
	shownWorkers      = 12
	shownAgents       = 30
	shownReaders      = 500
	shownGroupReaders = 20
)

// relayConsole answers an admin's console. It uses the bulk link, so that watching never delays a renewal.
func (s *Station) relayConsole(c *caller, f *proto.Frame) {
	c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		if err := identity.AllowAdmin(c.identity()); err != nil {
			return nil, err
		}
		switch body := f.GetConsole().Body.(type) {
		case *proto.ConsoleFrame_Look:
			look := body.Look
			if max(len(look.GetLocks()), len(look.GetGroups()), len(look.GetIdentities())) > names.MaxBytes {
				return nil, fault.TooLarge.Errorf("no name has more than %d bytes; look for a shorter one", names.MaxBytes)
			}
			return s.askHubs(ctx, &s.hubs.bulk, (&proto.ConsoleFrame{Caller: c.identity().Name, Body: body}).Frame())
		case *proto.ConsoleFrame_PagesUrl:
			return (&proto.ConsoleFrame{Body: &proto.ConsoleFrame_PagesUrl{PagesUrl: s.PagesURL}}).Frame(), nil
		case *proto.ConsoleFrame_Flip:
			return nil, fault.NotFound.Errorf("this cluster is not a demo; only `baton demo` kills hubs and cuts sites off")
		default:
			return nil, wire.Unexpected()
		}
	})
}

// answerSurvey tells a hub what only this station knows. It leaves the locks' mutex alone.
func (s *Station) answerSurvey(hub *wire.Peer, f *proto.Frame) {
	hub.Answer(f, func(context.Context) (*proto.Frame, error) {
		survey := f.GetConsole().GetSurvey()
		if survey == nil {
			return nil, wire.Unexpected()
		}
		site, err := s.agents.dock.Describe(shownWorkers, shownAgents)
		if err != nil {
			return nil, err
		}
		clients := s.directory.clients()
		slices.Sort(clients)
		site.Clients = clients[:min(len(clients), shownClients)]
		site.ClientCount = uint32(len(clients))
		if survey.Groups != nil {
			site.Readers, site.MoreReaders = s.groups.furthestBehind()
		}
		return (&proto.ConsoleView{Sites: []*proto.ConsoleSite{site}}).Frame(), nil
	})
}

// clients returns the names of the users and admins that are connected.
func (d *directory) clients() []string {
	names := map[string]bool{}
	for name, c := range d.mirror.Callers() {
		if !identity.IsNode(c.identity().Role) {
			names[name] = true
		}
	}
	return slices.Collect(maps.Keys(names))
}

// showCursor records how far a reader has been sent, where other goroutines may look.
func (r *reader) showCursor() {
	r.incarnation.Store(r.cursor.Incarnation)
	r.unsent.Store(r.cursor.Next)
}

// furthestBehind returns the slowest readers of each group, and whether there are others.
func (x *groups) furthestBehind() (shown []*proto.ConsoleReader, more bool) {
	var all []*proto.ConsoleReader
	for key := range x.readers.Range {
		if r := key.(*reader); r.unsent.Load() != 0 {
			all = append(all, &proto.ConsoleReader{
				Incarnation: r.incarnation.Load(), Identity: r.client.identity().Name, Station: x.station.Self.Name, Next: r.unsent.Load(),
			})
		}
	}
	slices.SortFunc(all, func(a, b *proto.ConsoleReader) int {
		return cmp.Or(cmp.Compare(a.Next, b.Next), cmp.Compare(a.Identity, b.Identity))
	})
	taken := map[uint64]int{}
	for _, r := range all {
		taken[r.Incarnation]++
		if taken[r.Incarnation] <= shownGroupReaders && len(shown) < shownReaders {
			shown = append(shown, r)
		}
	}
	return shown, len(shown) < len(all)
}
