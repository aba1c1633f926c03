package baton

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// EntryKind says what an entry records. Later versions may add kinds, which a reader should pass over.
type EntryKind string

// The kinds of entry.
const (
	KindMessage EntryKind = "message"
	KindJoined  EntryKind = "joined"
	KindLeft    EntryKind = "left"
	// KindGap stands for the entries from Seq to Last, which were trimmed before this reader came to them.
	KindGap EntryKind = "gap"
	// KindInvitation and KindRefused are in inboxes. A refusal's Data is the message that was refused.
	KindInvitation EntryKind = "invitation"
	KindRefused    EntryKind = "refused"
)

// HasData is false for joins, departures and gaps.
func (k EntryKind) HasData() bool { return k == KindMessage || k == KindInvitation || k == KindRefused }

// Entry is one place in a group's order.
type Entry struct {
	// Last is the same as Seq, except in a gap.
	Seq, Last uint64
	// Incarnation tells the group from any other that has had its name.
	Incarnation uint64
	Kind        EntryKind
	// Sender is the identity that sent the message, or that joined or left.
	Sender string
	// Time is when the hubs ordered the entry. It never goes backwards. A gap has none.
	Time time.Time
	// Data is the message. The caller may keep it and change it.
	Data []byte
	// In an inbox or in "all", About names what the entry concerns, if anything,
	// and AboutKind says whether that is a "group", an "auction" or an "inbox".
	About, AboutKind string
	// Reason is why a message was refused.
	Reason string
}

// ReadOption changes where [Group.Entries] starts or stops.
type ReadOption func(*groupRead)

// From starts at an entry, or at the first that this member may read if that is later.
func From(seq uint64) ReadOption { return func(r *groupRead) { r.cursor.Next = max(seq, 1) } }

// After resumes behind an entry from an earlier read; only its Incarnation and Last matter.
// If that group has been deleted since, the read fails with [ErrConflict].
func After(e Entry) ReadOption {
	return func(r *groupRead) { r.cursor.Incarnation, r.cursor.Next = e.Incarnation, e.Last+1 }
}

// Count stops after n entries that have data.
func Count(n uint64) ReadOption { return func(r *groupRead) { r.count = n } }

// NoFollow stops at the entry that was the newest when the read began.
func NoFollow() ReadOption { return func(r *groupRead) { r.noFollow = true } }

// Started has the loop call f once, when the read has been accepted and before any entry.
// Its argument stands for the place before the first entry, so a read that ends with none can be resumed with [After].
func Started(f func(before Entry)) ReadOption { return func(r *groupRead) { r.started = f } }

// Entries yields the group's entries in order, each once, through any outage or move. With no options it starts
// after everything that was acknowledged before the loop began, and waits for more until ctx ends.
// An error is the last thing that it yields. A slow loop delays nobody else.
// A reader that is no longer a member gets the entries up to its departure, and then [ErrDenied].
func (g *Group) Entries(ctx context.Context, options ...ReadOption) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		r := &groupRead{client: g.client, cursor: &proto.GroupCursor{Realm: g.ref.Realm, Group: g.ref.Name}, count: math.MaxUint64, yield: yield}
		for _, option := range options {
			option(r)
		}
		err := g.ref.Check()
		switch {
		case err != nil || r.count == 0:
		case r.name != nil:
			err = r.runMarked(ctx)
		default:
			err = r.run(ctx)
		}
		if err != nil && !errors.Is(err, errReadOver) && !r.broke {
			yield(Entry{}, err)
		}
	}
}

var errReadOver = errors.New("the read is over")

// groupRead is one loop over a group's entries.
type groupRead struct {
	client       *Client
	cursor       *proto.GroupCursor
	noFollow     bool
	count        uint64  // how many more entries with data to yield
	name         *string // of its cursor at the hubs
	bookmark     *bookmark
	begun, broke bool
	last         uint64 // the newest entry when the read began
	started      func(Entry)
	yield        func(Entry, error) bool
}

func (r *groupRead) run(ctx context.Context) error {
	return r.client.session().Read(ctx, r.cursor, func(page *proto.GroupFrame_Page) error { return r.take(ctx, page) })
}

func (r *groupRead) take(ctx context.Context, page *proto.GroupFrame_Page) error {
	if page.Error != nil {
		return fault.Decode(page.Error)
	}
	if start := page.Start; start != nil {
		if !r.begun {
			r.begun, r.last = true, start.Visible
			if r.started != nil {
				r.started(Entry{Incarnation: start.Incarnation, Seq: start.Next - 1, Last: start.Next - 1})
			}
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

func (r *groupRead) over() bool { return r.count == 0 || (r.noFollow && r.cursor.Next > r.last) }

func (r *groupRead) takeBlock(ctx context.Context, b *proto.GroupBlock) error {
	missing := func() error {
		return fault.Protocol.Errorf("the station did not send entry %d of %v; read again from there", r.cursor.Next, group.RefOf(r.cursor))
	}
	entry := Entry{Incarnation: r.cursor.Incarnation, Kind: KindMessage, Sender: b.Sender, About: b.Group, Reason: b.Reason}
	if b.Kind != proto.GroupBlock_MESSAGE {
		entry.Kind = EntryKind(strings.ToLower(b.Kind.String()))
	}
	if b.Group != "" {
		entry.AboutKind = cmp.Or(b.Realm, "group")
	}
	switch {
	case b.First > r.cursor.Next:
		return missing()
	case b.Last < r.cursor.Next:
		return nil
	case entry.Kind == KindGap:
		entry.Seq, entry.Last = r.cursor.Next, b.Last
		return r.give(ctx, entry)
	}
	entry.Time = time.Unix(0, b.Time)
	rest := b.Packed
	for entry.Seq = b.First; entry.Seq <= b.Last; entry.Seq++ {
		var ok bool
		if entry.Data, rest, ok = group.Unpack(rest); !ok {
			return missing()
		}
		if entry.Last = entry.Seq; entry.Seq < r.cursor.Next { // blocks come whole
			continue
		}
		if err := r.give(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}

func (r *groupRead) give(ctx context.Context, entry Entry) error {
	if r.over() {
		return errReadOver
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.broke = !r.yield(entry, nil); r.broke {
		return errReadOver
	}
	if r.cursor.Next = entry.Last + 1; r.bookmark != nil {
		r.bookmark.advance(r.cursor.Next)
	}
	if entry.Kind.HasData() {
		r.count--
	}
	return nil
}
