package replica

import (
	"context"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/consensus"
)

// Chore is work that no request asks for, such as ending leases or trimming history. It is done in rounds, one at a time.
//
// A chore changes the state only by proposing commands. A member may lose the lead in the middle of a round, so the
// rules must check again, when they apply such a command, that it is due.
type Chore struct {
	// Every is the pause before the first round, and after each round that is skipped.
	Every time.Duration
	When  When
	// Do does one round, and returns the pause before the next. An error ends all of the replica's chores.
	//
	// Its ctx outlives the round, and ends when a later round finds another leader or term.
	// So what was submitted in one term is not pressed on the next leader.
	Do func(ctx context.Context, round Round) (pause time.Duration, err error)
}

// Never is the pause of a chore that is finished for good.
const Never = time.Duration(math.MaxInt64)

// When says which rounds of a chore a member does. It skips the others.
type When int

const (
	// WhileLeading is for as long as this member is the leader.
	WhileLeading When = iota
	// WhileLed is for as long as any member is known to lead. It suits a chore whose timers must survive an election.
	WhileLed
	// Always includes the times with no leader.
	Always
)

// Round is what a member knew as a round began.
type Round struct {
	Leading bool
	Term    uint64
	// NewLeader says that the leader or the term has changed since the round before.
	NewLeader bool
}

// RunChores does the chores of all services, until ctx ends or one fails. Call it once the member votes.
func (r *Replica) RunChores(ctx context.Context) error {
	tasks, ctx := errgroup.WithContext(ctx)
	for _, service := range r.services {
		for _, chore := range service.Chores() {
			tasks.Go(func() error { return chore.run(ctx, r.config.Self.ID, r.Status) })
		}
	}
	return tasks.Wait()
}

func (c Chore) run(ctx context.Context, self uint64, status func() consensus.Status) error {
	var current tenure
	defer current.end()
	pause := c.Every
	for bell.Sleep(ctx, pause) {
		now := status()
		newLeader := current.follow(ctx, now)
		round := Round{Leading: now.Leader == self, Term: now.Term, NewLeader: newLeader}
		if c.skips(now.Leader, self) {
			pause = c.Every
			continue
		}
		var err error
		pause, err = c.Do(current.ctx, round)
		if err != nil {
			return err
		}
	}
	return nil
}

func (c Chore) skips(leader, self uint64) bool {
	switch c.When {
	case WhileLeading:
		return leader != self
	case WhileLed:
		return leader == 0
	default:
		return false
	}
}

// tenure is a stretch of time with one term and one leader, or with none.
type tenure struct {
	leader, term uint64
	ctx          context.Context
	cancel       context.CancelFunc
}

// follow ends the tenure and begins another, unless the status still fits it. It reports whether it did.
func (t *tenure) follow(ctx context.Context, status consensus.Status) (changed bool) {
	if t.ctx != nil && t.leader == status.Leader && t.term == status.Term {
		return false
	}
	t.end()
	t.leader = status.Leader
	t.term = status.Term
	t.ctx, t.cancel = context.WithCancel(ctx)
	return true
}

func (t *tenure) end() {
	if t.cancel != nil {
		t.cancel()
	}
}

// ProposeWhenDue returns the leader's chore of proposing the command that due finds. due returns nil if there is none.
func (r *Replica) ProposeWhenDue(every time.Duration, due func(kv.Reader) *proto.Command) Chore {
	return soonerAfterWork(every, func(ctx context.Context) (bool, error) {
		var command *proto.Command
		err := r.View(func(state kv.Reader) error {
			command = due(state)
			return nil
		})
		if err != nil || command == nil {
			return false, err
		}
		_, failure := r.Propose(ctx, consensus.Bulk, command) // what fails stays due
		return failure == nil, nil
	})
}

// soonerAfterWork returns a leader's chore that comes back within a second for as long as it finds work.
func soonerAfterWork(every time.Duration, work func(context.Context) (worked bool, err error)) Chore {
	do := func(ctx context.Context, _ Round) (time.Duration, error) {
		worked, err := work(ctx)
		if worked {
			return min(every, time.Second), err
		}
		return every, err
	}
	return Chore{Every: every, When: WhileLeading, Do: do}
}
