package groups

import (
	"context"
	"sync/atomic"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
)

// link is the service's part of one station's link.
type link struct {
	*wire.Peer
	service *Service
	sends   chan *proto.GroupSend // as large as the station's window
	watches *watches
	// submitted counts the batches that await the log.
	submitted atomic.Int32
}

// Link returns the handler for the group frames on a station's link. Call it before the link's first frame.
func (s *Service) Link(peer *wire.Peer) wire.Handler {
	l := &link{Peer: peer, service: s, sends: make(chan *proto.GroupSend, group.RelayBatches), watches: newWatches()}
	s.mu.Lock()
	s.links[l] = struct{}{}
	s.mu.Unlock()
	l.Go(func(ctx context.Context) { l.Fail(l.submitSends(ctx)) })
	l.Go(func(ctx context.Context) { l.Fail(l.feedWatches(ctx)) })
	return l
}

func (l *link) Close() {
	l.service.mu.Lock()
	defer l.service.mu.Unlock()
	delete(l.service.links, l)
}

func (l *link) Handle(f *proto.Frame) {
	switch body := f.GetGroup().Body.(type) {
	case *proto.GroupFrame_Send:
		select {
		case l.sends <- body.Send:
		default:
			l.Fail(fault.Protocol.Errorf("the station has sent more than its window of %d batches", group.RelayBatches))
		}
	case *proto.GroupFrame_Watch_:
		l.watches.start(body.Watch.Incarnation, body.Watch.Next)
	case *proto.GroupFrame_Unwatch:
		l.watches.stop(body.Unwatch)
	case *proto.GroupFrame_Clock:
		now, err := l.service.clock()
		l.Reply(f, now, err)
	case *proto.GroupFrame_Change:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return nil, l.service.change(ctx, body.Change) })
	case *proto.GroupFrame_Mark:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return l.service.mark(ctx, body.Mark) })
	case *proto.GroupFrame_Query:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return l.service.list(ctx, body.Query) })
	case *proto.GroupFrame_Retained:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return l.service.retained(ctx, body.Retained) })
	case *proto.GroupFrame_Mqtt:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return l.service.mqtt(ctx, body.Mqtt) })
	case *proto.GroupFrame_Open:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return l.service.open(ctx, body.Open) })
	case *proto.GroupFrame_Fetch:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return l.service.fetch(ctx, body.Fetch) })
	case *proto.GroupFrame_Passed:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return nil, l.service.notePassed(ctx, body.Passed) })
	default:
		l.Reply(f, nil, wire.Unexpected())
	}
}
