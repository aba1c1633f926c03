package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/rules/reboot"
	"github.com/baton/baton/test/faults/history"
)

// Duties returns what a client must get done once the faults have stopped. A transient one runs no agents.
func Duties(client string, transient bool) (duties []string) {
	work := slices.Concat(lockWork(), []string{"bid", "move"})
	for _, name := range history.Groups[1:] {
		work = append(work, "read by cursor of "+name)
	}
	for _, name := range history.Groups {
		work = append(work, "message to "+name, "read of "+name)
	}
	if !transient {
		work = append(work, "agent")
	}
	for _, what := range work {
		duties = append(duties, client+"'s "+what)
	}
	return duties
}

// RebootDuties returns what the FleetLock clients must get done once the faults have stopped.
func RebootDuties() (duties []string) {
	for _, name := range history.Rebooters {
		for _, group := range history.RebootGroups {
			duties = append(duties, name+"'s turn at "+reboot.LockPrefix+group)
		}
	}
	return duties
}

// lockWork names each kind of work with locks, at the hubs and under each prefix.
func lockWork() (work []string) {
	for _, prefix := range append([]string{""}, history.Prefixes...) {
		for _, what := range []string{"exclusive hold", "set", "shared hold", "counted hold", "kept hold", "write"} {
			work = append(work, what+under(prefix))
		}
	}
	return work
}

// under says which placed prefix a name has, if any.
func under(name string) string {
	if prefix := history.PrefixOf(name); prefix != "" {
		return " under " + prefix
	}
	return ""
}

// UndoneAlone lists what a client at a site that is cut off has yet to do, from start to end, since a time.
// It leaves out the work that a kept hold from another site could hold up.
func UndoneAlone(events []history.Event, since time.Duration, client string) []string {
	var duties []string
	for _, what := range []string{"exclusive hold", "set", "shared hold", "counted hold", "write"} {
		duties = append(duties, client+"'s "+what+under(history.Settled))
	}
	for _, what := range []string{"message to ", "read of ", "read by cursor of "} {
		duties = append(duties, client+"'s "+what+history.Settled+"notes")
	}
	return slices.DeleteFunc(Missing(events, since, duties), func(item string) bool { return !slices.Contains(duties, item) })
}

// keptRamp counts as a kept hold for coverage. It does no duty, since it could hide that the other kept lock is stuck.
const keptRamp = "kept ramp"

func kindOfHold(e history.Event) string {
	switch {
	case e.Kept && strings.HasSuffix(e.Names[0], history.Ramp):
		return keptRamp
	case e.Kept:
		return "kept hold"
	case e.Shared:
		return "shared hold"
	case e.Limit > 1:
		return "counted hold"
	case len(e.Names) > 1:
		return "set"
	}
	return "exclusive hold"
}

// deed names the work that an event completes, if any.
func deed(e history.Event) string {
	switch e.Kind {
	case history.Held:
		if strings.HasPrefix(e.Names[0], reboot.LockPrefix) {
			return "turn at " + e.Names[0]
		}
		return kindOfHold(e) + under(e.Names[0])
	case history.Wrote:
		return "write" + under(e.Name)
	case history.Placed:
		return "change of place"
	case history.Bid:
		return "bid"
	case history.Moved:
		return "move"
	case history.Ordered:
		return "message to " + e.Name
	case history.Submitted:
		return "agent"
	case history.Exported:
		return "auction"
	case history.Read:
		if e.Reader == history.CursorReader {
			return "read by cursor of " + e.Name
		}
		return "read of " + e.Name
	}
	return ""
}

// Missing lists what has yet to happen since the faults stopped, at calm: each duty, begun and done since then, and the end
// of all that was under way. So every message that was acknowledged must have been read, and every agent and auction have ended.
func Missing(events []history.Event, calm time.Duration, duties []string) []string {
	missing := map[string]bool{}
	for _, duty := range duties {
		missing[duty] = true
	}
	fresh, read := map[string]bool{}, map[string]bool{}
	for _, e := range events {
		done := e.At > calm
		switch e.Kind {
		case history.Held:
			done = e.Asked > calm
		case history.Sending:
			fresh[e.ID] = done
		case history.Stored, history.Ordered:
			if done = fresh[e.ID]; !done && !read[e.ID] {
				missing["the message "+e.ID] = true
			}
		case history.Read:
			done, read[e.ID] = fresh[e.ID], true
			delete(missing, "the message "+e.ID)
		case history.Submitted:
			if fresh[e.ID] = done; !done {
				missing["the end of the agent "+e.ID] = true
			}
			done = false
		case history.Ended:
			if delete(missing, "the end of the agent "+e.ID); fresh[e.ID] {
				delete(missing, e.Client+"'s agent")
			}
		case history.Opened:
			if !done {
				missing["the record of "+e.Name] = true
			}
		case history.Exported:
			delete(missing, "the record of "+e.Name)
		}
		if done {
			delete(missing, e.Client+"'s "+deed(e))
		}
	}
	for _, id := range unsendable(events) {
		delete(missing, "the message "+id)
	}
	return slices.Sorted(maps.Keys(missing))
}

// unsendable returns the messages of which no copy may be left. Each was stored and not yet read when a station left,
// and its sender has since died, with no state directory.
func unsendable(events []history.Event) (ids []string) {
	if !slices.ContainsFunc(events, func(e history.Event) bool { return e.Kind == history.Leaving }) {
		return nil
	}
	var (
		waiting  = map[string]history.Event{} // sent, and not known to be ordered
		risked   = map[string]bool{}
		lastLife = map[string]history.Event{}
	)
	for _, e := range events {
		switch e.Kind {
		case history.Started:
			lastLife[e.Client] = e
		case history.Sending:
			waiting[e.ID] = e
		case history.Ordered, history.Read:
			delete(waiting, e.ID)
		case history.Leaving, history.Replaced: // one that is removed while it runs stores messages until then
			for id := range waiting {
				risked[id] = true
			}
		}
	}
	for id, sent := range waiting {
		if last := lastLife[sent.Client]; risked[id] && !last.Durable && last.Life > sent.Life {
			ids = append(ids, id)
		}
	}
	return ids
}

// Tally counts what was done before a time, by name.
func Tally(events []history.Event, before time.Duration) map[string]int {
	counts, counted := map[string]int{}, map[string]bool{}
	placedAt := "hubs"
	for _, e := range events {
		name := deed(e)
		switch e.Kind {
		case history.Placed: // after a move that failed, the next order may find the prefix there already
			if e.Name == placedAt {
				continue
			}
			placedAt = e.Name
		case history.Held, history.Bid: // each is noted more than once
			if counted[e.ID] {
				continue
			}
			counted[e.ID] = true
		case history.Ordered:
			name = "message" + under(e.Name)
		case history.Read:
			name = "read"
		case history.Stored:
			name = "stored message"
		case history.Replaced:
			name = "station replaced"
		case history.Lost:
			name = "lost hold"
		case history.Refused:
			name = "fenced-off write"
		}
		if name != "" && e.At < before {
			counts[name]++
		}
	}
	return counts
}

// Coverage fails if some workload did too little under the faults for its check to mean anything: under one operation for each
// 20 s. That is a small part of their pace, so that a busy machine passes.
func Coverage(events []history.Event, calm, duration time.Duration) error {
	counts, least := Tally(events, calm), int(duration/(20*time.Second))
	for _, prefix := range append([]string{""}, history.Prefixes...) {
		counts["kept hold"+under(prefix)] += counts[keptRamp+under(prefix)]
	}
	var thin []string
	work := append(lockWork(), "message", "message"+under(history.Settled), "message"+under(history.Roaming), "stored message", "read", "bid", "agent")
	for _, group := range history.RebootGroups {
		work = append(work, "turn at "+reboot.LockPrefix+group)
	}
	for _, name := range work {
		if counts[name] < least {
			thin = append(thin, fmt.Sprintf("%s: %d", name, counts[name]))
		}
	}
	if len(thin) > 0 {
		return fmt.Errorf("each workload must do %d operations under the faults (%s)", least, strings.Join(thin, ", "))
	}
	if moves := counts["change of place"]; moves < int(duration/(2*time.Minute)) {
		return fmt.Errorf("a prefix must move once for each two minutes of faults, and it moved %d times", moves)
	}
	return nil
}
