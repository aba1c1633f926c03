package sim

// This file has the traffic and the checks for requests for any of a list (rule 18).

import (
	"slices"

	"github.com/baton/baton/internal/base/proto"
)

// addAnyOf has some requests ask for any of a list, beside sets and the rest.
func (f *fleet) addAnyOf() {
	w := f.world
	f.anyOf, f.sets, f.tries = pick(w, 20, 50, 80), pick(w, 0, 30, 60), pick(w, 0, 25)
	f.names = []string{"aisle", "lane", "lift", "ramp"}[:pick(w, 2, 3, 4)]
	// A list's locks must agree on their limit.
	limit := pick[uint32](w, 1, 1, 1, 2)
	for _, name := range f.names {
		f.limits[name] = limit
	}
}

// rank turns a request into one for any of a list, in a random order.
func (f *fleet) rank(r *proto.LockRequest) {
	r.Names, r.Any = nil, slices.Clone(f.names)
	f.rand.Shuffle(len(r.Any), func(i, j int) { r.Any[i], r.Any[j] = r.Any[j], r.Any[i] })
	r.Any = r.Any[:2+f.rand.IntN(len(r.Any)-1)]
}

// letGoOfAny unlocks the whole list, since a robot that has rebooted may not know which lock it got.
func (r *robot) letGoOfAny() {
	r.client.unlock(r.owner, r.kept.Any, func() {
		r.kept = nil
		r.keep()
	})
}

// chose checks the lock that a call for any of a list has got. From then on the call counts as one for that lock.
func (m *model) chose(k *call, name string) {
	ranked, owner := k.request.Any, k.request.Owner
	if !slices.Contains(ranked, name) {
		m.fail("outcome", "%s asked for any of %v, and got %q", k.client.name, ranked, name)
	}
	for _, other := range ranked {
		owned := func(b *belief) bool { return b.request.Owner == owner }
		if owner != "" && other != name && slices.ContainsFunc(m.believed(other), owned) {
			m.fail("kept", "%s held %s, asked again for any of %v, and got %s too", owner, other, ranked, name)
		}
	}
	m.cover("any-of granted")
	if name != ranked[0] {
		m.cover("any-of granted a later choice")
	}
	if owner != "" {
		m.cover("any-of kept")
	}
	k.request = proto.Clone(k.request)
	k.request.Names, k.request.Any = []string{name}, nil
}

// checkTurns judges the grants of one command, from the hubs' claims before and after it. It does not read the queues.
func (m *model) checkTurns(before, after state) {
	if after.reader.Get([]byte("lock/y\x00")) != nil {
		m.cover("lock stalled")
	}
	for _, c := range after.claims {
		was := before.claim(c.Id)
		if was == nil {
			continue // it may be a lent hold that has been recorded
		}
		for _, name := range c.Names[min(was.Reserved, c.Reserved):c.Reserved] {
			m.checkNobodyOlder(before, after, was, name)
		}
		if was.Any && !c.Any {
			m.checkRank(before, after, was.Names, c.Names[0])
		}
	}
}

// checkNobodyOlder fails if a claim has taken a lock past an older one, and either of them was for any of a list.
func (m *model) checkNobodyOlder(before, after state, taker *proto.LockClaim, name string) {
	for _, other := range before.claims {
		passed := other.Since < taker.Since && awaits(other, name) && awaits(after.claim(other.Id), name)
		if passed && (other.Any || taker.Any) {
			m.fail("fairness", "%s went to {%v}, past {%v}", name, taker, other)
		}
	}
}

// awaits reports whether a claim needs a lock next, and could be told of a grant.
func awaits(c *proto.LockClaim, name string) bool {
	if c == nil || c.Fence != 0 || !slices.ContainsFunc(c.Askers, func(a *proto.LockClaim_Asker) bool { return !a.Away }) {
		return false
	}
	return c.Names[c.Reserved] == name || (c.Any && slices.Contains(c.Names, name))
}

// checkRank fails if a lock ranked above the granted one had no other holder or waiter, and is free now.
func (m *model) checkRank(before, after state, ranked []string, granted string) {
	for _, name := range ranked[:slices.Index(ranked, granted)] {
		was, is := before.lock(name), after.lock(name)
		if len(was.GetQueue()) <= 1 && is.GetLoan() == nil && len(is.GetHolders())+len(is.GetQueue()) == 0 {
			m.fail("rank", "a claim for any of %v got %s, and %s is free", ranked, granted, name)
		}
	}
}

// stalls reports whether the place is first in line at l, and rightly waits to hear about a lock that it ranks higher.
func (s state) stalls(l *proto.LockState, p *proto.LockPlace) bool {
	c := s.claim(p.Claim)
	if !c.GetAny() {
		return false
	}
	unsure := func(other *proto.LockPlace) bool { return other.Claim == c.Id && other.Unsure }
	return slices.ContainsFunc(c.Names[:slices.Index(c.Names, l.Name)], func(name string) bool {
		better := s.lock(name)
		return better.GetLoan() != nil && slices.ContainsFunc(better.Queue, unsure)
	})
}
