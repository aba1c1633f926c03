package baton

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// markPause spaces out a reader's writes to the hubs.
const markPause = 100 * time.Millisecond

// Cursor resumes where this identity's last read of the group under that name stopped, on any machine.
// [From] then only says where a new cursor starts. An entry counts as read when the loop goes on to the next,
// so after a break it comes again; use [Count] to stop cleanly. After a crash, the last few may come again.
// If the group has been deleted since, the read fails with [ErrConflict] until [Group.ResetCursor].
func Cursor(name string) ReadOption { return func(r *groupRead) { r.name = &name } }

// ResetCursor drops a named cursor, if there is one.
func (g *Group) ResetCursor(ctx context.Context, name string) error {
	return g.change(ctx, &proto.GroupChange{Body: &proto.GroupChange_Forget{Forget: name}})
}

// bookmark keeps a named cursor at the hubs close behind a read.
type bookmark struct {
	client *Client
	mark   *proto.GroupMark // as the hubs last gave it
	next   atomic.Uint64    // where the read is
	moved  chan struct{}    // says that next has changed
}

// runMarked is run under a named cursor.
func (r *groupRead) runMarked(ctx context.Context) error {
	b := &bookmark{
		client: r.client,
		mark:   &proto.GroupMark{Name: *r.name, Cursor: proto.Clone(r.cursor)},
		moved:  make(chan struct{}, 1),
	}
	if err := group.CheckMark(b.mark); err != nil {
		return err
	}
	// The first save makes the cursor if it is new. Either way, the hubs' answer says where to start.
	if err := b.save(ctx, r.cursor.Next); err != nil {
		return err
	}
	r.cursor.Incarnation = b.mark.Cursor.Incarnation
	r.cursor.Next = b.mark.Cursor.Next
	r.bookmark = b

	err := b.follow(ctx, r.run)

	// The last save is made even if ctx has ended. Its failure is reported only if the read has no error of its own.
	silence := fault.Unavailable.Errorf("the hubs did not answer")
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), closePatience, silence)
	defer cancel()
	unsaved := b.catchUp(ctx)
	if unsaved != nil && errors.Is(err, errReadOver) {
		return fmt.Errorf("the cursor %q was not saved, so its next read may repeat entries: %w", *r.name, unsaved)
	}
	return err
}

// follow saves the cursor for as long as read runs. If a save is refused, that ends the read.
func (b *bookmark) follow(ctx context.Context, read func(context.Context) error) error {
	var saver sync.WaitGroup
	defer saver.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	saver.Go(func() {
		for bell.Wait(ctx, b.moved) && bell.Sleep(ctx, markPause) {
			if err := b.catchUp(ctx); err != nil {
				cancel(err)
			}
		}
	})
	return read(ctx)
}

// advance notes how far the read has got, and does not block.
func (b *bookmark) advance(next uint64) {
	b.next.Store(next)
	select {
	case b.moved <- struct{}{}:
	default:
	}
}

// catchUp saves the cursor, if the read has passed it.
func (b *bookmark) catchUp(ctx context.Context) error {
	next := b.next.Load()
	if next > b.mark.Cursor.Next {
		return b.save(ctx, next)
	}
	return nil
}

// save waits out outages, as the read does.
func (b *bookmark) save(ctx context.Context, next uint64) error {
	mark := proto.Clone(b.mark)
	mark.Cursor.Next = next
	request := &proto.GroupFrame{Body: &proto.GroupFrame_Mark{Mark: mark}}
	var backoff bell.Backoff
	for {
		reply, err := b.client.callFor(ctx, group.RefOf(mark.Cursor), request.Frame())
		switch {
		case err == nil:
			saved := reply.GetGroup().GetMark()
			b.mark.Generation = saved.GetGeneration()
			b.mark.Cursor.Incarnation = saved.GetCursor().GetIncarnation()
			b.mark.Cursor.Next = saved.GetCursor().GetNext()
			return nil
		case !errors.Is(err, fault.Unavailable):
			return err
		case !backoff.Sleep(ctx):
			return context.Cause(ctx)
		}
	}
}
