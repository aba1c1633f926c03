package hub

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/replica/overview"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

// answerConsole only reads: a view adds nothing to the log, and so recalls no baton.
func (h *hub) answerConsole(link *stationLink, f *proto.Frame) {
	link.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		switch body := f.GetConsole().Body.(type) {
		case *proto.ConsoleFrame_Look:
			view, err := h.view(ctx, f.GetConsole().Caller, body.Look)
			return view.Frame(), err
		case *proto.ConsoleFrame_CheckLink:
			return nil, h.checkLink(ctx, body.CheckLink)
		default:
			return nil, wire.Unexpected()
		}
	})
}

func (h *hub) checkLink(ctx context.Context, tokenKey []byte) error {
	return h.replica.Read(ctx, func(r kv.Reader) error {
		if !identity.IsOpen(r, h.replica.Time(), tokenKey) {
			return fault.NotFound.Errorf("that link has been used, has expired, or has been withdrawn or replaced")
		}
		return nil
	})
}

func (h *hub) view(ctx context.Context, caller string, look *proto.ConsoleLook) (*proto.ConsoleView, error) {
	var (
		own   *overview.Part
		table *proto.Places
	)
	// Groups are read before their readers, so that one which keeps up never seems to lag.
	err := h.replica.Read(ctx, func(r kv.Reader) error {
		id := identity.Find(r, caller)
		if err := identity.Current(id, caller, id.GetKey()); err != nil {
			return err
		}
		if err := identity.AllowAdmin(id); err != nil {
			return err
		}
		table = place.Table(r)
		own = overview.Read(r, look, time.Now().UnixNano())
		overview.AddMembers(own.View, r, look)
		overview.AddAccess(own.View, r, look)
		return nil
	})
	if err != nil {
		return nil, err
	}

	v := own.View
	var (
		calls             sync.WaitGroup
		sites             *proto.ConsoleView
		noStatus, noLocks error
	)
	calls.Go(func() { v.Status, noStatus = h.status(ctx, true) })
	calls.Go(func() { sites = h.surveySites(ctx, look, allHubs) })
	calls.Go(func() { noLocks = own.Complete(ctx, h.replica, h.locks) })
	if len(v.Members) > 0 {
		calls.Go(func() { h.locateBriefly(ctx, v.Members) })
	}
	calls.Wait()
	if err := cmp.Or(noStatus, noLocks); err != nil {
		return nil, err
	}
	overview.KeepPlaced(sites, table)
	overview.Merge(v, sites)
	overview.Finish(v)
	return v, nil
}

// locateBriefly fills in where members are connected, and takes no longer than a survey may.
func (h *hub) locateBriefly(ctx context.Context, members []*proto.GroupListing_Member) {
	ctx, cancel := context.WithTimeout(ctx, 2*overview.SitePatience+h.replica.ReachTime())
	defer cancel()
	h.locateMembers(ctx, &proto.GroupListing{Members: members})
}

// surveySites asks the stations that are linked to this hub, and perhaps the other hubs for theirs.
// It returns those that answer, with the locks and groups that they decide.
func (h *hub) surveySites(ctx context.Context, look *proto.ConsoleLook, within reach) *proto.ConsoleView {
	question := (&proto.ConsoleFrame{Body: &proto.ConsoleFrame_Survey{Survey: look}}).Frame()
	var parts []*proto.ConsoleView
	for _, answer := range h.askStations(ctx, question, overview.SitePatience, within) {
		part := answer.reply.GetConsole().GetView()
		if part == nil { // the console shows who is missing
			continue
		}
		for _, site := range part.Sites {
			site.Hub = answer.hub
		}
		parts = append(parts, part)
	}
	all := new(proto.ConsoleView)
	overview.Merge(all, parts...)
	overview.Bound(all)
	return all
}
