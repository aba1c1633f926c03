package locks

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

const feedPartBytes = 256 << 10

// feed takes a station's proposals, and sends it its run's batches.
type feed struct {
	*Service
	link    *wire.Peer
	station string
	stop    context.CancelFunc // of the task that sends batches
	// reporting says that the station is being told of hindrances.
	reporting bool
	// rests says that the station understands an answer that is not in its feed. Reading says that one is being prepared.
	rests   bool
	reading atomic.Bool
}

// Feed returns the handler for the feed frames on a station's link.
func (s *Service) Feed(link *wire.Peer, station string) wire.Handler {
	return &feed{Service: s, link: link, station: station, stop: func() {}}
}

func (f *feed) Close() { f.stop() }

func (f *feed) Handle(frame *proto.Frame) {
	switch body := frame.GetFeed().Body.(type) {
	case *proto.FeedFrame_Proposals_:
		f.takeProposals(body.Proposals.Commands)
	case *proto.FeedFrame_Follow_:
		f.rests = body.Follow.Rests
		if body.Follow.Hindrances && !f.reporting {
			f.reporting = true
			f.reportHindrances(f.link)
		}
		if body.Follow.Run == 0 {
			f.link.Answer(frame, f.startRun)
			return
		}
		f.startSending(body.Follow.Run, body.Follow.After)
	default:
		f.link.Reply(frame, nil, wire.Unexpected())
	}
}

func (f *feed) takeProposals(commands []*proto.LockCommand) {
	if len(commands) == 0 || slices.ContainsFunc(commands, notForStations) {
		f.link.Fail(wire.Unexpected())
		return
	}
	for _, c := range commands {
		if renewal := c.GetRenew(); renewal != nil {
			renewal.RestAt = 0 // that is not for a station to say
		}
	}
	onlyRenews := len(commands) == 1 && commands[0].GetRenew() != nil
	if !onlyRenews || !f.spare(commands[0]) {
		f.pass(commands)
	}
}

// pass hands a station's proposals to the log.
func (f *feed) pass(commands []*proto.LockCommand) {
	if err := f.submit(f.link.Context(), commands); err != nil {
		f.link.Fail(f.replica.Explain(err))
	}
}

// notForStations also keeps a newer station's commands out of the log, where they would stop every member.
func notForStations(c *proto.LockCommand) bool {
	switch c.Body.(type) {
	case *proto.LockCommand_Renew_, *proto.LockCommand_Attach_, *proto.LockCommand_Relay_,
		*proto.LockCommand_Expire_, *proto.LockCommand_Want_, *proto.LockCommand_Busy_:
		return false
	}
	return true
}

func (f *feed) startRun(ctx context.Context) (*proto.Frame, error) {
	result, err := f.propose(ctx, &proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: f.station}})
	run, _ := result.(uint64)
	follow := &proto.FeedFrame_Follow{Run: run}
	return (&proto.FeedFrame{Body: &proto.FeedFrame_Follow_{Follow: follow}}).Frame(), err
}

// startSending replaces the task that sends batches, since a link follows one run at a time.
func (f *feed) startSending(run, after uint64) {
	f.stop()
	ctx, stop := context.WithCancel(f.link.Context())
	f.stop = stop
	f.link.Go(func(context.Context) {
		err := f.send(ctx, run, after)
		if err != nil && ctx.Err() == nil {
			f.link.Fail(err)
		}
	})
}

// send sends a run's batches in order. They come from the state, so it makes no difference which member sends them.
func (f *feed) send(ctx context.Context, run, after uint64) error {
	fed, stopListening := f.fed.Listen(run)
	defer stopListening()
	f.addFollower(run, f.link)
	defer f.removeFollower(run, f.link)
	for {
		batch, live, err := f.nextBatch(run, after)
		if err != nil {
			return err
		}
		if !live {
			ended := &proto.FeedFrame{Body: &proto.FeedFrame_Ended{Ended: run}}
			return f.link.SendWait(ctx, ended.Frame())
		}
		if batch == nil {
			if !bell.Wait(ctx, fed) {
				return nil
			}
			continue
		}
		if err := f.link.WaitForRoom(ctx); err != nil {
			return err
		}
		f.sendInParts(batch)
		after++
	}
}

// nextBatch is hubside.Batch for the present state.
func (s *Service) nextBatch(run, after uint64) (batch []byte, live bool, err error) {
	last := s.newest.of(run)
	switch {
	case last != nil && last.Number == after:
		return nil, true, nil
	case last != nil && last.Number == after+1:
		batch, err = proto.Marshal(last)
		return batch, true, err
	}
	err = s.replica.View(func(r kv.Reader) error {
		batch, live = hubside.Batch(r, run, after)
		return nil
	})
	return batch, live, err
}

func (f *feed) sendInParts(batch []byte) {
	for len(batch) > 0 {
		size := min(len(batch), feedPartBytes)
		part := &proto.FeedFrame_Part{Data: batch[:size], More: size < len(batch)}
		f.link.Send((&proto.FeedFrame{Body: &proto.FeedFrame_Part_{Part: part}}).Frame())
		batch = batch[size:]
	}
}

// addFollower records which link leads to a run.
func (s *Service) addFollower(run uint64, link *wire.Peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followers[run] = link
}

// removeFollower forgets that, unless the run has come back on another link meanwhile.
func (s *Service) removeFollower(run uint64, link *wire.Peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.followers[run] == link {
		delete(s.followers, run)
	}
}
