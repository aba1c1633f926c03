// Package groups is the group service of a replica. It applies group commands, takes stations' batches of messages,
// sends them pages of history and of new entries, and has the leader trim what a group no longer keeps.
//
// The rules are in package group/hubside. This package is the I/O around them: it touches its replica, and the links
// that it is handed. It keeps no entries in memory, and reads even the newest from the store.
//
// An incarnation is the number of one life of a group. A group that is deleted and made again has a new one.
package groups

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/ruleset"
)

// Locate fills in where the members on a page are connected, which the log does not record.
type Locate func(ctx context.Context, page *proto.GroupListing)

// Service implements replica.Service.
type Service struct {
	replica *replica.Replica
	pin     []byte
	locate  Locate
	// sightings has the latest answer of locate for each page of members that is being followed. See follow.
	sightings sync.Map

	grown    []uint64 // incarnations with entries that are not yet committed; for the applying goroutine only
	touched  bool     // by a command that is not yet committed; likewise
	changed  bell.Bell
	appended atomic.Uint64
	// current is set once version 2 of the rules is known to be in force. A version never falls.
	current atomic.Bool

	mu    sync.Mutex
	links map[*link]struct{}
}

// New returns the group service for a replica that has yet to start. pin names the cluster in senders' signatures.
func New(r *replica.Replica, pin []byte, locate Locate) *Service {
	return &Service{replica: r, pin: pin, locate: locate, links: map[*link]struct{}{}}
}

// Apply implements replica.Service.
func (s *Service) Apply(entry *replica.Entry, command *proto.Command) (any, error) {
	body, mine := command.Body.(*proto.Command_Group)
	if !mine {
		return nil, replica.ErrNotMine
	}
	s.touched = true
	return s.apply(entry, body.Group), nil
}

func (s *Service) apply(entry *replica.Entry, c *proto.GroupCommand) any {
	w := hubside.Begin(entry.Tx, entry.Stamp)
	defer s.Wrote(w)
	switch body := c.Body.(type) {
	case *proto.GroupCommand_Send:
		return w.Send(body.Send, s.pin)
	case *proto.GroupCommand_Change:
		return w.Change(body.Change)
	case *proto.GroupCommand_Mark:
		mark, err := w.Mark(body.Mark)
		if err != nil {
			return err
		}
		return mark
	case *proto.GroupCommand_Mqtt:
		reply, err := w.MQTT(body.Mqtt)
		if err != nil {
			return err
		}
		return reply
	case *proto.GroupCommand_Provide:
		w.Provide(body.Provide)
	case *proto.GroupCommand_Passed:
		w.NotePassed(body.Passed)
	case *proto.GroupCommand_Trim:
		return w.Trim()
	case *proto.GroupCommand_TrimUncopied:
		return w.TrimUncopied()
	default: // skipping it would leave this member with a state of its own
		entry.Tx.Fail(fault.Invalid.Errorf("the log has a group command that this baton does not know; run a newer baton"))
	}
	return nil
}

// Obey carries out an admin's order, whose signature has been checked.
func (s *Service) Obey(entry *replica.Entry, admin string, order *proto.GroupOrder) error {
	if !ruleset.Has(entry.Tx, 2) { // an older program proposed it, and stores this outcome
		return wire.Unexpected()
	}
	s.touched = true
	w := hubside.Begin(entry.Tx, entry.Stamp)
	defer s.Wrote(w)
	return w.Obey(admin, order)
}

// Wrote has the readers of whatever w wrote to woken at the commit. Any service that writes to groups calls it,
// on the applying goroutine, when it is done with w.
func (s *Service) Wrote(w *hubside.Writer) {
	s.grown = append(s.grown, w.Grown...)
	s.appended.Add(w.Appended)
}

// Appended returns how many entries this member has added to groups since it started.
func (s *Service) Appended() uint64 { return s.appended.Load() }

// Changed returns a channel that is closed when a command or an order for a group has next been committed.
func (s *Service) Changed() <-chan struct{} { return s.changed.Next() }

// Committed implements replica.Service.
func (s *Service) Committed() {
	if s.touched {
		s.touched = false
		s.changed.Ring()
	}
	if len(s.grown) == 0 {
		return
	}
	grown := slices.Compact(s.grown)
	s.eachLink(func(l *link) { l.watches.wake(grown...) })
	s.grown = s.grown[:0]
}

// Restored implements replica.Service.
func (s *Service) Restored() {
	s.eachLink(func(l *link) { l.watches.wake(l.watches.all()...) })
}

func (s *Service) eachLink(visit func(*link)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for l := range s.links {
		visit(l)
	}
}

func (s *Service) propose(ctx context.Context, c *proto.GroupCommand) (any, error) {
	return s.replica.Propose(ctx, consensus.Bulk, wrap(c))
}

func wrap(c *proto.GroupCommand) *proto.Command {
	return &proto.Command{Body: &proto.Command_Group{Group: c}}
}
