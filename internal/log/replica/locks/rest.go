package locks

// This file answers the renewals of runs that rest here, and tells the log when one of those goes silent (rule 21).

import (
	"context"
	"maps"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

const restsEvery = 500 * time.Millisecond

// spare has a renewal answered without the log if it can be, and reports whether it has taken the renewal on.
// Otherwise it says in the renewal whether the run may rest here from now on.
func (f *feed) spare(renewal *proto.LockCommand) (taken bool) {
	var run *proto.LockRun
	err := f.replica.View(func(r kv.Reader) error {
		if found := hubside.FindRun(r, renewal.Run); hubside.MayRest(r, found) {
			run = found
		}
		return nil
	})
	if err != nil || run == nil || !f.rests {
		return false
	}
	self := f.replica.Self()
	renewal.GetRenew().RestAt = self
	f.hear(run.Id)
	if run.RestsAt != self || !f.reading.CompareAndSwap(false, true) {
		return false
	}
	f.link.Go(func(ctx context.Context) {
		defer f.reading.Store(false)
		f.answerRenewal(ctx, renewal)
	})
	return true
}

// answerRenewal leaves the renewal unanswered if this member has no majority, as the log would.
func (f *feed) answerRenewal(ctx context.Context, renewal *proto.LockCommand) {
	var answer *proto.FeedFrame_Rested
	err := f.replica.Read(ctx, func(r kv.Reader) error {
		if now := f.replica.Now(r); hubside.Idle(r, consensus.Stamp(r), now) {
			answer = hubside.Rested(r, now, f.replica.Self(), renewal)
		}
		return nil
	})
	switch {
	case err != nil:
	case answer == nil:
		f.pass([]*proto.LockCommand{renewal})
	default:
		f.link.Send((&proto.FeedFrame{Body: &proto.FeedFrame_Rested_{Rested: answer}}).Frame())
	}
}

// hear notes a renewal of a run that rests here, or is about to.
func (s *Service) hear(run uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard[run] = time.Now()
}

// heardLately returns the runs that have not been silent here for too long, and forgets the others.
func (s *Service) heardLately() map[uint64]time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.heard, func(_ uint64, at time.Time) bool { return time.Since(at) > hubside.RestSilence })
	return maps.Clone(s.heard)
}

// endRests is every member's chore for the runs that rest at it, and the leader's for those that rest at a silent member.
func (s *Service) endRests(ctx context.Context, round replica.Round) (time.Duration, error) {
	heard := s.heardLately()
	silent := func(run *proto.LockRun) bool {
		if run.RestsAt == s.replica.Self() {
			_, lately := heard[run.Id]
			return !lately
		}
		return round.Leading && s.replica.Unanswered(run.RestsAt) > hubside.RestSilence
	}
	var commands []*proto.LockCommand
	err := s.replica.View(func(r kv.Reader) error {
		commands = hubside.RestEndings(r, silent)
		return nil
	})
	if err == nil && len(commands) > 0 {
		if err := s.submit(ctx, commands); err != nil {
			s.replica.Logger().Debug("could not propose the end of rests", "cause", err)
		}
	}
	return restsEvery, err
}
