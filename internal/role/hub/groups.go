package hub

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/ruleset"
)

// groups is the hub's side of that service. It keeps no entries in memory: even live ones are read from the store.
type groups struct {
	hub   *hub
	grown []uint64 // incarnations with entries that are not yet committed; for the applying goroutine only

	mu    sync.Mutex
	links map[*groupLink]struct{}
}

// newGroups is called before the hub's consensus has started.
func newGroups(h *hub) *groups { return &groups{hub: h, links: map[*groupLink]struct{}{}} }

// run does the service's own work once the hub votes. An error stops the hub.
func (x *groups) run(ctx context.Context) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return x.shedWhenCutOff(ctx) })
	tasks.Go(func() error { return x.trimWhenDue(ctx) })
	return tasks.Wait()
}

// trimWhenDue has the leader trim in small commands, one at a time, so that others come between them.
func (x *groups) trimWhenDue(ctx context.Context) error {
	h := x.hub
	for busy := false; busy || bell.Sleep(ctx, 500*time.Millisecond); {
		due := false
		err := h.db.State().View(func(r kv.Reader) error {
			due = h.consensus.Status().Leader == h.member.ID && hubside.TrimDue(r, h.consensus.Time())
			return nil
		})
		if err != nil {
			return err
		}
		if busy = false; due {
			worked, _ := x.propose(ctx, &proto.GroupCommand{Body: &proto.GroupCommand_Trim{Trim: true}}) // what fails stays due
			busy = worked == true
		}
	}
	return nil
}

// groupLink is the service's part of one station's bulk link.
type groupLink struct {
	*stationLink
	groups  *groups
	sends   chan *proto.GroupSend
	watches watches
}

// stationLinked is called for each bulk link, before its first frame.
func (x *groups) stationLinked(link *stationLink) wire.Handler {
	l := &groupLink{stationLink: link, groups: x, sends: make(chan *proto.GroupSend, group.RelayBatches)}
	l.watches.next, l.watches.due = map[uint64]uint64{}, map[uint64]bool{}
	x.mu.Lock()
	x.links[l] = struct{}{}
	x.mu.Unlock()
	l.Go(func(ctx context.Context) { l.Fail(l.submitSends(ctx)) })
	l.Go(func(ctx context.Context) { l.Fail(l.feedWatches(ctx)) })
	return l
}

func (l *groupLink) Close() {
	l.groups.mu.Lock()
	defer l.groups.mu.Unlock()
	delete(l.groups.links, l)
}

func (l *groupLink) Handle(f *proto.Frame) {
	switch body := f.GetGroup().Body.(type) {
	case *proto.GroupFrame_Send:
		select {
		case l.sends <- body.Send:
		default:
			l.Fail(fault.Protocol.Errorf("the station has sent more than its window of %d batches", group.RelayBatches))
		}
	case *proto.GroupFrame_Change:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			_, err := l.groups.propose(ctx, &proto.GroupCommand{Body: &proto.GroupCommand_Change{Change: body.Change}})
			return nil, err
		})
	case *proto.GroupFrame_Mark:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
			result, err := l.groups.propose(ctx, &proto.GroupCommand{Body: &proto.GroupCommand_Mark{Mark: body.Mark}})
			mark, _ := result.(*proto.GroupMark)
			return (&proto.GroupFrame{Body: &proto.GroupFrame_Mark{Mark: mark}}).Frame(), err
		})
	case *proto.GroupFrame_Query:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return l.groups.list(ctx, body.Query) })
	case *proto.GroupFrame_Open:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return l.groups.open(ctx, body.Open) })
	case *proto.GroupFrame_Fetch:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return l.groups.fetch(ctx, body.Fetch) })
	case *proto.GroupFrame_Passed:
		l.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return nil, l.groups.notePassed(ctx, body.Passed) })
	case *proto.GroupFrame_Watch_:
		l.watches.start(body.Watch.Incarnation, body.Watch.Next)
	case *proto.GroupFrame_Clock:
		now := &proto.GroupFrame_Clock{Clock: l.groups.hub.consensus.Time()}
		l.Reply(f, (&proto.GroupFrame{Body: now}).Frame(), nil)
	case *proto.GroupFrame_Unwatch:
		l.watches.stop(body.Unwatch)
	default:
		l.Reply(f, nil, wire.Unexpected())
	}
}

func groupCommand(c *proto.GroupCommand) *proto.Command {
	return &proto.Command{Body: &proto.Command_Group{Group: c}}
}

func (x *groups) propose(ctx context.Context, c *proto.GroupCommand) (any, error) {
	return x.hub.propose(ctx, consensus.Bulk, groupCommand(c))
}

// submitSends proposes a station's batches in order, without waiting for their results.
// If one is not committed in time the link ends, and the station sends it again through another hub.
func (l *groupLink) submitSends(ctx context.Context) error {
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

func (l *groupLink) submit(ctx context.Context, send *proto.GroupSend) error {
	h := l.groups.hub
	if full := l.groups.roomIn(group.RefOf(send.Origin)); full != nil && !l.makeDo(send, full) {
		return nil
	}
	command, err := proto.Marshal(groupCommand(&proto.GroupCommand{Body: &proto.GroupCommand_Send{Send: send}}))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hubPatience)
	err = h.consensus.Submit(ctx, consensus.Bulk, func(results []any, err error) {
		cancel()
		if err != nil {
			l.Fail(h.noMajority(err))
			return
		}
		l.Send(results[0].(*proto.GroupSent).Frame())
	}, command)
	if err != nil {
		cancel()
		return h.noMajority(err)
	}
	return nil
}

func (x *groups) apply(tx kv.Txn, stamp int64, c *proto.GroupCommand) any {
	w := hubside.Begin(tx, stamp)
	defer x.grew(w)
	switch body := c.Body.(type) {
	case *proto.GroupCommand_Send:
		return w.Send(body.Send, x.hub.self.Pin)
	case *proto.GroupCommand_Change:
		return w.Change(body.Change)
	case *proto.GroupCommand_Mark:
		mark, err := w.Mark(body.Mark)
		if err != nil {
			return err
		}
		return mark
	case *proto.GroupCommand_Provide:
		w.Provide(body.Provide)
	case *proto.GroupCommand_Passed:
		w.NotePassed(body.Passed)
	case *proto.GroupCommand_Trim:
		return w.Trim()
	default: // skipping it would leave this hub with a state of its own
		tx.Fail(fault.Invalid.Errorf("the log has a group command that this baton does not know; run a newer baton"))
	}
	return nil
}

func (x *groups) obey(tx kv.Txn, stamp int64, admin string, order *proto.GroupOrder) error {
	if !ruleset.Has(tx, 2) { // an older hub proposed it, and stores this outcome
		return wire.Unexpected()
	}
	w := hubside.Begin(tx, stamp)
	defer x.grew(w)
	return w.Obey(admin, order)
}

// grew has the readers of whatever w wrote to woken at the commit. Call it on the applying goroutine, when done with w.
func (x *groups) grew(w *hubside.Writer) {
	x.grown = append(x.grown, w.Grown...)
	x.hub.groupEntries.Add(w.Appended)
}

// committed is called on the applying goroutine once what was applied can be read.
func (x *groups) committed() {
	if len(x.grown) == 0 {
		return
	}
	grown := slices.Compact(x.grown)
	x.eachLink(func(l *groupLink) { l.watches.wake(grown...) })
	x.grown = x.grown[:0]
}

// restored is called on the applying goroutine after a snapshot has replaced the state.
func (x *groups) restored() {
	x.eachLink(func(l *groupLink) { l.watches.wake(l.watches.all()...) })
}

func (x *groups) eachLink(visit func(*groupLink)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for l := range x.links {
		visit(l)
	}
}
