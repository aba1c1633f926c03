package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/test/faults/history"
)

// logs returns what readers found at each place of each group. A join is an empty id.
func logs(events []history.Event) map[string]map[uint64]string {
	groups := map[string]map[uint64]string{}
	for _, e := range events {
		if e.Kind == history.Read {
			if groups[e.Name] == nil {
				groups[e.Name] = map[uint64]string{}
			}
			groups[e.Name][e.Number] = e.ID
		}
	}
	return groups
}

// order checks that all readers find the same entries, and that none skips any.
func order(events []history.Event) error {
	type reader struct {
		group, client, name string
	}
	groups, reached, latest := logs(events), map[reader]uint64{}, map[reader]history.Event{}
	for _, e := range events {
		if e.Kind != history.Read {
			continue
		}
		if other := groups[e.Name][e.Number]; other != e.ID {
			return fmt.Errorf("entry %d of %s was read both as %q and as %q", e.Number, e.Name, e.ID, other)
		}
		r := reader{e.Name, e.Client, e.Reader}
		last, mayRepeat := latest[r], e.Reader == history.CursorReader || latest[r].Life != e.Life
		if e.Number > reached[r]+1 || (e.Number != last.Number+1 && !mayRepeat) {
			return fmt.Errorf("the %s reader of %s got entry %d of %s after entry %d", e.Reader, e.Client, e.Number, e.Name, last.Number)
		}
		reached[r], latest[r] = max(reached[r], e.Number), e
	}
	return nil
}

// walk visits what was read of each group, in order, with the event that sent it. Hole says that an earlier place was not read.
func walk(events []history.Event, visit func(group string, place uint64, id string, sent history.Event, hole bool) error) error {
	sent := map[string]history.Event{}
	for _, e := range events {
		if e.Kind == history.Sending {
			sent[e.ID] = e
		}
	}
	groups := logs(events)
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		for i, place := range slices.Sorted(maps.Keys(groups[name])) {
			if id := groups[name][place]; id != "" {
				if err := visit(name, place, id, sent[id], place != uint64(i+1)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// once checks that each entry was sent to its group, and has one place.
func once(events []history.Event) error {
	places := map[string]uint64{}
	return walk(events, func(group string, place uint64, id string, sent history.Event, _ bool) error {
		if sent.Name != group {
			return fmt.Errorf("entry %d of %s is %q, which nobody sent there", place, group, id)
		}
		if first := places[id]; first != 0 {
			return fmt.Errorf("the message %s is both entry %d and entry %d of %s", id, first, place, group)
		}
		places[id] = place
		return nil
	})
}

// delivery checks that a message is where its sender was told, and that each sender's are in its order with none left out.
// The lives of a client that has a state directory count as one sender, though each may lose its last few.
func delivery(events []history.Event) error {
	type sender struct {
		group, client string
		life          int
	}
	groups, durable := logs(events), map[string]bool{}
	for _, e := range events {
		if found, read := groups[e.Name][e.Number]; e.Kind == history.Ordered && read && found != e.ID {
			return fmt.Errorf("the message %s was given entry %d of %s, and %q is there", e.ID, e.Number, e.Name, found)
		}
		if e.Kind == history.Started {
			durable[e.Client] = e.Durable
		}
	}
	last, lives := map[sender]uint64{}, map[sender]int{}
	return walk(events, func(group string, place uint64, id string, sent history.Event, hole bool) error {
		life, client := sender{group, sent.Client, sent.Life}, sender{group, sent.Client, 0}
		if sent.Number != last[life]+1 && !hole {
			return fmt.Errorf("entry %d of %s is %s, its sender's message %d, and follows its message %d", place, group, id, sent.Number, last[life])
		}
		if durable[sent.Client] && sent.Life < lives[client] {
			return fmt.Errorf("entry %d of %s is %s, and follows a message from a later life of its sender", place, group, id)
		}
		last[life], lives[client] = sent.Number, sent.Life
		return nil
	})
}
