// Package places is the service of a replica for placed prefixes. It applies their commands, sends another log its
// copy and takes one in, and has the leader do what time or the end of a hold has made due.
//
// The rules are in the packages under rules/place. This package is the I/O around them: it touches its replica, and
// the links that it is handed.
package places

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/log/replica/groups"
	"github.com/baton/baton/internal/log/replica/locks"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/place/logside"
	"github.com/baton/baton/internal/rules/ruleset"
)

// The leader looks for what is due this often: while something is moving or quiet, and otherwise.
const (
	tendEvery = 20 * time.Millisecond
	idleEvery = 250 * time.Millisecond
)

// Service implements replica.Service.
type Service struct {
	replica *replica.Replica
	locks   *locks.Service
	groups  *groups.Service

	touched   bool      // the table may have changed since the last commit; for the applying goroutine only
	changed   bell.Bell // rings when it may have
	committed bell.Bell // rings at every commit
}

// New returns the service for a replica that has yet to start.
func New(r *replica.Replica, locks *locks.Service, groups *groups.Service) *Service {
	return &Service{replica: r, locks: locks, groups: groups}
}

// Apply implements replica.Service.
func (s *Service) Apply(entry *replica.Entry, command *proto.Command) (any, error) {
	body, mine := command.Body.(*proto.Command_Place)
	if !mine {
		return nil, replica.ErrNotMine
	}
	c := body.Place
	s.touched = s.touched || mayChangeTable(entry.Tx, c)
	log := s.begin(entry)
	defer s.groups.Wrote(log.Groups)
	if place.Self(entry.Tx) == place.Hubs {
		return hubside.Hubs{Log: log}.Apply(c)
	}
	return log.ApplyAtSite(c)
}

func mayChangeTable(r kv.Reader, c *proto.PlaceCommand) bool {
	if report := c.GetReport(); report != nil {
		return !hubside.IsRoutine(r, report)
	}
	return c.GetShipment() == nil && c.GetLetters() == nil
}

// Obey carries out an admin's order at the hubs. Its signature has been checked.
func (s *Service) Obey(entry *replica.Entry, admin string, order *proto.PlaceOrder) error {
	if !ruleset.Has(entry.Tx, ruleset.Placements) { // an older program proposed it, and stores this outcome
		return wire.Unexpected()
	}
	s.touched = true
	log := s.begin(entry)
	defer s.groups.Wrote(log.Groups)
	return hubside.Hubs{Log: log}.Order(admin, order)
}

func (s *Service) begin(entry *replica.Entry) logside.Log {
	return logside.Log{Tx: entry.Tx, Stamp: entry.Stamp, Locks: s.locks.Rules(entry), Groups: grouphub.Begin(entry.Tx, entry.Stamp)}
}

// Committed implements replica.Service.
func (s *Service) Committed() {
	if s.touched {
		s.touched = false
		s.changed.Ring()
	}
	s.committed.Ring()
}

// Restored implements replica.Service.
func (s *Service) Restored() {
	s.touched = true
	s.Committed()
}

// Changed returns a channel that is closed when the table may next have changed.
func (s *Service) Changed() <-chan struct{} { return s.changed.Next() }

// NextCommit returns a channel that is closed when anything in the state may next have changed.
func (s *Service) NextCommit() <-chan struct{} { return s.committed.Next() }

// Propose commits a command.
func (s *Service) Propose(ctx context.Context, class consensus.Class, c *proto.PlaceCommand) error {
	_, err := s.replica.Propose(ctx, class, wrap(c))
	return err
}

func wrap(c *proto.PlaceCommand) *proto.Command {
	return &proto.Command{Body: &proto.Command_Place{Place: c}}
}

// Chores implements replica.Service. Followers time the quiets too, or a series of elections could put their end off for ever.
func (s *Service) Chores() []replica.Chore {
	t := &tender{service: s, start: time.Now()}
	return []replica.Chore{{Every: tendEvery, When: replica.WhileLed, Do: t.look}}
}

type tender struct {
	service *Service
	watch   logside.Watch
	start   time.Time // the zero of the watch's clock
}

func (t *tender) look(ctx context.Context, round replica.Round) (time.Duration, error) {
	r := t.service.replica
	pause := idleEvery
	var commands []*proto.PlaceCommand
	err := r.View(func(state kv.Reader) error {
		commands = t.watch.Look(state, time.Since(t.start))
		for s := range place.Stakes(state) {
			if s.Move != 0 || s.Quiet != 0 {
				pause = tendEvery
			}
		}
		var due bool
		if place.Self(state) == place.Hubs {
			due = hubside.Due(state, r.Time())
		} else {
			due = logside.DueAtSite(state)
		}
		if due {
			commands = append(commands, &proto.PlaceCommand{Body: &proto.PlaceCommand_Tend{Tend: true}})
		}
		return nil
	})
	if err != nil || !round.Leading {
		return pause, err
	}
	for _, c := range commands {
		if err := t.service.Propose(ctx, consensus.Urgent, c); err != nil { // it stays due
			r.Logger().Debug("could not tend the placements", "cause", err)
		}
	}
	return pause, nil
}
