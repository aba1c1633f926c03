package hub

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group/hubside"
)

// presencePatience is how long a station has to say who is there. Another hub has twice that.
const presencePatience = 2 * time.Second

func (x *groups) list(ctx context.Context, q *proto.GroupQuery) (*proto.Frame, error) {
	var page *proto.GroupListing
	err := x.hub.read(ctx, func(r kv.Reader) (err error) {
		page, err = hubside.List(r, q)
		return err
	})
	if err == nil && len(page.Members) > 0 {
		x.locate(ctx, page, true)
	}
	return (&proto.GroupFrame{Body: &proto.GroupFrame_Listing{Listing: page}}).Frame(), err
}

// presenceHere answers another hub, for the stations that are linked to this one.
func (x *groups) presenceHere(ctx context.Context, page *proto.GroupListing) (*proto.Frame, error) {
	x.locate(ctx, page, false)
	return page.PresenceFrame(), nil
}

// locate fills in where members are connected. Presence is kept only by the stations, so it costs nothing until
// somebody asks. Those at a station that does not answer count as away.
func (x *groups) locate(ctx context.Context, page *proto.GroupListing, otherHubs bool) {
	var (
		h        = x.hub
		question = proto.Clone(page).PresenceFrame()
		calls    sync.WaitGroup
		mu       sync.Mutex
		found    = map[string][]string{}
	)
	ask := func(patience time.Duration, call func(context.Context, *proto.Frame) (*proto.Frame, error)) {
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			reply, err := call(ctx, question)
			if err != nil {
				h.Log.Debug("a node did not say who is connected", "cause", err)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, m := range reply.GetGroup().GetPresence().GetMembers() {
				found[m.Name] = append(found[m.Name], m.Stations...)
			}
		})
	}
	x.eachLink(func(l *groupLink) { ask(presencePatience, l.Call) })
	for _, m := range h.consensus.Status().Members {
		if otherHubs && m.ID != h.member.ID {
			ask(2*presencePatience+h.reachTime(), func(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
				conn, err := wire.Dial(ctx, m.Address, wire.PeerRoute, h.dialConfig(m))
				if err != nil {
					return nil, err
				}
				return conn.CallOnce(ctx, f)
			})
		}
	}
	calls.Wait()
	for _, m := range page.Members {
		if m.Joined != 0 { // an invitation alone does not show anyone where its holder is
			m.Stations = slices.Compact(slices.Sorted(slices.Values(found[m.Name])))
		}
	}
}
