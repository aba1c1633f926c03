package baton

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// errReadOver ends a read that has given all that was asked for. The caller never sees it.
var errReadOver = errors.New("the read is over")

// groupRead is one loop over a group's entries. It turns the pages that the session delivers into entries.
//
// The cursor is always at the next entry that the loop's body has yet to finish with. The session resumes from it on
// each new link, and whatever lies before it is passed over, so no entry is missed or given twice.
type groupRead struct {
	client *Client
	cursor *proto.GroupCursor
	yield  func(Entry, error) bool

	// The options set these.
	noFollow bool
	count    uint64  // how many more entries with data to yield
	name     *string // of its cursor at the hubs, if it has one
	started  func(Entry)
	retained bool
	synced   func(Entry)

	expiry   expiryClock
	bookmark *bookmark // nil unless it has a name
	begun    bool      // a station has accepted the read
	last     uint64    // the newest entry at that moment
	broke    bool      // the caller has left the loop, and must be given nothing more
}

func (r *groupRead) run(ctx context.Context) error {
	if r.retained {
		if err := r.giveRetained(ctx); err != nil {
			return err
		}
	}
	s, err := r.client.router().For(group.RefOf(r.cursor))
	if err != nil {
		return err
	}
	return s.Read(ctx, r.cursor, func(page *proto.GroupFrame_Page) error {
		return r.takePage(ctx, page)
	})
}

func (r *groupRead) takePage(ctx context.Context, page *proto.GroupFrame_Page) error {
	if page.Error != nil {
		return fault.Decode(page.Error)
	}
	r.expiry.take(page.Clock, page.Start != nil)
	if page.Start != nil {
		r.takeStart(page.Start)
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

// takeStart takes a station's word on where the read starts. One comes on each link, and only the first is news to the caller.
func (r *groupRead) takeStart(start *proto.GroupStart) {
	if !r.begun {
		r.begun = true
		r.last = start.Visible
		callOnce(&r.started, start)
		callOnce(&r.synced, start)
	}
	r.cursor.Incarnation = start.Incarnation
	r.cursor.Next = start.Next
}

// callOnce gives one of the caller's functions the place before a start, unless it has none or has been called.
func callOnce(f *func(Entry), start *proto.GroupStart) {
	if *f != nil {
		(*f)(Entry{Incarnation: start.Incarnation, Seq: start.Next - 1, Last: start.Next - 1})
	}
	*f = nil
}

func (r *groupRead) over() bool {
	caughtUp := r.cursor.Next > r.last
	return r.count == 0 || (r.noFollow && caughtUp)
}

// takeBlock yields the entries of a block. A station sends blocks whole, so the first may begin before the cursor.
func (r *groupRead) takeBlock(ctx context.Context, b *proto.GroupBlock) error {
	if b.First > r.cursor.Next {
		return r.missing()
	}
	if b.Last < r.cursor.Next {
		return nil
	}
	if b.Unwanted {
		r.pass(b.Last)
		return nil
	}
	entry := r.sharedFields(b)
	if entry.Kind == KindGap {
		entry.Seq, entry.Last = r.cursor.Next, b.Last
		return r.give(ctx, entry)
	}
	packed := b.Packed
	for seq := b.First; seq <= b.Last; seq++ {
		data, rest, ok := group.Unpack(packed)
		if !ok {
			return r.missing()
		}
		packed = rest
		if seq < r.cursor.Next {
			continue
		}
		message := messageOf(entry, b, seq, data)
		if r.expiry.passed(message.Expires) {
			message = Entry{Seq: seq, Last: seq, Incarnation: entry.Incarnation, Kind: KindGap, Reason: ReasonExpired}
		}
		if err := r.give(ctx, message); err != nil {
			return err
		}
	}
	return nil
}

// messageOf adds to a block's shared fields those of one of its entries.
func messageOf(entry Entry, b *proto.GroupBlock, seq uint64, data []byte) Entry {
	entry.Seq, entry.Last = seq, seq
	entry.Data = data
	entry.Time = time.Unix(0, b.Time)
	i := seq - b.First
	if i < uint64(len(b.Waited)) {
		entry.Sent = entry.Time.Add(-time.Duration(b.Waited[i]) * time.Millisecond)
	}
	label := group.InBlock(b).Label(i)
	entry.Topic = label.GetTopic()
	entry.Retain = label.GetRetain()
	entry.Properties = label.GetProperties()
	if label.GetExpires() != 0 {
		entry.Expires = time.Unix(0, label.Expires)
	}
	return entry
}

// sharedFields returns what all the entries of a block have in common, but for their time, which a gap lacks.
func (r *groupRead) sharedFields(b *proto.GroupBlock) Entry {
	entry := Entry{Incarnation: r.cursor.Incarnation, Kind: KindMessage, Sender: b.Sender, About: b.Group, Reason: b.Reason}
	if b.Kind != proto.GroupBlock_MESSAGE {
		entry.Kind = EntryKind(strings.ToLower(b.Kind.String()))
	}
	if b.Group != "" {
		entry.AboutKind = cmp.Or(b.Realm, "group")
	}
	return entry
}

func (r *groupRead) missing() error {
	return fault.Protocol.Errorf("the station did not send entry %d of %v; read again from there", r.cursor.Next, group.RefOf(r.cursor))
}

// give runs the loop's body. The entry counts as read only if the loop goes on.
func (r *groupRead) give(ctx context.Context, entry Entry) error {
	if r.count == 0 || (!entry.Initial && r.over()) {
		return errReadOver
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !r.yield(entry, nil) {
		r.broke = true
		return errReadOver
	}
	if !entry.Initial {
		r.pass(entry.Last)
	}
	if entry.Kind.HasData() {
		r.count--
	}
	return nil
}

// pass moves the cursor behind an entry.
func (r *groupRead) pass(seq uint64) {
	r.cursor.Next = seq + 1
	if r.bookmark != nil {
		r.bookmark.advance(r.cursor.Next)
	}
}
