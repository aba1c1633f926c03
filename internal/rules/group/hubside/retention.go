package hubside

import (
	"math"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// trimBudget bounds the cost of the blocks that one command trims. What is left waits for Trim.
const trimBudget = 1 << 20

// excess reports whether g keeps too much. Its newest entry is never too large.
func (g storedGroup) excess(r kv.Reader) bool {
	keep := g.Retention
	tooMany := keep.Count > 0 && g.Last+1-g.First > keep.Count
	tooLarge := keep.Bytes > 0 && g.Bytes > keep.Bytes && g.First < g.Last
	return (tooMany || tooLarge) && !g.keepsOldest(r)
}

// expiry returns when an entry of that time is too old, or 0 for never.
func (g storedGroup) expiry(time int64) int64 {
	if g.Retention.Age == 0 {
		return 0
	}
	return time + min(g.Retention.Age, math.MaxInt64-time)
}

// retain follows an append: it trims what is now too much, and notes when the group must next be trimmed. The caller saves g.
func (w *Writer) retain(g storedGroup) {
	if g.Retention == nil {
		return
	}
	due := g.expiry(w.stamp)
	if g.excess(w.tx) {
		due, _ = w.trim(g, trimBudget)
	}
	// An earlier time is left as it is. A trim that comes early costs less than moving the time at every append.
	if due != 0 && (g.Due == 0 || due < g.Due) {
		w.schedule(g, due)
	}
}

// trim drops g's oldest entries. It returns when there will be more to drop, or 0, and what is left of the budget.
func (w *Writer) trim(g storedGroup, budget int) (due int64, left int) {
	table := blocks.Number(g.Id)
	for b := range kv.Records[proto.GroupBlock](w.tx, table.Number(g.First), table.End()) {
		if budget <= 0 {
			return w.stamp, 0
		}
		expiry := g.expiry(b.Time)
		tooOld := expiry != 0 && expiry <= w.stamp
		// Entries go one at a time, by moving g.First. The block itself is deleted with its last.
		rest := group.Skip(b.Packed, g.First-b.First)
		for g.First <= b.Last {
			if !g.excess(w.tx) && !tooOld {
				return expiry, budget
			}
			after := group.Skip(rest, 1)
			g.Bytes -= uint64(len(rest) - len(after))
			g.First++
			rest = after
		}
		w.tx.Delete(table.Number(b.Last))
		budget -= group.Cost(b)
	}
	return 0, budget
}

// schedule sets when a group must next be trimmed; 0 for never. The caller saves g.
func (w *Writer) schedule(g storedGroup, due int64) {
	if g.Due != 0 {
		w.tx.Delete(dueToTrim.Number(uint64(g.Due)).Number(g.Id))
	}
	g.Due = due
	if due != 0 {
		kv.Save(w.tx, dueToTrim.Number(uint64(due)).Number(g.Id), cursorOf(g.ref))
	}
}

// TrimDue reports whether Trim would have work at that time.
func TrimDue(r kv.Reader, now int64) bool {
	for range r.Scan(dueToTrim, dueToTrim.Number(uint64(now)+1)) {
		return true
	}
	return false
}

// Trim does a bounded part of the trimming that is due, and reports whether there was any.
func (w *Writer) Trim() (worked bool) {
	const groupCost = 4 << 10
	budget := trimBudget
	for name := range kv.Records[proto.GroupCursor](w.tx, dueToTrim, dueToTrim.Number(uint64(w.stamp)+1)) {
		g, err := find(w.tx, group.RefOf(name), 0)
		if err != nil { // Delete unschedules a group
			w.tx.Fail(err)
			return false
		}
		var due int64
		due, budget = w.trim(g, budget)
		w.schedule(g, due)
		kv.Save(w.tx, recordKey(g.ref), g.GroupRecord)
		worked = true
		budget -= groupCost
		if budget <= 0 {
			break
		}
	}
	return worked
}
