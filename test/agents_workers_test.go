package test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestAnItineraryHandsItsStateStraightToTheNextWorker(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	first := c.AddWorker(c.Hubs[0], slices.Concat(shService, []string{"--label", "a", "--listen", rig.FreeAddress()})...)
	link := rig.NewLink(t, 0, c.Hubs[0].Address)
	c.AddWorker(&rig.Process{Address: link.Addresses[0]}, append([]string{"--label", "b"}, shService...)...)
	l := lab{c.At(c.Hubs[0])}

	const size = 2 << 20
	step := func(label, script string) string {
		return fmt.Sprintf("[[step]]\nservice = 'sh'\nlabels = [%q]\nargs = ['''%s''']\n", label, script)
	}
	steps := step("a", fmt.Sprintf("head -c %d /dev/urandom | tee $BATON_OUT/f", size)) + step("a", "cat") + step("b", "cmp - $BATON_OUT/f && rm $BATON_OUT/f && echo same")
	fromDock := func(run func() string) int64 {
		t.Helper()
		before := link.Down.Load()
		if got := run(); got != "same" {
			t.Errorf("got %q", got)
		}
		return link.Down.Load() - before
	}
	itinerary := l.save("itinerary.toml", "dispatch = 'itinerary'\n"+steps)
	if n := fromDock(func() string { return l.Run("run", itinerary) }); n > size/10 {
		t.Errorf("the dock sent the last worker %d bytes", n)
	}
	if n := fromDock(func() string { return l.Run("run", l.save("return.toml", steps)) }); n < 2*size {
		t.Errorf("an agent that returns to the dock got only %d bytes from it", n)
	}

	// The dock's copy serves when the worker that has the state is gone, and no step runs again.
	l.Run("drain", "worker2")
	id := l.Run("run", "--detach", "--once", itinerary)
	l.shows(id, "is draining")
	first.Kill()
	if n := fromDock(func() string { l.Run("drain", "--undo", "worker2"); return l.Run("agent", "wait", id) }); n < 2*size {
		t.Errorf("the dock sent only %d bytes", n)
	}
	l.Fails(64, "needs --listen", "worker", "--data", "unused", "--advertise", "127.0.0.1:1")
}
