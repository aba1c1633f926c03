package session

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
)

// readers are a session's subscriptions to groups. Each is on one link, and no id is used twice,
// so a page that comes late from an older link finds no reader.
type readers struct {
	lastID atomic.Uint64
	pages  sync.Map // by id, each a chan *proto.GroupFrame_Page
}

// Read gives take the pages of a group, until take returns an error, or ctx or the session ends.
// Take must move the cursor past what it has read: on each new link, the read starts again from there.
func (s *Session) Read(ctx context.Context, cursor *proto.GroupCursor, take func(*proto.GroupFrame_Page) error) error {
	for {
		conn, err := s.current.Wait(ctx)
		if err != nil {
			return err
		}
		err = s.readers.subscribe(ctx, conn, cursor, take)
		if err != nil {
			return err
		}
	}
}

// subscribe reads on one link. It returns nil if that link ends first.
//
// The station may be a window of pages ahead of take, and is given credit for more as they are taken.
// So a slow reader holds up only its own pages, and never the link.
func (r *readers) subscribe(ctx context.Context, conn *wire.Conn, cursor *proto.GroupCursor, take func(*proto.GroupFrame_Page) error) error {
	id := r.lastID.Add(1)
	pages := make(chan *proto.GroupFrame_Page, group.ReadWindow+1) // one more for an error, which needs no credit
	r.pages.Store(id, pages)
	defer r.pages.Delete(id)

	send := func(f *proto.GroupFrame) { conn.Send(f.Frame()) }
	send(&proto.GroupFrame{Body: &proto.GroupFrame_Read_{Read: &proto.GroupFrame_Read{Id: id, Cursor: cursor}}})
	defer send(&proto.GroupFrame{Body: &proto.GroupFrame_Stop{Stop: id}})

	var taken uint32 // since credit was last given
	for {
		var page *proto.GroupFrame_Page
		select {
		case page = <-pages:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-conn.Context().Done():
			if err := conn.Err(); errors.Is(err, fault.Protocol) { // another link would fare no better
				return err
			}
			return nil
		}
		if err := take(page); err != nil {
			return err
		}
		taken++
		if taken == group.ReadWindow/2 {
			send(&proto.GroupFrame{Body: &proto.GroupFrame_Credit_{Credit: &proto.GroupFrame_Credit{Id: id, Pages: taken}}})
			taken = 0
		}
	}
}

// deliver hands a page to its reader. It never blocks: there is room for every page that the station has credit for.
func (r *readers) deliver(from *wire.Conn, page *proto.GroupFrame_Page) {
	pages, reading := r.pages.Load(page.Id)
	if !reading {
		return
	}
	select {
	case pages.(chan *proto.GroupFrame_Page) <- page:
	default:
		from.Fail(fault.Protocol.Errorf("the station has sent more pages than it had credit for"))
	}
}
