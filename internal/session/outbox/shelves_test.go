package outbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/group/clientside"
)

// spoolStation stores whatever it is offered. Unless it is cut off, that is ordered at once.
type spoolStation struct {
	name    string // also that of its spell, while it is cut off
	cutOff  bool
	hopeful bool // when it stores a batch, it does not yet know that it is cut off
	old     bool // it is of the first release
	offered []string
}

func (s *spoolStation) serve(o running) {
	near, far := wire.Pipe()
	o.t.Cleanup(near.Close)
	o.t.Cleanup(far.Close)
	go func() { _ = near.Serve(func(f *proto.Frame) { o.Answer(f.GetGroup().GetSent()) }) }() // until the test ends
	go func() {
		_ = far.Serve(func(f *proto.Frame) { // likewise
			if question := f.GetGroup().GetOutlook(); question != nil {
				for _, route := range question.Routes {
					route.Spell = s.name
					route.Stuck = true
				}
				if !s.cutOff {
					question.Routes = nil
				}
				far.Reply(f, (&proto.GroupFrame{Body: f.GetGroup().Body}).Frame(), nil)
				return
			}
			send := f.GetGroup().GetSend()
			outcome := &proto.GroupOutcome{First: send.First, Last: send.First - 1, Seq: 1}
			for data, rest, ok := group.Unpack(send.Packed); ok; data, rest, ok = group.Unpack(rest) {
				s.offered = append(s.offered, string(data))
				outcome.Last++
			}
			far.Send((&proto.GroupSent{Ticket: send.Ticket, Stored: true, Spell: s.name, Linked: !s.cutOff || s.hopeful}).Frame())
			if !s.cutOff {
				far.Send((&proto.GroupSent{Origin: send.Origin, Outcomes: []*proto.GroupOutcome{outcome}}).Frame())
			}
		})
	}()
	o.Use(near, s.old)
}

// backlog is a state directory, and the messages that clients have stored from it.
type backlog struct {
	t     *testing.T
	state State
	texts []string
}

// store has a new client store some messages and end. It returns how many earlier ones that client had to read.
func (b *backlog) store(at *spoolStation, count int) (read int) {
	o := start(b.t, "ann", b.state)
	o.mu.Lock()
	read = o.rules.Len()
	o.mu.Unlock()
	at.serve(o)
	for range count {
		b.texts = append(b.texts, strconv.Itoa(len(b.texts)))
		o.add(clientside.Message{Data: []byte(b.texts[len(b.texts)-1]), Store: true, Unheeded: true})
	}
	if err := o.Drain(b.t.Context(), errClosed); err != nil {
		b.t.Fatal(err)
	}
	o.end()
	synctest.Wait()
	return read
}

func (b *backlog) shelves() []string {
	paths, _ := filepath.Glob(filepath.Join(b.state.Dir, "*.shelves", "*")) // the pattern is good
	return paths
}

func TestStoringCostsTheSameWhateverTheBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &backlog{t: t, state: State{Dir: t.TempDir()}}
		north := &spoolStation{name: "north", cutOff: true}
		b.store(north, 3*clientside.Window)
		b.store(north, 1)
		for range 30 {
			if read := b.store(north, 20); read > clientside.ShelfMessages+20 {
				t.Fatalf("behind %d messages, a client read %d", len(b.texts), read)
			}
		}
		if !slices.Equal(north.offered, b.texts) {
			t.Fatalf("%d messages were offered, to store %d", len(north.offered), len(b.texts))
		}

		// Another station gets them all, whether or not it is cut off too.
		for _, other := range []*spoolStation{{name: "south", cutOff: true}, {name: "east"}} {
			b.store(other, 1)
			if !slices.Equal(other.offered, b.texts) {
				t.Fatalf("%s was offered %d of %d messages, or not in order", other.name, len(other.offered), len(b.texts))
			}
		}
		if left := start(t, "ann", b.state).Backlog().Messages; left != 0 || len(b.shelves()) != 0 {
			t.Errorf("%d messages are left, and the shelves %v", left, b.shelves())
		}
	})
}

func TestAStationIsAskedAboutOutcomesThatDoNotFollow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &backlog{t: t, state: State{Dir: t.TempDir()}}
		north := &spoolStation{name: "north", cutOff: true, hopeful: true}
		b.store(north, clientside.KeptMessages+1)
		b.store(north, 1)
		if !slices.Equal(north.offered, b.texts) {
			t.Fatalf("%d messages were offered, to store %d", len(north.offered), len(b.texts))
		}
	})
}

func TestADamagedShelfIsReportedAndKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &backlog{t: t, state: State{Dir: t.TempDir()}}
		north := &spoolStation{name: "north", cutOff: true}
		b.store(north, clientside.ShelfMessages)
		b.store(north, 1)
		path := b.shelves()[0]
		data, err := os.ReadFile(path)
		if err := errors.Join(err, os.Truncate(path, int64(len(data)-1))); err != nil {
			t.Fatal(err)
		}
		o := start(t, "ann", b.state)
		(&spoolStation{name: "south"}).serve(o)
		<-o.life.Done()
		if _, err := o.Add(t.Context(), orders, text("more")); !errors.Is(err, fault.Damaged) || len(b.shelves()) != 1 {
			t.Errorf("got %v, and the shelves are %v", err, b.shelves())
		}
	})
}
