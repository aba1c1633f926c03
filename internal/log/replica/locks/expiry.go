package locks

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

// Chores implements replica.Service.
func (s *Service) Chores() []replica.Chore {
	e := &expiry{service: s, start: time.Now()}
	return []replica.Chore{
		{Every: hubside.LookEvery, When: replica.WhileLed, Do: e.look},
		{Every: restsEvery, When: replica.WhileLed, Do: s.endRests},
	}
}

// expiry times the stations that have gone silent, and has the leader end the leases there.
// Followers keep the timers too, or a series of elections could put an expiry off for ever.
type expiry struct {
	service *Service
	watch   hubside.Watch
	start   time.Time // the zero of the watch's clock
}

func (e *expiry) look(ctx context.Context, round replica.Round) (time.Duration, error) {
	if round.NewLeader {
		// Renewals may have been waiting for the election. They get one round in which to be applied.
		return hubside.LookEvery, nil
	}
	r := e.service.replica
	var commands []*proto.LockCommand
	err := r.View(func(state kv.Reader) error {
		commands = e.watch.Look(state, time.Since(e.start))
		return nil
	})
	if err != nil {
		return 0, err
	}
	if round.Leading && len(commands) > 0 {
		if err := e.service.submit(ctx, commands); err != nil {
			r.Logger().Debug("could not propose expiries", "cause", err)
		}
	}
	return hubside.LookEvery, nil
}
