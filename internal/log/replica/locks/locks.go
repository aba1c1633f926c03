// Package locks is the lock service of a replica. It applies lock commands, sends each station its feed, answers
// questions about locks, and has the leader end the leases at stations that have gone silent.
//
// The rules are in package lock/hubside. This package is the I/O around them: it touches its replica, and the links
// that it is handed.
//
// A run is one life of a station, from its start until it restarts or has been silent for too long. A run's feed is
// the numbered series of batches of lock events that concern it, one batch for each log entry.
package locks

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

// AskOthers makes a call to the log's other members, and returns the first answer that is not an error.
type AskOthers func(ctx context.Context, call *proto.Frame) (*proto.Frame, error)

// Service implements replica.Service.
type Service struct {
	replica   *replica.Replica
	askOthers AskOthers

	// For the applying goroutine only.
	entry        *hubside.Entry     // nil until a command of the current entry concerns locks
	newBatches   []*proto.FeedBatch // that feeds have gained since the last commit
	changedLocks []string           // that may have changed since then

	newest  newest
	fed     bell.Board[uint64] // by run
	changed bell.Board[string] // by lock

	mu        sync.Mutex
	followers map[uint64]*wire.Peer // by run, the link on which its feed is being sent
	heard     map[uint64]time.Time  // by run, the latest renewal that asked to rest here
}

// New returns the lock service for a replica that has yet to start.
func New(r *replica.Replica, askOthers AskOthers) *Service {
	return &Service{replica: r, askOthers: askOthers, followers: map[uint64]*wire.Peer{}, heard: map[uint64]time.Time{}}
}

// Apply implements replica.Service.
func (s *Service) Apply(entry *replica.Entry, command *proto.Command) (any, error) {
	body, mine := command.Body.(*proto.Command_Lock)
	if !mine {
		return nil, replica.ErrNotMine
	}
	return s.Rules(entry).Apply(body.Lock)
}

// Rules returns the lock rules for the entry that is being applied. All of an entry's commands share them, an admin's
// orders included, because the entry adds a single batch to each feed.
func (s *Service) Rules(entry *replica.Entry) *hubside.Entry {
	if s.entry == nil {
		s.entry = hubside.Begin(entry.Tx, entry.Stamp)
		entry.AtEnd(s.endEntry)
	}
	return s.entry
}

func (s *Service) endEntry() {
	fed, changed := s.entry.End()
	s.entry = nil
	s.newBatches = append(s.newBatches, fed...)
	s.changedLocks = append(s.changedLocks, changed...)
}

// Committed implements replica.Service.
func (s *Service) Committed() {
	s.newest.add(s.newBatches)
	for _, batch := range s.newBatches {
		s.fed.Ring(batch.Run)
	}
	s.newBatches = nil
	s.changed.Ring(s.changedLocks...)
	s.changedLocks = s.changedLocks[:0]
}

// Restored implements replica.Service.
func (s *Service) Restored() {
	s.newest.forget()
	s.fed.RingAll()
	s.changed.RingAll()
}

// submit proposes commands for one entry, and does not wait for it. Whoever made them repeats them if need be.
func (s *Service) submit(ctx context.Context, commands []*proto.LockCommand) error {
	wrapped := make([]*proto.Command, len(commands))
	for i, c := range commands {
		wrapped[i] = wrap(c)
	}
	return s.replica.Submit(ctx, consensus.Urgent, nil, wrapped...)
}

func (s *Service) propose(ctx context.Context, c *proto.LockCommand) (any, error) {
	return s.replica.Propose(ctx, consensus.Urgent, wrap(c))
}

func wrap(c *proto.LockCommand) *proto.Command {
	return &proto.Command{Body: &proto.Command_Lock{Lock: c}}
}
