package sim

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

// compatible reports whether these holds may overlap. The last to be admitted found all the others there,
// so the limit of that moment decides, whatever it has become since.
func compatible(holds ...*belief) bool {
	if len(holds) < 2 {
		return true
	}
	if slices.ContainsFunc(holds, func(b *belief) bool { return b.request.Shared }) {
		return !slices.ContainsFunc(holds, func(b *belief) bool { return !b.request.Shared })
	}
	last := slices.MaxFunc(holds, func(a, b *belief) int { return cmp.Compare(a.admission.order, b.admission.order) })
	strictest := slices.MinFunc(holds, func(a, b *belief) int { return cmp.Compare(a.admission.limit, b.admission.limit) })
	return len(holds) <= int(cmp.Or(last.admission.override, strictest.admission.limit))
}

func (b *belief) String() string { return fmt.Sprintf("%s (fence %d)", b.client.name, b.fence) }

func (m *model) checkExclusion(name string) {
	holds := m.believed(name)
	if !compatible(holds...) {
		m.fail("exclusion", "%s is held by %v", name, holds)
	}
	if limit := m.history(name).limit; len(holds) > 1 && !holds[0].request.Shared {
		if m.cover("counted holds overlap"); limit != 0 && len(holds) > int(limit) {
			m.cover("more holders than a lowered limit")
		}
	}
}

// checkFence allows a fence to be no higher than an earlier one only if the two grants could have crossed on their way.
func (m *model) checkFence(name string, b *belief) {
	h := m.history(name)
	i := len(h.past)
	for ; i > 0 && h.past[i-1].fence >= b.fence; i-- {
		earlier, kept := h.past[i-1], b.request.Owner != ""
		switch {
		case earlier.fence == b.fence && kept && earlier.request.Owner == b.request.Owner:
		case earlier.fence == b.fence,
			!kept && earlier.granted < b.asked,
			!m.forces[b.fence] && !compatible(earlier, b):
			m.fail("fences", "%s went to %v after %v", name, b, earlier)
		}
	}
	h.past = slices.Insert(h.past, i, b)
}

func (m *model) checkAskedAgain(k *call, name string) {
	for _, b := range m.believed(name) {
		if b.request.Owner != k.request.Owner {
			continue
		}
		if m.cover("kept hold asked for again"); b.fence != k.fence {
			m.fail("kept", "%s asked again for %s, which it held with fence %d, and got %d", k.request.Owner, name, b.fence, k.fence)
		}
	}
}

func (m *model) checkRenounced() {
	for _, c := range m.state.claims {
		if slices.ContainsFunc(c.Names, func(name string) bool { return m.renounced[ownership{c.Owner, name}] }) {
			m.fail("orphan", "the owner has unlocked {%v}", c)
		}
	}
}

// checkLease catches a hold that outlives its lease, even if nobody else happens to want the lock.
func (m *model) checkLease(k *call) {
	c := k.client
	if c.turn != nil && c.turn.id.lent { // it passes from its slot's lease to its own
		return
	}
	if !m.HarmOnly && k.fence != 0 && k.request.Owner == "" && c.trusts() && hubside.FindLease(m.hub.state, c.key).GetId() == 0 {
		m.fail("lease", "%s trusts its hold on %v, and the log has ended its lease", c.name, k.request.Names)
	}
}

// refused checks that a call has failed for a reason that its caller could expect.
func (m *model) refused(k *call) {
	switch r := k.request; {
	case k.cancelled:
		m.cover("kept request withdrawn")
	case errors.Is(k.err, fault.Lost) && (k.fence != 0 || len(m.forces) > 0): // a force can overtake the grant
		if m.cover("hold lost"); k.fence != 0 && k.granted > m.steadyFrom && !m.forces[k.fence] {
			m.fail("outcome", "with no fault, %s: %v", k.client.name, k.err)
		}
	case errors.Is(k.err, fault.Busy) && r.Try:
		m.cover("try refused")
	case errors.Is(k.err, fault.Conflict) && (m.disputed || r.Owner != ""):
		m.cover("conflict")
	default:
		m.fail("outcome", "%s was refused {%v}: %v", k.client.name, r, k.err)
	}
}

// orphan describes a hold or a wait, at the hubs or at a station, that no live call accounts for. It returns "" if there is none.
func (w *world) orphan() string {
	page := hubside.List(w.hub.state, new(proto.LockQuery_List), func(string) bool { return true }, w.hub.stamp)
	for _, survey := range page.Surveys {
		var report *proto.LockQuery_Report
		for _, s := range w.stations {
			if now, _ := s.peek(); !s.dead {
				report = cmp.Or(report, s.rules.Survey(now, survey))
			}
		}
		page.Add(survey, report)
	}
	for _, party := range page.Parties {
		if !slices.ContainsFunc(w.model.believed(party.Name), func(b *belief) bool { return b.fence == party.Fence }) {
			return fmt.Sprintf("{%v}", party)
		}
	}
	return ""
}

// leftover describes state that should be gone once all clients are. It returns "" if there is none.
func (w *world) leftover() string {
	runs := map[uint64]bool{}
	for _, s := range w.stations {
		run, _ := s.rules.Position()
		runs[run] = true
		// Reflection needs no hook in the rules, and also covers a table that they gain later.
		for field, value := range reflect.ValueOf(s.rules).Elem().Fields() {
			if kind := value.Kind(); (kind == reflect.Map || kind == reflect.Slice) && value.Len() > 0 {
				return fmt.Sprintf("%s has %d %s", s.name, value.Len(), field.Name)
			}
		}
	}
	batches := 0
	for run := range hubside.Runs(w.hub.state) {
		if batches += int(run.Fed - run.Trimmed); !runs[run.Id] || run.Leases+run.Borrowers > 0 || run.Fed-run.Trimmed > 4 {
			return fmt.Sprintf("the hubs have the run {%v}", run)
		}
	}
	for key, value := range w.hub.state.Scan(kv.Key("lock/"), kv.Key("lock/").End()) {
		switch table, _, _ := strings.Cut(string(key), "\x00"); table {
		case "lock/#", "lock/s", "lock/lead", "lock/r", "lock/x": // three counters, the runs, and the record of forces
		case "lock/f":
			if batches--; batches < 0 {
				return "the hubs have batches that belong to no run"
			}
		case "lock/n":
			l := decode[proto.LockState](value)
			if limit := w.model.history(l.Name).limit; limit == 0 || !proto.Equal(l, &proto.LockState{Name: l.Name, Limit: limit}) {
				return fmt.Sprintf("the hubs have the lock {%v}", l)
			}
		default:
			return fmt.Sprintf("the hubs have the record %q", key)
		}
	}
	return ""
}
