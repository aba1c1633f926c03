package sim

import (
	"flag"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/clientside"
	"github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/lock/stationside"
)

var (
	searchDepth  = flag.Int("depth", 0, "how many moves TestSearch looks ahead, instead of its usual bounds")
	searchFaults = flag.Int("faults", 1, "with -depth, how many of those moves may be faults")
)

// bound limits a search to lines of so many moves, with so many faults among them.
type bound struct{ depth, faults int }

func bounds() []bound {
	switch {
	case *searchDepth != 0:
		return []bound{{*searchDepth, *searchFaults}}
	case raced():
		return []bound{{2, 2}, {3, 1}, {6, 0}}
	}
	return []bound{{3, 3}, {5, 1}, {9, 0}}
}

// script leads up to a position from which to search. Its proposals stay there to be committed again.
type script struct{ position }

func newScript() *script {
	s := new(script)
	s.now, s.log, s.watch = time.Second, newPart(new(kv.Memory)), newPart(new(hubside.Watch))
	for i := range 2 {
		s.clients[i] = newPart(clientside.New(uint64(i), lock.MinTTL))
		s.restart(i)
	}
	s.settle(0, 1)
	return s
}

// settle delivers all that is on its way between the log, these stations and their clients.
func (s *script) settle(sites ...int) {
	for before := (fingerprint{}); before != s.hash(); {
		before = s.hash()
		for i := range 2 {
			for l := &s.links[i][0]; len(l.up)+len(l.down) > 0 && slices.Contains(sites, l.site); {
				if len(l.up) > 0 {
					s.deliverUp(i, 0)
				} else {
					s.deliverDown(i)
				}
			}
		}
		for _, site := range sites {
			s.commitFrom(site)
			for s.batch(site) != nil {
				s.feed(site)
			}
		}
	}
}

// commitFrom commits a station's new proposals, its attaches first.
func (s *script) commitFrom(site int) {
	run, _ := s.stations[site].rules.Position()
	for _, attaches := range []bool{true, false} {
		for i, o := range s.proposed {
			if c := o.decode(); c.Run == run && !o.committed && (c.GetAttach() != nil) == attaches {
				s.commit(i)
			}
		}
	}
}

// ask has a client ask at a station, and lets that take its course.
func (s *script) ask(i, site int) {
	s.dial(i, site)
	s.lock(i, new(proto.LockRequest))
	s.settle(0, 1)
}

// openings are where searches start. In each but the first, client 0 has had the lock.
var openings = []struct {
	name string
	play func(s *script)
}{
	{"both ask", func(s *script) {
		for i := range 2 {
			s.dial(i, i)
			s.lock(i, new(proto.LockRequest))
			s.deliverUp(i, 0)
			s.deliverUp(i, 0)
			s.commitFrom(i)
		}
	}},
	{"waiter at the same station", func(s *script) {
		s.ask(0, 0)
		s.ask(1, 0)
	}},
	{"baton on its way back", func(s *script) {
		s.ask(0, 0)
		s.ask(1, 1)
		s.release(0)
		s.deliverUp(0, 0)
		s.lock(0, new(proto.LockRequest))
		s.deliverUp(0, 0)
		s.commitFrom(0)
	}},
	{"baton lent for the second time", func(s *script) {
		s.ask(0, 0)
		s.ask(1, 1)
		for i := range 2 {
			s.release(i)
			s.settle(0, 1)
			s.lock(i, new(proto.LockRequest))
			s.settle(0, 1)
		}
	}},
	{"holder moving", func(s *script) {
		s.ask(0, 0)
		s.ask(1, 0)
		s.dial(0, 1)
		s.deliverUp(0, 0)
	}},
	{"waiter moving", func(s *script) {
		s.ask(0, 0)
		s.ask(1, 0)
		s.dial(1, 1)
		s.deliverUp(1, 0)
	}},
	{"recorded holder moving", func(s *script) {
		s.ask(0, 0)
		s.dial(0, 1)
		s.ask(1, 1)
		s.dial(0, 0)
		s.deliverUp(0, 0)
	}},
	{"holder about to expire at its station", func(s *script) {
		s.ask(0, 0)
		s.wait(1)
		s.ask(1, 0)
		s.wait(1)
	}},
	{"holder's station cut off", func(s *script) {
		s.ask(0, 0)
		s.ask(1, 1)
		for range 9 {
			s.wait(1)
			for len(s.links[0][0].up) > 0 {
				s.deliverUp(0, 0)
			}
			for len(s.links[0][0].down) > 0 {
				s.deliverDown(0)
			}
			s.settle(1)
		}
		// Renewals that have nothing more to show would only widen the search.
		s.proposed = slices.DeleteFunc(slices.Clone(s.proposed), func(o offer) bool {
			sent := time.Duration(o.decode().GetRenew().GetSent())
			return sent != 0 && sent < s.now
		})
	}},
}

// search tries every sequence of moves, depth first.
type search struct {
	left    map[fingerprint]int8 // how far each position has been searched
	audited map[fingerprint]bool
	faults  int // the most in one line
	line    []move
	grants  int // moves that gave a client the lock
}

func (s *search) visit(p *position, depth int) error {
	if p.failure == nil && *harms == "" && !s.audited[p.log.hash] {
		s.audited[p.log.hash] = true
		if err := readState(p.log.rules).audit(); err != nil {
			p.failure = fmt.Errorf("invariant: %w", err)
		}
	}
	if p.failure != nil {
		return fmt.Errorf("%w\nafter: %q", p.failure, s.line)
	}
	hash := p.hash()
	if left, seen := s.left[hash]; seen && int(left) >= depth {
		return nil
	}
	if s.left[hash] = int8(depth); depth == 0 {
		return nil
	}
	for _, m := range p.moves() {
		next := *p
		if m.fault {
			if next.faults++; next.faults > s.faults {
				continue
			}
		}
		if m.do(&next); next.lastFence > p.lastFence {
			s.grants++
		}
		s.line = append(s.line, m)
		if err := s.visit(&next, depth-1); err != nil {
			return err
		}
		s.line = s.line[:len(s.line)-1]
	}
	return nil
}

func TestSearch(t *testing.T) {
	var grants atomic.Int64
	t.Cleanup(func() {
		if grants.Load() == 0 {
			t.Error("the search never reached a grant")
		}
	})
	for _, opening := range openings {
		t.Run(opening.name, func(t *testing.T) {
			t.Parallel()
			start := newScript()
			opening.play(start)
			for _, b := range bounds() {
				s := search{left: map[fingerprint]int8{}, audited: map[fingerprint]bool{}, faults: b.faults}
				if err := s.visit(&start.position, b.depth); err != nil {
					t.Fatalf("the search fails %v", err)
				}
				t.Logf("%d moves, %d faults: %d positions, %d grants", b.depth, b.faults, len(s.left), s.grants)
				grants.Add(int64(s.grants))
			}
		})
	}
}

func TestCopiesAreEqualAndIndependent(t *testing.T) {
	s := newScript()
	s.ask(0, 0)
	s.ask(1, 0)
	original := s.stations[0]
	twin := deepCopy(original.rules)
	if deepHash(twin) != original.hash {
		t.Error("a copy differs from its original")
	}
	twin.Closed(s.time(), stationside.Link(3))
	twin.Flush(s.time())
	if deepHash(twin) == original.hash {
		t.Error("a change does not show in the hash")
	}
	if deepHash(original.rules) != original.hash {
		t.Error("a change to a copy reached its original")
	}
}
