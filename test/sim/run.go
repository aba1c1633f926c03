package sim

import (
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

// Options change what a run reports, and never what happens in it.
type Options struct {
	// Trace, if set, gets a line for each message, command, fault and grant.
	Trace io.Writer
	// HarmOnly leaves out the checks of the hubs' own records, so that a run fails only for what a user would suffer.
	HarmOnly bool
	// CleanStops adds stations that stop cleanly to the faults.
	CleanStops bool
	// AnyOf adds requests for any of a list to the traffic.
	AnyOf bool
	// Proxies adds callers of the HTTP door to the traffic.
	Proxies bool
}

// Result is what came of a run.
type Result struct {
	// Err starts with the name of the check that failed. It is nil if none did.
	Err error
	// Digest is a hash of the trace.
	Digest uint64
	// Paths counts how often the run took each path of interest.
	Paths map[string]int
}

const (
	// recovery is how long stations and clients may take to find each other after the last fault.
	recovery = 15 * time.Second
	// graveLife is longer than the hubs remember a lease that has ended.
	graveLife = 11 * time.Minute
)

// Run plays out one seed: traffic under faults, then traffic without, and then nothing.
func Run(seed uint64, options Options) (result Result) {
	w := newWorld(seed, options)
	defer func() {
		if cause := recover(); cause != nil {
			w.fail("panic", "%v\n%s", cause, debug.Stack())
		}
		result = Result{w.failure, w.digest.Sum64(), w.seen}
	}()
	chooseWeather(w)
	for site := range pick(w, 1, 2, 2, 2, 3) {
		w.startStation(site)
	}
	f := newFleet(w)
	s := &storm{world: w, fleet: f, clinging: pick(w, 0, 5, 50)}
	kinds, gap := s.mix(), pick(w, 400*time.Millisecond, time.Second, 4*time.Second)
	switch {
	case w.percent(25):
		kinds, gap = []func(){s.plot()}, 8*time.Second
	case w.percent(75):
		f.vary()
	}
	if w.CleanStops {
		kinds = append(kinds, slices.Repeat([]func(){s.stopStation}, 1+len(kinds)/3)...)
	}
	if w.AnyOf {
		f.addAnyOf()
	}
	if w.Proxies {
		f.addCallers()
	}
	f.launch()
	s.rage(w.between(8*time.Second, 30*time.Second), gap, kinds...)
	w.tick, w.model.steadyFrom = 250*time.Millisecond, w.now+recovery
	w.pass(pick(w, 0, 0, 0, recovery+5*time.Second))
	f.drain()
	for _, r := range f.robots {
		r.leave()
	}
	w.expectNothingLeft()
	return result
}

// drain stops the traffic. Every wait must then be granted, and every hold at the hubs and stations accounted for.
func (f *fleet) drain() {
	f.stopped = true
	var ttl time.Duration
	for _, r := range f.robots {
		ttl = max(ttl, r.ttl)
	}
	// A late attach can renew the lease of a client that has crashed.
	limit := max(0, f.hub.lastLate-f.now) + recovery + 2*(lock.StationLease+ttl) + f.hold + 4*f.think
	if !f.poll(limit, func() bool { return f.busy == 0 && f.waiting() == "" }) {
		f.fail("progress", "%v after the last fault, %d loops have not ended: %s", limit, f.busy, f.waiting())
	}
	if !f.poll(limit, func() bool { return f.orphan() == "" }) {
		f.fail("orphan", "nobody wants %s", f.orphan())
	}
}

func (w *world) waiting() string {
	for _, c := range w.clients {
		if k := find(c.inOrder(), func(k *call) bool { return k.fence == 0 }); k != nil && !c.dead {
			return fmt.Sprintf("%s waits for {%v}", c.name, k.request)
		}
	}
	return ""
}

// known reports whether the log has a lease for c, or a station has an attach that could start one.
func (c *client) known() bool {
	return hubside.FindLease(c.hub.state, c.key).GetId() != 0 || slices.ContainsFunc(c.stations, func(s *station) bool {
		now, _ := s.peek()
		run, _ := s.rules.Position()
		return s.rules.Survey(now, &proto.LockQuery_Survey{Run: run, Clients: []string{c.key}}).Silences[0] >= 0
	})
}

// expectNothingLeft is for when no client holds or awaits anything.
func (w *world) expectNothingLeft() {
	w.tick, w.look = time.Second, time.Second
	w.pass(max(0, w.hub.lastLate-w.now) + time.Second)
	w.poll(3*time.Minute, func() bool { return !slices.ContainsFunc(w.clients, (*client).known) })
	w.skip(graveLife + 2*time.Hour) // the log's time may have run ahead with a leader's clock
	if !w.poll(3*time.Minute, func() bool { return w.leftover() == "" }) {
		w.fail("leftover", "%s", w.leftover())
	}
}
