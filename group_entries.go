package baton

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
)

// EntryKind says what an entry records. Later versions may add kinds, which a reader should pass over.
type EntryKind string

// The kinds of entry.
const (
	KindMessage EntryKind = "message"
	KindJoined  EntryKind = "joined"
	KindLeft    EntryKind = "left"
	// KindGap stands for the entries from Seq to Last, which were trimmed before this reader came to them,
	// or whose Reason is [ReasonExpired].
	KindGap EntryKind = "gap"
	// KindInvitation and KindRefused are in inboxes. A refusal's Data is the message that was refused.
	KindInvitation EntryKind = "invitation"
	KindRefused    EntryKind = "refused"
)

// ReasonExpired is the Reason of a gap that stands for messages which have expired.
const ReasonExpired = group.ReasonExpired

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
	// Sent is when the message was handed in, if it waited in a spool, for a later client, or for a second or more.
	// Like Expires it is by the hubs' clock, whatever the sender's said.
	Sent time.Time
	// Expires is when the message stops being delivered, if it ever does.
	Expires time.Time
	// Topic, Retain and Properties are what the sender gave with the options of those names.
	Topic      string
	Retain     bool
	Properties []byte
	// Initial marks a message that a read with [Retained] gives before its start. It is no place to resume [After].
	Initial bool
	// Data is the message. The caller may keep it and change it.
	Data []byte
	// In an inbox or in "all", About names what the entry concerns, if anything,
	// and AboutKind says whether that is a "group", an "auction" or an "inbox".
	About, AboutKind string
	// Reason is why a message was refused, or why a gap's messages are not delivered.
	Reason string
}

// ReadOption changes where [Group.Entries] starts or stops.
type ReadOption func(*groupRead)

// From starts at an entry, or at the first that this member may read if that is later.
func From(seq uint64) ReadOption { return func(r *groupRead) { r.cursor.Next = max(seq, 1) } }

// After resumes behind an entry from an earlier read; only its Incarnation and Last matter.
// If that group has been deleted since, the read fails with [ErrConflict].
func After(e Entry) ReadOption {
	return func(r *groupRead) {
		r.cursor.Incarnation = e.Incarnation
		r.cursor.Next = e.Last + 1
	}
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
		r := &groupRead{
			client: g.client,
			cursor: &proto.GroupCursor{Realm: g.ref.Realm, Group: g.ref.Name},
			count:  math.MaxUint64,
			yield:  yield,
		}
		for _, option := range options {
			option(r)
		}
		err := cmp.Or(g.ref.Check(), topic.CheckFilters(r.cursor.Filters))
		switch {
		case err != nil || r.count == 0:
		case r.name != nil:
			err = r.runMarked(ctx)
		default:
			err = r.run(ctx)
		}
		failed := err != nil && !errors.Is(err, errReadOver)
		if failed && !r.broke {
			yield(Entry{}, err)
		}
	}
}
