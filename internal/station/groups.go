package station

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/group"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/wire"
)

// groups is the station's side of that service. None of its handlers blocks.
type groups struct {
	station *Station
	relay   relay
	fanout  fanout
	fetches chan struct{} // holds a token for each page of history on its way from the hubs
}

func newGroups(s *Station) (*groups, error) {
	x := &groups{station: s, fetches: make(chan struct{}, maxFetches)}
	x.relay.flying = map[uint64]*batch{}
	x.fanout.watches, x.fanout.recent.Limit = map[uint64]*watch{}, recentBytes
	return x, nil
}

// run has nothing to do: all the work belongs to some link.
func (x *groups) run(context.Context) error { return nil }

// groupClient is the service's part of one client's link.
type groupClient struct {
	*caller
	groups *groups

	batches, bytes int // not yet answered; guarded by the relay's mutex

	mu      sync.Mutex
	readers map[uint64]*reader
	// sending makes readers take turns, so that together they cannot overfill the link.
	sending sync.Mutex
}

// clientLinked is called for each client's link, before its first frame.
func (x *groups) clientLinked(c *caller) wire.Handler { return &groupClient{caller: c, groups: x} }

func (c *groupClient) Handle(f *proto.Frame) {
	switch body := f.GetGroup().Body.(type) {
	case *proto.GroupFrame_Send:
		c.groups.relay.accept(c, body.Send)
	case *proto.GroupFrame_Change:
		c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			if err := group.CheckChange(body.Change); err != nil {
				return nil, err
			}
			body.Change.Origin.Sender = c.identity().Name
			return c.groups.ask(ctx, &proto.GroupFrame{Body: body})
		})
	case *proto.GroupFrame_Mark:
		c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			if err := group.CheckMark(body.Mark); err != nil {
				return nil, err
			}
			mark := &proto.GroupMark{Name: body.Mark.Name, Generation: body.Mark.Generation, Cursor: c.own(body.Mark.Cursor)}
			return c.groups.ask(ctx, &proto.GroupFrame{Body: &proto.GroupFrame_Mark{Mark: mark}})
		})
	case *proto.GroupFrame_Read_:
		c.startReader(body.Read)
	case *proto.GroupFrame_Credit_:
		if r := c.reader(body.Credit.Id); r != nil {
			r.give(body.Credit.Pages)
		}
	case *proto.GroupFrame_Stop:
		if r := c.reader(body.Stop); r != nil {
			r.stop()
		}
	default:
		c.Reply(f, nil, wire.Unexpected())
	}
}

func (c *groupClient) Close() { c.groups.relay.forget(c) }

func (x *groups) ask(ctx context.Context, f *proto.GroupFrame) (*proto.Frame, error) {
	return x.station.askHubs(ctx, &x.station.uplink.bulk, f.Frame())
}

// groupHub is the service's part of one bulk link.
type groupHub struct {
	*wire.Peer
	groups *groups
}

// hubLinked is called for each new bulk link, before its first frame and after the last one's handler has closed.
func (x *groups) hubLinked(hub *wire.Peer) wire.Handler {
	x.fanout.link(hub.Conn)
	x.relay.link(hub.Conn)
	return groupHub{hub, x}
}

func (h groupHub) Handle(f *proto.Frame) {
	switch body := f.GetGroup().Body.(type) {
	case *proto.GroupFrame_Sent:
		h.groups.relay.answer(body.Sent)
	case *proto.GroupFrame_Page_:
		h.groups.fanout.add(body.Page)
	default:
		h.Reply(f, nil, wire.Unexpected())
	}
}

func (h groupHub) Close() { h.groups.relay.link(nil) }
