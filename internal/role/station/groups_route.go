package station

// This file chooses the log for a group's frames. That goes by the group's name alone, whichever link they came on.

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/place"
)

// flushPatience is how long a read waits for the hubs' copy to catch up, before it goes as far as the copy does.
const flushPatience = 3 * time.Second

// siteOfGroup returns the log that decides a group.
func (s *Station) siteOfGroup(ref group.Ref) string { return ref.Site(s.places.table()) }

// owner returns the wing for the log that decides a group.
func (x *groups) owner(ref group.Ref) *wing { return x.station.wing(x.station.siteOfGroup(ref)) }

// source returns the wing that a group is read from. For another site's that is the hubs' copy, if they keep one,
// so that readers cost that site nothing, and do not depend on it.
func (x *groups) source(ref group.Ref) *wing {
	w := x.owner(ref)
	if w.remote() && !place.Find(x.station.places.table(), ref.Name).GetNoCopy() {
		return x.station.hubs
	}
	return w
}

// write makes a call to the log that decides a group.
func (x *groups) write(ctx context.Context, ref group.Ref, f *proto.GroupFrame) (*proto.Frame, error) {
	route := func() *wing { return x.owner(ref) }
	return following(ctx, route, func(w *wing) (*proto.Frame, error) { return w.ask(ctx, &w.bulk, f.Frame()) })
}

// read makes a call to the log that a group is read from.
func (x *groups) read(ctx context.Context, ref group.Ref, f *proto.GroupFrame) (*proto.Frame, error) {
	route := func() *wing { return x.source(ref) }
	return following(ctx, route, func(w *wing) (*proto.Frame, error) {
		x.freshen(ctx, ref, w)
		return w.ask(ctx, &w.bulk, f.Frame())
	})
}

// freshen comes before a read from a wing. If that has only a copy of the group, it waits for the copy to have all
// that has been acknowledged, unless the group's site is out of reach.
func (x *groups) freshen(ctx context.Context, ref group.Ref, from *wing) {
	if owner := x.owner(ref); owner != from {
		owner.flush(ctx)
	}
}

func (w *wing) flush(ctx context.Context) {
	_, _ = w.bulk.try(ctx, (&proto.PlaceFrame{Body: &proto.PlaceFrame_Flush{Flush: true}}).Frame(), flushPatience)
}

// list returns a page of groups. The hubs have the outline of all of them. If they are out of reach, it has the site's own.
func (x *groups) list(ctx context.Context, q *proto.GroupQuery) (*proto.Frame, error) {
	s := x.station
	f := (&proto.GroupFrame{Body: &proto.GroupFrame_Query{Query: q}}).Frame()
	x.flushInUse(ctx)
	reply, err := s.askHubsOrAlone(ctx, &s.hubs.bulk, f, func() (*proto.Frame, error) { return nil, nil })
	if err != nil || !s.places.hasOwn() {
		return reply, err
	}

	own := s.wing(s.places.site)
	here, err := own.ask(ctx, &own.bulk, f)
	if err != nil {
		return nil, err
	}
	if reply == nil {
		here.GetGroup().GetListing().Partial = true
		return here, nil
	}
	// The hubs do not know the size of a group whose messages stay here.
	records := map[string]*proto.GroupRecord{}
	for _, g := range here.GetGroup().GetListing().GetGroups() {
		records[g.Name] = g.Record
	}
	for _, g := range reply.GetGroup().GetListing().GetGroups() {
		if record := records[g.Name]; record != nil {
			g.Record = record
		}
	}
	return reply, nil
}

// flushInUse has the hubs' copies include whatever this station's clients have just done at any site.
func (x *groups) flushInUse(ctx context.Context) {
	s := x.station
	if s.uplink.lost.Load() {
		return
	}
	var flushes sync.WaitGroup
	for _, w := range s.allWings()[1:] {
		if !w.remote() || w.relay.linked() {
			flushes.Go(func() { w.flush(ctx) })
		}
	}
	flushes.Wait()
}

// reroute follows a new table with all that is under way.
func (x *groups) reroute() {
	x.spool.moved.Store(true)
	for _, w := range x.station.allWings() {
		w.relay.reroute()
	}
	x.spool.nudge()
	for key := range x.readers.Range {
		key.(*reader).reroute()
	}
}
