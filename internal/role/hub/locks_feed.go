package hub

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

const feedPartBytes = 256 << 10

// feed takes a station's proposals, and sends it its run's batches.
type feed struct {
	*locks
	link *stationLink
	stop context.CancelFunc // of the task that sends batches
	// reporting says that the station is being told of hindrances.
	reporting bool
}

func (l *locks) stationLinked(link *stationLink) wire.Handler {
	return &feed{locks: l, link: link, stop: func() {}}
}

func (f *feed) Close() { f.stop() }

func (f *feed) Handle(frame *proto.Frame) {
	switch body := frame.GetFeed().Body.(type) {
	case *proto.FeedFrame_Proposals_:
		commands := body.Proposals.Commands
		if len(commands) == 0 || slices.ContainsFunc(commands, notForStations) {
			f.link.Fail(wire.Unexpected())
		} else if err := f.submit(f.link.Context(), commands); err != nil {
			f.link.Fail(f.hub.noMajority(err))
		}
	case *proto.FeedFrame_Follow_:
		if body.Follow.Hindrances && !f.reporting {
			f.reporting = true
			f.hub.reportHindrances(f.link)
		}
		if body.Follow.Run == 0 {
			f.link.Answer(frame, f.startRun)
			return
		}
		f.stop()
		ctx, stop := context.WithCancel(f.link.Context())
		f.stop = stop
		f.link.Go(func(context.Context) {
			if err := f.send(ctx, body.Follow.Run, body.Follow.After); err != nil && ctx.Err() == nil {
				f.link.Fail(err)
			}
		})
	default:
		f.link.Reply(frame, nil, wire.Unexpected())
	}
}

// notForStations also keeps a newer station's commands out of the log, where they would stop every hub.
func notForStations(c *proto.LockCommand) bool {
	switch c.Body.(type) {
	case *proto.LockCommand_Renew_, *proto.LockCommand_Attach_, *proto.LockCommand_Relay_,
		*proto.LockCommand_Expire_, *proto.LockCommand_Want_, *proto.LockCommand_Busy_:
		return false
	}
	return true
}

func (f *feed) startRun(ctx context.Context) (*proto.Frame, error) {
	result, err := f.propose(ctx, &proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: f.link.name}})
	run, _ := result.(uint64)
	return (&proto.FeedFrame{Body: &proto.FeedFrame_Follow_{Follow: &proto.FeedFrame_Follow{Run: run}}}).Frame(), err
}

// send sends a run's batches in order, from the state, so that it makes no difference which hub does.
func (f *feed) send(ctx context.Context, run, after uint64) error {
	fed, stop := f.fed.Listen(run)
	defer stop()
	defer f.follow(run, f.link)()
	for {
		var (
			batch []byte
			live  bool
		)
		err := f.hub.db.State().View(func(r kv.Reader) error {
			batch, live = hubside.Batch(r, run, after)
			return nil
		})
		switch {
		case err != nil:
			return err
		case !live:
			return f.link.SendWait(ctx, (&proto.FeedFrame{Body: &proto.FeedFrame_Ended{Ended: run}}).Frame())
		case batch == nil:
			if !bell.Wait(ctx, fed) {
				return nil
			}
			continue
		}
		if err := f.link.WaitForRoom(ctx); err != nil {
			return err
		}
		for len(batch) > 0 {
			part := &proto.FeedFrame_Part{Data: batch[:min(len(batch), feedPartBytes)], More: len(batch) > feedPartBytes}
			f.link.Send((&proto.FeedFrame{Body: &proto.FeedFrame_Part_{Part: part}}).Frame())
			batch = batch[len(part.Data):]
		}
		after++
	}
}

// follow records which link leads to a run, until leave is called.
func (l *locks) follow(run uint64, link *stationLink) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.followers[run] = link
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.followers[run] == link {
			delete(l.followers, run)
		}
	}
}
