package demo

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton"
)

func rideAt(from, to int64, fence uint64) ride {
	return ride{robot: "robot", fence: fence, from: time.Unix(from, 0), to: time.Unix(to, 0)}
}

func soundSale() sale {
	return sale{
		results: map[string]result{"1": {"sold", "bidder-1", "42.00"}},
		record: []byte(`{"kind":"bid","lot":"1","price":"40.00"}
{"kind":"result","lot":"1","status":"sold","winner":"bidder-1","price":"42.00"}
`),
	}
}

func toured(state string, sites ...string) baton.AgentStatus {
	status := baton.AgentStatus{State: state, Route: []baton.Visit{{Site: "a", State: "lost"}}}
	for _, site := range sites {
		status.Route = append(status.Route, baton.Visit{Site: site, State: "done"})
	}
	return status
}

func failed(c *checks, finished bool) (which []int) {
	for i, verdict := range c.verdicts(finished) {
		if verdict.Failed {
			which = append(which, i)
		}
	}
	return which
}

func TestEachCheckFailsWhenItsRuleIsBroken(t *testing.T) {
	const alone, fences, records, route, copies = 0, 1, 2, 3, 4
	plan := []string{"a", "b"}
	selling := func(spoil func(*sale)) func(*checks) {
		s := soundSale()
		spoil(&s)
		return func(c *checks) { c.addSale(s) }
	}
	for name, test := range map[string]struct {
		event func(*checks)
		want  []int
	}{
		"a ride that is reported late":  {func(c *checks) { c.addRide(rideAt(1, 2, 1)) }, nil},
		"a ride straight after another": {func(c *checks) { c.addRide(rideAt(20, 21, 11)) }, nil},
		"a ride within another":         {func(c *checks) { c.addRide(rideAt(12, 13, 11)) }, []int{alone}},
		"a ride that runs into another": {func(c *checks) { c.addRide(rideAt(5, 11, 9)) }, []int{alone}},
		"a ride after a force":          {func(c *checks) { c.excuse(10); c.addRide(rideAt(12, 13, 11)) }, nil},
		"a force of some other ride":    {func(c *checks) { c.excuse(11); c.addRide(rideAt(12, 13, 11)) }, []int{alone}},
		"a copy before the answer":      {func(c *checks) { c.addCopy("a", 1, "x"); c.addPick("a", 1, "x") }, nil},
		"a pick that is changed":        {func(c *checks) { c.addPick("a", 1, "x"); c.addCopy("a", 1, "y") }, []int{copies}},
		"a pick that is passed over":    {func(c *checks) { c.addPick("a", 1, "x") }, []int{copies}},
		"a pick in the copy's past":     {func(c *checks) { c.addCopy("a", 2, "x"); c.addPick("a", 1, "y") }, []int{copies}},
		"a copy that goes back":         {func(c *checks) { c.addCopy("a", 2, "x"); c.addCopy("a", 1, "y") }, []int{copies}},
		"a fence that repeats":          {func(c *checks) { c.addRide(rideAt(25, 26, 10)) }, []int{fences}},
		"a fence that is too early":     {func(c *checks) { c.addRide(rideAt(1, 2, 11)) }, []int{fences}},
		"another winner":                {selling(func(s *sale) { s.results["1"] = result{"sold", "bidder-2", "42.00"} }), []int{records}},
		"another price":                 {selling(func(s *sale) { s.results["1"] = result{"sold", "bidder-1", "40.00"} }), []int{records}},
		"a lot that is not recorded":    {selling(func(s *sale) { s.results["2"] = result{Status: "unsold"} }), []int{records}},
		"a record that does not verify": {selling(func(s *sale) { s.flaw = errors.New("a receipt's bid is missing") }), []int{records}},
		"a route out of order":          {func(c *checks) { c.addTour(plan, toured("done", "b", "a"), []byte("a\nb\n")) }, []int{route}},
		"a step that counted twice":     {func(c *checks) { c.addTour(plan, toured("done", "a", "b"), []byte("a\na\nb\n")) }, []int{route}},
		"an agent that was lost":        {func(c *checks) { c.addTour(plan, toured("lost", "a", "b"), []byte("a\nb\n")) }, []int{route}},
	} {
		c := new(checks)
		c.addRide(rideAt(10, 20, 10))
		test.event(c)
		// What is sound afterwards must not clear a failure.
		c.addRide(rideAt(30, 40, 20))
		c.addSale(soundSale())
		c.addPick("a", 5, "sound")
		c.addCopy("a", 5, "sound")
		c.addTour(plan, toured("done", "a", "b"), []byte("a\nb\n"))
		if got := failed(c, true); !slices.Equal(got, test.want) {
			t.Errorf("%s fails the checks %v, want %v: %v", name, got, test.want, c.verdicts(true))
		}
	}
}

func TestAFinishedRunMustHaveShownSomething(t *testing.T) {
	if early, late := failed(new(checks), false), failed(new(checks), true); len(early) != 0 || len(late) != 5 {
		t.Errorf("with nothing to judge, the checks %v fail during a run and %v after it", early, late)
	}
}

func TestAFailedCheckOrAMishapFailsTheRun(t *testing.T) {
	var lines []Line
	d := &demo{Config: Config{For: time.Second, Report: func(l Line) { lines = append(lines, l) }}}
	if err := d.conclude(false); err != nil {
		t.Errorf("a run with nothing wrong: %v", err)
	}
	d.checks.addRide(rideAt(1, 3, 1))
	d.checks.addRide(rideAt(2, 4, 2))
	if lines = nil; !errors.Is(d.conclude(false), baton.ErrFailed) || !lines[0].Failed {
		t.Errorf("a run with two robots in the lift passed: %v", lines)
	}
	d = &demo{Config: d.Config}
	if d.mishap("hub-1 has stopped by itself"); !errors.Is(d.conclude(false), baton.ErrFailed) {
		t.Error("a run in which a hub crashed passed")
	}
}
