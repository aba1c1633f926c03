package station

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/replica/overview"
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

var errNoDemo = fault.NotFound.Errorf("this cluster is not a demo; only `baton demo` kills hubs and cuts sites off")

// relayConsole answers an admin's console. It uses the bulk link, so that watching never delays a renewal.
func (s *Station) relayConsole(c *caller, f *proto.Frame) {
	c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		if err := identity.AllowAdmin(c.identity()); err != nil {
			return nil, err
		}
		switch body := f.GetConsole().Body.(type) {
		case *proto.ConsoleFrame_Look:
			if err := checkLook(body.Look); err != nil {
				return nil, err
			}
			if body.Look.GetAlone() {
				view, err := s.viewAlone(ctx, body.Look)
				return view.Frame(), err
			}
			return s.askHubs(ctx, &s.hubs.bulk, (&proto.ConsoleFrame{Caller: c.identity().Name, Body: body}).Frame())
		case *proto.ConsoleFrame_PagesUrl:
			return (&proto.ConsoleFrame{Body: &proto.ConsoleFrame_PagesUrl{PagesUrl: s.PagesURL}}).Frame(), nil
		case *proto.ConsoleFrame_Flip:
			return nil, errNoDemo
		default:
			return nil, wire.Unexpected()
		}
	})
}

func checkLook(look *proto.ConsoleLook) error {
	if max(len(look.GetLocks()), len(look.GetGroups()), len(look.GetIdentities()), len(look.GetGroup())) > names.MaxBytes {
		return fault.TooLarge.Errorf("no name has more than %d bytes; look for a shorter one", names.MaxBytes)
	}
	return nil
}

// answerSurvey tells a hub what only this station knows.
func (s *Station) answerSurvey(hub *wire.Peer, f *proto.Frame) {
	hub.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		look := f.GetConsole().GetSurvey()
		if look == nil {
			return nil, wire.Unexpected()
		}
		view, err := s.boundedSurvey(ctx, look)
		return view.Frame(), err
	})
}

// boundedSurvey is survey for another node, which asks the site's other stations too. So only their leader describes the log.
func (s *Station) boundedSurvey(ctx context.Context, look *proto.ConsoleLook) (*proto.ConsoleView, error) {
	own := s.places.own.Load()
	view, err := s.survey(ctx, look, own != nil && own.Leads())
	if err != nil {
		return nil, err
	}
	overview.Bound(view)
	return view, nil
}

// survey describes this station and, withLog, the locks and groups that its site decides.
func (s *Station) survey(ctx context.Context, look *proto.ConsoleLook, withLog bool) (*proto.ConsoleView, error) {
	site, err := s.agents.dock.Describe(shownWorkers, shownAgents)
	if err != nil {
		return nil, err
	}
	view := &proto.ConsoleView{Sites: []*proto.ConsoleSite{site}}
	own := s.places.own.Load()
	site.LogSilent = own != nil
	if own != nil && withLog {
		placed, err := own.Overview(ctx, look)
		if err == nil {
			overview.Merge(view, placed)
		}
		site.LogSilent = err != nil
	}
	clients := s.directory.clients()
	slices.Sort(clients)
	site.Clients = clients[:min(len(clients), shownClients)]
	site.ClientCount = uint32(len(clients))
	if look.Groups != nil {
		site.Readers, site.MoreReaders = s.groups.furthestBehind()
	}
	return view, nil
}

// viewAlone is what the station can show with no word from the hubs.
func (s *Station) viewAlone(ctx context.Context, look *proto.ConsoleLook) (*proto.ConsoleView, error) {
	v, err := s.survey(ctx, look, true)
	if err != nil {
		return nil, err
	}
	own := s.places.own.Load()
	if own != nil {
		overview.Merge(v, own.SurveySiblings(ctx, look)...)
	}
	v.Alone = s.Self.Name
	v.Time = time.Now().UnixNano()
	v.Status, err = s.statusAlone(true)
	if err != nil {
		return nil, err
	}
	err = s.DB.Local().View(func(mirror kv.Reader) error {
		overview.AddAccess(v, mirror, look) // it has no tokens
		return nil
	})
	if err == nil && own != nil {
		err = own.View(func(log kv.Reader) error {
			overview.AddMembers(v, log, look)
			return nil
		})
	}
	for _, m := range v.Members {
		if m.Joined != 0 && s.directory.mirror.Present(m.Name) {
			m.Stations = []string{s.Self.Name}
		}
	}
	overview.Finish(v)
	return v, err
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
