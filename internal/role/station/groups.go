package station

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/identity"
)

// groups is the station's side of that service. None of its handlers blocks.
type groups struct {
	station *Station
	spool   *spool
	readers sync.Map // every *reader
}

func newGroups(s *Station) (*groups, error) {
	spool, err := newSpool(s)
	return &groups{station: s, spool: spool}, err
}

// run does the only work that belongs to no link.
func (x *groups) run(ctx context.Context) error { return x.spool.run(ctx) }

// groupClient is the service's part of one client's link.
type groupClient struct {
	*caller
	groups *groups

	mu      sync.Mutex
	readers map[uint64]*reader
	// sending makes readers take turns, so that together they cannot overfill the link.
	sending sync.Mutex
	// repeated says that one of its batches or changes has gone to a log twice, so a copy may still be on its way.
	repeated atomic.Bool
}

// clientLinked is called for each client's link, before its first frame.
func (x *groups) clientLinked(c *caller) wire.Handler { return &groupClient{caller: c, groups: x} }

func (c *groupClient) Handle(f *proto.Frame) {
	switch body := f.GetGroup().Body.(type) {
	case *proto.GroupFrame_Send:
		c.accept(body.Send)
	case *proto.GroupFrame_Query:
		c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			q := &proto.GroupQuery{Reader: c.identity().Name, Group: body.Query.Group, After: body.Query.After}
			q.About = body.Query.About
			q.Follow = body.Query.Follow
			q.Known = body.Query.Known[:min(len(body.Query.Known), sha256.Size)]
			q.Every = identity.AllowAdmin(c.identity()) == nil
			if len(q.Group) > names.MaxBytes || len(q.After) > names.MaxBytes {
				return nil, fault.TooLarge.Errorf("a name in the query has more than %d bytes", names.MaxBytes)
			}
			if q.Group == "" {
				return c.groups.list(ctx, q)
			}
			return c.groups.read(ctx, group.Ref{Name: q.Group}, &proto.GroupFrame{Body: &proto.GroupFrame_Query{Query: q}})
		})
	case *proto.GroupFrame_Change:
		c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			if err := group.CheckChange(body.Change); err != nil {
				return nil, err
			}
			body.Change.Origin.Sender = c.identity().Name
			return c.change(ctx, body.Change)
		})
	case *proto.GroupFrame_Mark:
		c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			if err := group.CheckMark(body.Mark); err != nil {
				return nil, err
			}
			mark := &proto.GroupMark{Name: body.Mark.Name, Generation: body.Mark.Generation, Cursor: c.own(body.Mark.Cursor)}
			return c.groups.write(ctx, group.RefOf(mark.Cursor), &proto.GroupFrame{Body: &proto.GroupFrame_Mark{Mark: mark}})
		})
	case *proto.GroupFrame_Mqtt:
		c.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			body.Mqtt.Sender = c.identity().Name
			body.Mqtt.Bearer = c.bearer
			if err := group.CheckMQTT(body.Mqtt); err != nil {
				return nil, err
			}
			return c.groups.write(ctx, group.Ref{Name: body.Mqtt.Group}, &proto.GroupFrame{Body: body})
		})
	case *proto.GroupFrame_Retained:
		c.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return c.retained(ctx, body.Retained) })
	case *proto.GroupFrame_Clock:
		now := &proto.GroupFrame_Clock{Clock: c.groups.station.clock.Now()}
		c.Reply(f, (&proto.GroupFrame{Body: now}).Frame(), nil)
	case *proto.GroupFrame_Outlook:
		answer := &proto.GroupFrame_Outlook{Outlook: c.outlook(body.Outlook)}
		c.Reply(f, (&proto.GroupFrame{Body: answer}).Frame(), nil)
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

func (c *groupClient) accept(send *proto.GroupSend) {
	if send.Origin != nil {
		send.Origin.Sender = c.identity().Name
	}
	if send.Farewell {
		c.passFarewell(send)
		return
	}
	count, err := group.CheckSend(send)
	if err != nil {
		c.Send((&proto.GroupSent{Ticket: send.Ticket, Error: fault.Encode(err)}).Frame())
		return
	}
	c.groups.station.counters.messages.Add(count)
	// A copy, so that fields from a newer client take no room that is not counted.
	relay := &c.groups.owner(group.RefOf(send.Origin)).relay
	b := &batch{client: c, ticket: send.Ticket, send: &proto.GroupSend{
		Origin: knownFields(send.Origin), First: send.First, Confirmed: send.Confirmed, Packed: send.Packed,
		Expect: send.Expect, Key: send.Key, MoreKeys: send.MoreKeys, Report: send.Report, Signature: send.Signature,
		Movable: send.Movable, Written: relay.clock.written(send), Later: send.Later,
	}}
	for _, l := range send.Labels {
		b.send.Labels = append(b.send.Labels, &proto.GroupLabel{
			Topic: l.Topic, Retain: l.Retain, Life: l.Life, Properties: l.Properties,
			Quality: l.Quality, Session: l.Session, Connection: l.Connection, Packet: l.Packet,
		})
	}
	c.barTopics(b.send, count)
	if send.Store {
		c.groups.spool.offer(b, count)
	} else {
		relay.accept(b)
	}
}

// change passes a change to its log, and notes whether a copy of it may be left on the way there.
func (c *groupClient) change(ctx context.Context, change *proto.GroupChange) (*proto.Frame, error) {
	f := (&proto.GroupFrame{Body: &proto.GroupFrame_Change{Change: change}}).Frame()
	route := func() *wing { return c.groups.owner(group.RefOf(change.Origin)) }
	return following(ctx, route, func(w *wing) (*proto.Frame, error) {
		breaks := w.relay.breaks.Load()
		reply, err := w.ask(ctx, &w.bulk, f)
		if reply == nil || errors.Is(err, fault.Unavailable) || w.relay.breaks.Load() != breaks {
			c.repeated.Store(true)
		}
		return reply, err
	})
}

// passFarewell lets a log forget a stream, unless this station has sent it a copy that the client knows nothing of.
func (c *groupClient) passFarewell(send *proto.GroupSend) {
	ref := group.RefOf(send.Origin)
	if ref.Check() != nil || c.repeated.Load() {
		return
	}
	farewell := &proto.GroupSend{Origin: knownFields(send.Origin), Confirmed: send.Confirmed, Farewell: true}
	c.groups.owner(ref).relay.accept(&batch{client: c, send: farewell})
}

func knownFields(o *proto.GroupOrigin) *proto.GroupOrigin {
	return &proto.GroupOrigin{Realm: o.Realm, Group: o.Group, Sender: o.Sender, Birth: o.Birth, Nonce: o.Nonce}
}

func (c *groupClient) Close() {
	for _, w := range c.groups.station.allWings() {
		w.relay.forget(c)
	}
}

// groupHub is the service's part of one bulk link to a log.
type groupHub struct {
	*wire.Peer
	wing *wing
}

// groupsLinked is called for each new bulk link, before its first frame and after the last one's handler has closed.
func (w *wing) groupsLinked(hub *wire.Peer) wire.Handler {
	w.fanout.link(hub.Conn)
	hub.Go(func(ctx context.Context) { w.relay.serve(ctx, hub.Conn) })
	return groupHub{hub, w}
}

func (h groupHub) Handle(f *proto.Frame) {
	switch body := f.GetGroup().Body.(type) {
	case *proto.GroupFrame_Sent:
		h.wing.relay.answer(body.Sent)
	case *proto.GroupFrame_Page_:
		h.wing.fanout.add(body.Page)
	case *proto.GroupFrame_Presence:
		h.Reply(f, h.wing.station.present(body.Presence).PresenceFrame(), nil)
	default:
		h.Reply(f, nil, wire.Unexpected())
	}
}

// present returns those of some members that are connected here.
func (s *Station) present(asked *proto.GroupListing) *proto.GroupListing {
	here := new(proto.GroupListing)
	for _, m := range asked.Members {
		if s.directory.mirror.Present(m.Name) {
			here.Members = append(here.Members, &proto.GroupListing_Member{Name: m.Name, Stations: []string{s.Self.Name}})
		}
	}
	return here
}

func (h groupHub) Close() {}
