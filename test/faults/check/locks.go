package check

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/baton/baton/internal/rules/reboot"
	"github.com/baton/baton/test/faults/history"
)

// hold is a span in which a client was entitled to think that it held some locks. Its At is the start.
type hold struct {
	history.Event
	seen time.Duration // the last time that the client found it good
	end  time.Duration
}

func (h *hold) String() string {
	return fmt.Sprintf("%s (fence %d, from %d to %d)", h.ID, h.Fence, h.At, h.end)
}

// holds returns each lock's holds, oldest first. A hold lasts for as long as Remaining has promised, even if its client
// dies, unless the client releases it or a step of its clock may have made it do so. A kept one lasts until its owner
// starts to unlock, as any later life may.
func holds(events []history.Event) map[string][]*hold {
	byLock, open := map[string][]*hold{}, map[string]*hold{}
	stepped := map[string]time.Duration{}
	cut := func(h *hold, at time.Duration) { h.end = max(h.seen, min(h.end, at)) }
	for _, e := range events {
		switch h := open[e.ID]; e.Kind {
		case history.Held:
			if h == nil {
				h = &hold{Event: e}
				open[e.ID] = h
				for _, name := range e.Names {
					byLock[name] = append(byLock[name], h)
				}
			}
			switch h.seen, h.end = e.At, e.Until; {
			case e.Kept:
				h.end = math.MaxInt64
			case stepped[e.Client] >= e.At: // between the look and its report
				h.end = e.At
			}
		case history.Releasing:
			if h != nil {
				cut(h, e.At)
				delete(open, e.ID)
			}
		case history.Started, history.Stepped:
			if e.Kind == history.Stepped {
				stepped[e.Client] = e.Until
			}
			for _, h := range open {
				if h.Client == e.Client && h.Kept == (e.Kind == history.Started) {
					cut(h, e.At)
				}
			}
		}
	}
	for _, list := range byLock {
		slices.SortFunc(list, func(a, b *hold) int { return cmp.Compare(a.At, b.At) })
	}
	return byLock
}

// change is the input of Porcupine's model.
type change struct {
	*hold
	release bool
}

// lockState is its state.
type lockState struct {
	holders int
	shared  bool
}

var lockModel = porcupine.Model{
	Init: func() any { return lockState{} },
	Step: func(state, input, _ any) (bool, any) {
		s, c := state.(lockState), input.(change)
		if c.release {
			return s.holders > 0, lockState{s.holders - 1, s.shared}
		}
		fits := s.holders == 0 || (s.shared == c.Shared && (c.Shared || s.holders < c.Limit))
		return fits, lockState{s.holders + 1, c.Shared}
	},
}

// exclusive reports whether each hold can have begun between its request and its grant, with room for it.
func exclusive(list []*hold) bool {
	var operations []porcupine.Operation
	for _, h := range list {
		operations = append(operations,
			porcupine.Operation{Input: change{h, false}, Call: int64(h.Asked), Return: int64(h.At)},
			porcupine.Operation{Input: change{h, true}, Call: int64(h.end), Return: int64(h.end)})
	}
	return porcupine.CheckOperations(lockModel, operations)
}

// window is how many holds Porcupine takes at a time, since its memory grows with their square.
const window = 500

// during returns the holds in list[from:to], and the earlier ones that reach them.
func during(list []*hold, from, to int) []*hold {
	earlier := slices.DeleteFunc(slices.Clone(list[:from]), func(h *hold) bool { return h.end < list[from].At })
	return append(earlier, list[from:to]...)
}

func exclusion(events []history.Event) error {
	byLock := holds(events)
	for _, name := range slices.Sorted(maps.Keys(byLock)) {
		list := byLock[name]
		for from := 0; from < len(list); from += window {
			if exclusive(during(list, from, min(from+window, len(list)))) {
				continue
			}
			for exclusive(during(list, from, from+1)) {
				from++
			}
			return fmt.Errorf("the lock %s had these holders at once: %v", name, during(list, from, from+1))
		}
	}
	return nil
}

// fences checks that a hold's fence is higher than that of each hold which had begun before it was asked for,
// or which it excludes and follows. Only a kept hold that is resumed has a fence again.
func fences(events []history.Event) error {
	byLock := holds(events)
	for _, name := range slices.Sorted(maps.Keys(byLock)) {
		if strings.HasPrefix(name, reboot.LockPrefix) { // FleetLock tells no fence
			continue
		}
		list, byFence := byLock[name], map[uint64]*hold{}
		highest := make([]*hold, len(list)) // among those up to each
		for i, h := range list {
			same := byFence[h.Fence]
			resumed := same != nil && same.Kept && h.Kept && same.Client == h.Client && same.Life < h.Life
			if same != nil && !resumed {
				return fmt.Errorf("the lock %s gave one fence to both %v and %v", name, same, h)
			}
			before := i
			if h.Shared || h.Limit > 1 {
				before, _ = slices.BinarySearchFunc(list, h.Asked, func(h *hold, at time.Duration) int { return cmp.Compare(h.At, at) })
			}
			if before > 0 && highest[before-1].Fence > h.Fence {
				return fmt.Errorf("the lock %s gave %v a lower fence than the earlier %v", name, h, highest[before-1])
			}
			if byFence[h.Fence], highest[i] = h, h; i > 0 && highest[i-1].Fence > h.Fence {
				highest[i] = highest[i-1]
			}
		}
	}
	return nil
}

// store checks the counters that each holder reads and then raises by one.
func store(events []history.Event) error {
	type write struct {
		lock  string
		value uint64
	}
	writes := map[write]history.Event{}
	for _, e := range events {
		switch first, twice := writes[write{e.Name, e.Number}]; {
		case e.Kind == history.Wrote && twice:
			return fmt.Errorf("an update was lost: %s (fence %d) and %s (fence %d) both wrote %d", first.Client, first.Fence, e.Client, e.Fence, e.Number)
		case e.Kind == history.Wrote:
			writes[write{e.Name, e.Number}] = e
		case e.Kind == history.Refused && e.Trusted:
			return fmt.Errorf("the store had seen a higher fence than %d while %s still held it", e.Fence, e.Client)
		}
	}
	return nil
}
