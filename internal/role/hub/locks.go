package hub

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

// locks is the I/O around package hubside.
type locks struct {
	hub *hub

	// What the entries that are not yet committed have touched; for the applying goroutine only.
	fedRuns      []uint64
	changedLocks []string

	fed     bell.Board[uint64]
	changed bell.Board[string]

	mu        sync.Mutex
	followers map[uint64]*stationLink // by run
}

func newLocks(h *hub) *locks { return &locks{hub: h, followers: map[uint64]*stationLink{}} }

func (l *locks) applied(fed []uint64, changed []string) {
	l.fedRuns, l.changedLocks = append(l.fedRuns, fed...), append(l.changedLocks, changed...)
}

func (l *locks) committed() {
	l.fed.Ring(l.fedRuns...)
	l.changed.Ring(l.changedLocks...)
	l.fedRuns, l.changedLocks = l.fedRuns[:0], l.changedLocks[:0]
}

func (l *locks) restored() {
	l.fed.RingAll()
	l.changed.RingAll()
}

// submit proposes commands for one entry, and does not wait for it. Whoever made them repeats them if need be.
func (l *locks) submit(ctx context.Context, commands []*proto.LockCommand) error {
	encoded := make([][]byte, len(commands))
	for i, c := range commands {
		var err error
		if encoded[i], err = proto.Marshal(&proto.Command{Body: &proto.Command_Lock{Lock: c}}); err != nil {
			return err
		}
	}
	return l.hub.consensus.Submit(ctx, consensus.Urgent, nil, encoded...)
}

func (l *locks) propose(ctx context.Context, c *proto.LockCommand) (any, error) {
	return l.hub.propose(ctx, consensus.Urgent, &proto.Command{Body: &proto.Command_Lock{Lock: c}})
}

// watch times the stations that have gone silent, and has the leader end the leases there.
func (l *locks) watch(ctx context.Context) error {
	var watch hubside.Watch
	start := time.Now()
	look := func(r kv.Reader) []*proto.LockCommand { return watch.Look(r, time.Since(start)) }
	for ctx.Err() == nil {
		changed := l.hub.consensus.Changed()
		if status := l.hub.consensus.Status(); status.Leader == 0 {
			bell.Wait(ctx, changed)
		} else if err := l.watchTerm(ctx, status, look); err != nil {
			return err
		}
	}
	return nil
}

func (l *locks) watchTerm(ctx context.Context, term consensus.Status, look func(kv.Reader) []*proto.LockCommand) error {
	ctx, cancel := context.WithCancel(ctx) // so that this term's proposals are not passed on to the next leader
	defer cancel()
	for bell.Sleep(ctx, hubside.LookEvery) {
		if status := l.hub.consensus.Status(); status.Leader != term.Leader || status.Term != term.Term {
			break
		}
		var commands []*proto.LockCommand
		err := l.hub.db.State().View(func(r kv.Reader) error {
			commands = look(r)
			return nil
		})
		if err != nil {
			return err
		}
		if len(commands) > 0 && term.Leader == l.hub.member.ID {
			if err := l.submit(ctx, commands); err != nil {
				l.hub.Log.Debug("could not propose expiries", "cause", err)
			}
		}
	}
	return nil
}
