package groups

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/hubside"
)

// putOffFor is how long a stored message waits before it asks for room again.
const putOffFor = time.Second

// movePause is how long a batch waits before it asks again which log has its group.
const movePause = 20 * time.Millisecond

// submitSends proposes a station's batches in order, without waiting for their results.
// If one is not committed in time the link ends, and the station sends it again through another member.
func (l *link) submitSends(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case send := <-l.sends:
			if err := l.submit(ctx, send); err != nil {
				return err
			}
		}
	}
}

func (l *link) submit(ctx context.Context, send *proto.GroupSend) error {
	if obstacle := l.service.obstacle(ctx, send); obstacle != nil {
		if send.Report { // its sender was told that it is stored, so it cannot be refused now
			l.putOff(send)
			return nil
		}
		// The batch still enters the log, emptied, since only the rules can tell which of its messages are new.
		hubside.Refuse(send, obstacle)
	}

	r := l.service.replica
	ctx, cancel := context.WithTimeout(ctx, replica.Patience)
	done := func(results []any, err error) {
		cancel()
		if err != nil {
			l.Fail(r.Explain(err))
			return
		}
		l.answer(results[0].(*proto.GroupSent))
	}
	l.submitted.Add(1)
	command := wrap(&proto.GroupCommand{Body: &proto.GroupCommand_Send{Send: send}})
	if err := r.Submit(ctx, consensus.Bulk, done, command); err != nil {
		cancel()
		return r.Explain(err)
	}
	return nil
}

// answer sends the result of a batch that was submitted. It does not block.
func (l *link) answer(sent *proto.GroupSent) {
	others := l.submitted.Add(-1)
	switch {
	case sent.Elsewhere: // its group is moving, and its sender would ask again at once
		time.AfterFunc(movePause, func() { l.Send(sent.Frame()) })
	case others == 0: // it goes at once, or the link's writer would first let the leader tell each follower of the commit
		l.Stage(sent.Frame())
		l.Flush()
	default:
		l.Send(sent.Frame())
	}
}

// obstacle returns why the log cannot take a batch for now, or nil.
func (s *Service) obstacle(ctx context.Context, send *proto.GroupSend) error {
	if len(send.Labels) > 0 {
		if err := s.requireRules(ctx, "a message with a topic or an expiry"); err != nil {
			return err
		}
	}
	if len(send.MoreKeys) > 0 {
		if err := s.requireRules(ctx, "a batch of messages with keys"); err != nil {
			return err
		}
	}
	return s.roomIn(group.RefOf(send.Origin))
}

// roomIn returns fault.Full if the disks are too full for a group of that one's size to grow.
func (s *Service) roomIn(ref group.Ref) error {
	if s.replica.Allowance() == store.Plenty {
		return nil
	}
	return s.replica.View(func(r kv.Reader) error {
		return s.replica.RoomFor(hubside.Size(r, ref))
	})
}

// putOff leaves a batch with its station, and asks for it again after a while. The station's window bounds these tasks.
func (l *link) putOff(send *proto.GroupSend) {
	l.Go(func(ctx context.Context) {
		if bell.Sleep(ctx, putOffFor) {
			l.Send((&proto.GroupSent{Ticket: send.Ticket, Resend: true}).Frame())
		}
	})
}
