package hubside

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// shelver is a roamer that has shelves beside its notes.
type shelver struct {
	*roamer
	shelves        map[string]keptShelf
	written, taken int
}

type keptShelf struct {
	clientside.Shelf
	notes []*proto.GroupSend
}

func (s *shelver) restart() {
	s.roamer.restart()
	for _, name := range slices.Sorted(maps.Keys(s.shelves)) {
		s.outbox.AddShelf(new(s.shelves[name].Shelf))
	}
	s.relink(s.at)
}

// tend does what the outbox wants. With crash, it stops while some messages are in both places.
func (s *shelver) tend(crash bool) {
	some, err := s.outbox.Shelve(func(shelf *clientside.Shelf, notes iter.Seq[*proto.GroupSend]) error {
		s.written++
		shelf.Name = fmt.Sprint(s.written)
		s.shelves[shelf.Name] = keptShelf{*shelf, slices.Collect(notes)}
		return nil
	})
	s.must(err)
	if some && crash {
		s.restart()
	} else if some {
		s.notes = slices.Collect(s.outbox.Notes())
	}
	for shelf := s.outbox.Wanted(); shelf != nil; shelf = s.outbox.Wanted() {
		var loaded clientside.Outbox[int]
		for _, note := range s.shelves[shelf.Name].notes {
			s.must(loaded.Load(note))
		}
		s.must(s.outbox.Unshelve(shelf, &loaded))
		if s.taken++; crash {
			s.restart()
			return
		}
		delete(s.shelves, shelf.Name)
	}
}

// TestOnceThroughShelves is TestOnceThroughCrashesAndSpools with long outages, in which queues rest and fill shelves.
func TestOnceThroughShelves(t *testing.T) {
	heavy := &proto.GroupLabel{Properties: make([]byte, group.MaxProperties)} // so that four messages are worth a shelf
	written, taken := 0, 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 3))
		s := &shelver{shelves: map[string]keptShelf{}}
		s.roamer = &roamer{hubs: newHubs(t), seqs: map[int]uint64{}, refused: map[int]bool{}}
		s.create(nil, "ann", &proto.GroupChange_Create{})
		s.restart()
		added := 0
		parts := 3 // no spool delivers
		for range 800 {
			switch dice := random.IntN(200); {
			case dice < 16:
				store := random.IntN(8) > 0
				m := clientside.Message{Data: fmt.Append(nil, added), Label: heavy, Store: store, Unheeded: store && seed%2 == 0}
				s.outbox.Add(s.now, ops, m, added)
				added++
			case dice < 18:
				s.relink(random.IntN(2))
			case dice < 24:
				s.restart()
			case dice < 44: // whether or not the station says that it is stuck, only the cost may change
				s.look(random.IntN(10) > 0)
			case dice < 45:
				parts = 8 - parts
			case dice < 46:
				s.loseSpool()
			case dice < 80:
				s.tend(random.IntN(10) == 0)
			default:
				s.step(random.IntN(parts), random.IntN(20) == 0)
			}
		}
		s.look(false)
		s.tend(false)
		for slices.ContainsFunc([]int{0, 1, 2, 3, 4}, func(part int) bool { return s.step(part, false) }) {
			s.tend(false)
		}

		want := []string{"+ann"}
		for n := range added {
			if !s.refused[n] {
				want = append(want, fmt.Sprint(n))
			}
		}
		left := s.outbox.Len() + s.outbox.Shelved() + s.outbox.Waiting() + len(s.shelves)
		if _, log := s.entries("ann", "ops"); !slices.Equal(log, want) || left != 0 {
			t.Fatalf("seed %d: with %d messages or shelves left, the group has\n%v, not\n%v", seed, left, log, want)
		}
		written += s.written
		taken += s.taken
	}
	if t.Logf("%d shelves were written, and %d taken", written, taken); written < 200 {
		t.Error("too few shelves to show anything")
	}
}
