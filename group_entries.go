package baton

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/group"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/wire"
)

// EntryKind says what an entry records. Later versions may add kinds, which a reader should pass over.
type EntryKind string

// The kinds of entry.
const (
	KindMessage EntryKind = "message"
	KindJoined  EntryKind = "joined"
	KindLeft    EntryKind = "left"
)

// Entry is one place in a group's order.
type Entry struct {
	Seq  uint64
	Kind EntryKind
	// Sender is the identity that sent the message, or that joined.
	Sender string
	// Time is when the hubs ordered the entry. It never goes backwards.
	Time time.Time
	// Data is the message. The caller may keep it and change it.
	Data []byte
}

// ReadOption changes where [Group.Entries] starts or stops.
type ReadOption func(*groupRead)

// From starts at an entry, or at the first that this member may read if that is later.
func From(seq uint64) ReadOption { return func(r *groupRead) { r.cursor.Next = max(seq, 1) } }

// NoFollow stops at the entry that was the newest when the read began.
func NoFollow() ReadOption { return func(r *groupRead) { r.noFollow = true } }

// Entries yields the group's entries in order, each once, through any outage or move. With no options it starts
// after everything that was acknowledged before the loop began, and waits for more until ctx ends.
// An error is the last thing that it yields. A slow loop delays nobody else.
func (g *Group) Entries(ctx context.Context, options ...ReadOption) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		r := &groupRead{client: g.client, cursor: &proto.GroupCursor{Realm: g.ref.Realm, Group: g.ref.Name}, yield: yield}
		for _, option := range options {
			option(r)
		}
		err := g.ref.Check()
		for err == nil {
			var conn *wire.Conn
			if conn, err = g.client.link.Wait(ctx); err == nil {
				err = r.subscribe(ctx, conn)
			}
		}
		if !errors.Is(err, errReadOver) {
			yield(Entry{}, err)
		}
	}
}

var errReadOver = errors.New("the read is over")

// groupRead is one loop over a group's entries.
type groupRead struct {
	client   *Client
	cursor   *proto.GroupCursor
	noFollow bool
	last     uint64 // the newest entry when the read began
	yield    func(Entry, error) bool
}

// subscribe reads on one link. It returns nil if that link ends first.
func (r *groupRead) subscribe(ctx context.Context, conn *wire.Conn) error {
	g := r.client.groups
	id := g.lastReader.Add(1)
	pages := make(chan *proto.GroupFrame_Page, group.ReadWindow+1) // an error needs no credit
	g.readers.Store(id, pages)
	defer g.readers.Delete(id)
	conn.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Read_{Read: &proto.GroupFrame_Read{Id: id, Cursor: r.cursor}}}).Frame())
	defer conn.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Stop{Stop: id}}).Frame())

	for owed := uint32(0); ; {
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
		if err := r.take(ctx, page); err != nil {
			return err
		}
		if owed++; owed == group.ReadWindow/2 {
			conn.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Credit_{Credit: &proto.GroupFrame_Credit{Id: id, Pages: owed}}}).Frame())
			owed = 0
		}
	}
}

func (r *groupRead) take(ctx context.Context, page *proto.GroupFrame_Page) error {
	if page.Error != nil {
		return fault.Decode(page.Error)
	}
	if start := page.Start; start != nil {
		if r.cursor.Incarnation == 0 {
			r.last = start.Visible
		}
		r.cursor.Incarnation, r.cursor.Next = start.Incarnation, start.Next
	}
	for _, b := range page.Blocks {
		if err := r.takeBlock(ctx, b); err != nil {
			return err
		}
	}
	if r.over() {
		return errReadOver
	}
	return nil
}

func (r *groupRead) over() bool { return r.noFollow && r.cursor.Next > r.last }

func (r *groupRead) takeBlock(ctx context.Context, b *proto.GroupBlock) error {
	entry := Entry{Kind: KindMessage, Sender: b.Sender, Time: time.Unix(0, b.Time)}
	if b.Kind != proto.GroupBlock_MESSAGE {
		entry.Kind = EntryKind(strings.ToLower(b.Kind.String()))
	}
	rest := b.Packed
	for entry.Seq = b.First; entry.Seq <= b.Last; entry.Seq++ {
		var ok bool
		switch entry.Data, rest, ok = group.Unpack(rest); {
		case !ok || entry.Seq > r.cursor.Next:
			return fault.Protocol.Errorf("the station did not send entry %d of the group %q; read again from there", r.cursor.Next, r.cursor.Group)
		case entry.Seq < r.cursor.Next: // blocks come whole
			continue
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case r.over() || !r.yield(entry, nil):
			return errReadOver
		}
		r.cursor.Next++
	}
	return nil
}

// deliver never blocks: the credit window leaves room for every page that a station may send.
func (l groupLink) deliver(page *proto.GroupFrame_Page) {
	pages, reading := l.groups.readers.Load(page.Id)
	if !reading {
		return
	}
	select {
	case pages.(chan *proto.GroupFrame_Page) <- page:
	default:
		l.conn.Fail(fault.Protocol.Errorf("the station has sent more pages than it had credit for"))
	}
}
