package check

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/test/faults/history"
)

// agents checks that everyone is told the same end of an agent, that it is one which its plan allows,
// and that a step which may run only once does. Only a station that leaves may take an agent, or its result, with it.
func agents(events []history.Event) error {
	plans, ends := map[string]history.Event{}, map[string]history.Event{}
	cancelled, runs := map[string]bool{}, map[string]int{}
	left := departures{}
	for _, e := range events {
		switch e.Kind {
		case history.Leaving:
			left[e.Name] = math.MaxInt64
		case history.Removing:
			if len(left) > 0 { // a hub has agents only as the heir of a station
				left[e.Name] = math.MaxInt64
			}
		case history.Replaced:
			left[e.Name] = e.At
		case history.Submitted:
			plans[e.ID] = e
		case history.Cancelling:
			cancelled[e.ID] = true
		case history.Ran:
			runs[e.ID]++
		case history.Ended:
			excuses := func(why string) bool { return left.explain(plans[e.ID], why) }
			before, hasEnded := ends[e.ID]
			if e.Name == "lost" && excuses(e.Why) && (!hasEnded || before.Why == e.Why || strings.Contains(e.Why, resultGone)) {
				ends[e.ID] = e
				continue
			}
			if first, again := ends[e.ID]; again && (first.Name != e.Name || first.Text != e.Text || first.Number != e.Number) {
				return fmt.Errorf("the agent %s ended as %s with %q, and then as %s with %q", e.ID, first.Name, first.Text, e.Name, e.Text)
			}
			if ends[e.ID] = e; !fitting(plans[e.ID], e, cancelled[e.ID], excuses) {
				return fmt.Errorf("the %s agent %s, of the steps %q, ended as %s with %q (%s)", plans[e.ID].Name, e.ID, plans[e.ID].Names, e.Name, e.Text, e.Why)
			}
		}
		if plans[e.ID].Name == history.Once && runs[e.ID] > 1 {
			return fmt.Errorf("the agent %s may run only once, and ran %d times", e.ID, runs[e.ID])
		}
	}
	return nil
}

// departures has, for each station that has lost its disk or been removed, when that was last over.
type departures map[string]time.Duration

// explain reports whether an error blames a station that left after an agent was begun.
func (d departures) explain(plan history.Event, why string) bool {
	for station, over := range d {
		if plan.Asked < over && blames(why, station) {
			return true
		}
	}
	return false
}

func blames(why, station string) bool {
	return strings.Contains(why, "the station "+station+" ") || strings.Contains(why, "the station "+station+",")
}

// resultGone is in the error of an agent whose home, or an heir of that, has taken it with it.
const resultGone = "with it the agent and any result"

// wornOut is in the error of a step that lost its worker or its locks too often.
const wornOut = "was cut short"

func fitting(plan, end history.Event, cancelled bool, excuses func(why string) bool) bool {
	switch end.Name {
	case "cancelled":
		return cancelled
	case "lost":
		return plan.Name == history.Once || strings.Contains(end.Why, wornOut)
	case "failed":
		return plan.Name == history.Failing && end.Number == 3
	}
	steps := trail(end.Text, excuses)
	if plan.Name == history.Cloned { // the merge adds its line to one for each clone
		return end.Name == "done" && len(steps) == len(plan.Names)+1 && slices.EqualFunc(plan.Names, steps[:len(plan.Names)], func(want, got string) bool {
			return got == want || got == wornOut
		})
	}
	return end.Name == "done" && plan.Name != history.Failing && slices.Equal(steps, plan.Names)
}

// trail returns the name and site of each step that has left its line in an output.
func trail(output string, excuses func(why string) bool) (steps []string) {
	for line := range strings.Lines(output) {
		var clone struct{ Text, Error string }
		if json.Unmarshal([]byte(line), &clone) == nil {
			line = clone.Text
		}
		if strings.Contains(clone.Error, wornOut) || excuses(clone.Error) {
			steps = append(steps, wornOut)
		} else {
			steps = append(steps, line[:max(0, strings.LastIndexByte(line, ' '))])
		}
	}
	return steps
}
