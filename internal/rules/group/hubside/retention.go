package hubside

import (
	"bytes"
	"math"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// copyPatience is how soon a site looks again at entries that it would trim if the hubs had them.
const copyPatience = 5 * time.Second

// trimBudget bounds the cost of the blocks that one command trims. What is left waits for Trim.
const trimBudget = 1 << 20

// excess reports whether g keeps too much. Its newest entry is never too large.
func (g storedGroup) excess(r kv.Reader) bool {
	count, bytes := g.Retention.GetCount(), g.Retention.GetBytes()
	tooMany := count > 0 && g.Last+1-g.First > count
	tooLarge := bytes > 0 && g.Bytes > bytes && g.First < g.Last
	return (tooMany || tooLarge || g.First < g.Floor) && !g.keepsOldest(r)
}

// expiry returns when an entry of that time is too old, or 0 for never.
func (g storedGroup) expiry(ordered int64) int64 {
	if g.Retention.GetAge() == 0 {
		return 0
	}
	return ordered + min(g.Retention.Age, math.MaxInt64-ordered)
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
	w.scheduleBy(g, due)
}

// scheduleBy has a group trimmed no later than due, unless that is 0. The caller saves g.
// An earlier time is left as it is. A trim that comes early costs less than moving the time at every append.
func (w *Writer) scheduleBy(g storedGroup, due int64) {
	if sooner(g.Due, due) != g.Due {
		w.schedule(g, due)
	}
}

// sooner returns the earlier of two times, of which 0 means never.
func sooner(a, b int64) int64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// Shrink changes a group's retention, or trims it. It does a part of the trimming, and leaves any more to Trim.
func (w *Writer) Shrink(ref group.Ref, s *proto.GroupShrink) error {
	g, err := find(w.tx, ref, 0)
	if err != nil {
		return err
	}
	if err := group.CheckAge(s.GetAge()); err != nil {
		return err
	}
	if s.GetBefore() > g.Last+1 {
		return fault.Invalid.Errorf("the newest entry of %v is %d; to trim everything, trim before %d", ref, g.Last, g.Last+1)
	}
	g.Floor = max(g.Floor, s.GetBefore())
	if g.Retention == nil {
		g.Retention = new(proto.GroupRetention)
	}
	if s.Age != nil {
		g.Retention.Age = *s.Age
	}
	if s.Count != nil {
		g.Retention.Count = *s.Count
	}
	if s.Bytes != nil {
		g.Retention.Bytes = *s.Bytes
	}
	if left := w.tidy(g, trimBudget); left <= 0 {
		g.Shrinking = true
		w.scheduleBy(g, w.stamp)
	}
	kv.Save(w.tx, recordKey(ref), g.GroupRecord)
	return nil
}

// tidy drops what g no longer keeps, notes when it must next do so, and returns what is left of the budget. The caller saves g.
func (w *Writer) tidy(g storedGroup, budget int) (left int) {
	left = w.fireTimers(g, budget) // first, since a will is one more entry
	due, left := w.trim(g, left)
	if g.Shrinking && due != w.stamp {
		// The blocks are gone already, but the store gives their space back promptly only if they go as one range.
		table := blocks.Number(g.Id)
		w.tx.DeleteRange(table, table.Number(g.First))
		g.Shrinking = false
	}
	left = w.dropExpired(g, left)
	w.schedule(g, sooner(due, sooner(g.RetainedDue, g.SessionsDue)))
	return left
}

// trim drops g's oldest entries. It returns when there will be more to drop, or 0, and what is left of the budget.
func (w *Writer) trim(g storedGroup, budget int) (due int64, left int) {
	table := blocks.Number(g.Id)
	last := w.lastToTrim(g)
	for b := range kv.Records[proto.GroupBlock](w.tx, table.Number(g.First), table.End()) {
		if budget <= 0 {
			return w.stamp, 0
		}
		expiry := g.expiry(b.Time)
		tooOld := expiry != 0 && expiry <= w.stamp
		g.First = max(g.First, b.First) // a group from another log may have holes, of any length
		// Entries go one at a time, by moving g.First. The block itself is deleted with its last.
		rest := group.InBlock(b).Skip(g.First - b.First)
		for g.First <= b.Last {
			if !g.excess(w.tx) && !tooOld {
				return expiry, budget
			}
			if g.First > last {
				return w.stamp + int64(copyPatience), budget
			}
			var oldest group.Messages
			oldest, rest = rest.Split(1)
			g.Bytes -= uint64(oldest.Size())
			g.First++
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
	return kv.Any(r, dueToTrim, dueToTrim.Number(uint64(now)+1)) || forgetDue(r, now)
}

// Trim does a bounded part of the trimming that is due, and reports whether there was any.
func (w *Writer) Trim() (worked bool) {
	const groupCost = 4 << 10
	worked = w.forget()
	budget := trimBudget
	for key := range w.tx.Scan(dueToTrim, dueToTrim.Number(uint64(w.stamp)+1)) {
		name := kv.Load[proto.GroupCursor](w.tx, key)
		g, err := find(w.tx, group.RefOf(name), 0)
		current := err == nil && bytes.Equal(key, dueToTrim.Number(uint64(g.Due)).Number(g.Id))
		if !current || w.enterToTidy(g.ref, traffic) != nil { // it has gone to another log, and is scheduled afresh if it comes back
			w.tx.Delete(key)
			continue
		}
		budget = w.tidy(g, budget)
		kv.Save(w.tx, recordKey(g.ref), g.GroupRecord)
		worked = true
		budget -= groupCost
		if budget <= 0 {
			break
		}
	}
	return worked
}
