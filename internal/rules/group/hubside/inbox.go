package hubside

// An inbox has no owner who could trim it, and many may write to it. So that none of them can push out what the others
// wrote, an inbox trims only what has been read, and each sender has a share of the room for what has not.

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/ruleset"
)

var shares = kv.Table("group/h") // an inbox's id, sender → GroupShare

const (
	// ShareCount and ShareBytes bound what one sender may have unread in one inbox.
	ShareCount = BuiltInCount / 4
	ShareBytes = BuiltInBytes / 4
	// shareParts is about how many parts a full share has. One that is partly read is counted whole.
	shareParts = 32

	// An inbox that holds this many times its usual bound, all unread, refuses every sender.
	refuseAll = 4
	// Nobody is there to refuse when messages come back to their sender. If those bring an inbox to this many times
	// its usual bound, its oldest entries go, unread or not.
	trimUnread = 8
)

// guardsUnread reports whether g is an inbox, under rules that have shares.
func (g storedGroup) guardsUnread(r kv.Reader) bool { return g.ref.IsInbox() && ruleset.Has(r, 2) }

// past reports whether a built-in group holds more than some multiple of its usual bound.
func (g storedGroup) past(times uint64) bool {
	return g.Last+1-g.First > times*BuiltInCount || g.Bytes > times*BuiltInBytes
}

// keepsOldest reports whether g's oldest entry must stay, because it is unread.
func (g storedGroup) keepsOldest(r kv.Reader) bool {
	return g.First > g.Read && g.guardsUnread(r) && !g.past(trimUnread)
}

// takeShare counts entries that are about to be appended to g against their sender, or refuses them. Only inboxes have shares.
func (w *Writer) takeShare(g storedGroup, sender string, count, bytes uint64) error {
	if !g.guardsUnread(w.tx) {
		return nil
	}
	if g.past(refuseAll) && g.First > g.Read {
		return fault.Full.Errorf("%v is full of unread messages; send again when %s has read some", g.ref, g.ref.Name)
	}
	key := shares.Number(g.Id).Text(sender)
	// A share is kept in parts, oldest first. Those that have been read or trimmed no longer count.
	gone := max(g.Read, g.First-1)
	parts := kv.Load[proto.GroupShare](w.tx, key).GetParts()
	parts = slices.DeleteFunc(parts, func(p *proto.GroupShare_Part) bool { return p.Last <= gone })

	unreadCount := count
	unreadBytes := bytes
	for _, p := range parts {
		unreadCount += p.Count
		unreadBytes += p.Bytes
	}
	if unreadCount > ShareCount || unreadBytes > ShareBytes {
		return fault.Full.Errorf("%s has used its share of %v, which is %d unread messages in %d MiB; send again when %s has read some",
			sender, g.ref, ShareCount, ShareBytes>>20, g.ref.Name)
	}

	if len(parts) == 0 || isWhole(parts[len(parts)-1]) {
		parts = append(parts, new(proto.GroupShare_Part))
	}
	newest := parts[len(parts)-1]
	newest.Last = g.Last + count
	newest.Count += count
	newest.Bytes += bytes
	kv.Save(w.tx, key, &proto.GroupShare{Parts: parts})
	return nil
}

// isWhole reports whether a part of a share takes no more entries.
func isWhole(p *proto.GroupShare_Part) bool {
	return p.Count >= ShareCount/shareParts || p.Bytes >= ShareBytes/shareParts
}

// WorthNoting reports whether a cursor is in an inbox, and far enough past what is known to be read.
func WorthNoting(r kv.Reader, c *proto.GroupCursor) bool {
	g, err := findFor(r, c.Reader, group.RefOf(c), c.Incarnation)
	if err != nil || !g.guardsUnread(r) {
		return false
	}
	from := max(g.Read+1, g.First)
	last := g.before(c)
	if last < from {
		return false
	}
	if last-from+1 >= group.NoteCount {
		return true
	}
	_, full := g.page(r, from, last)
	return full
}

// before returns the entry before a cursor's next.
func (g storedGroup) before(c *proto.GroupCursor) uint64 { return min(max(c.Next, 1)-1, g.Last) }

// NotePassed records that an inbox's reader has been sent all that comes before its cursor, or has chosen to start there.
func (w *Writer) NotePassed(c *proto.GroupCursor) {
	g, err := findFor(w.tx, c.Reader, group.RefOf(c), c.Incarnation)
	if err != nil || !g.guardsUnread(w.tx) {
		return
	}
	g.Read = max(g.Read, g.before(c))
	w.retain(g)
	kv.Save(w.tx, recordKey(g.ref), g.GroupRecord)
}
