package station

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

const opsIncarnation = 7

// read starts a read of ops at the entry next. The hub says that the group's last entry is last.
func (e *farEnd) read(hub *farEnd, next, last uint64) {
	e.t.Helper()
	e.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Read_{Read: &proto.GroupFrame_Read{Id: 1, Cursor: &proto.GroupCursor{Group: "ops"}}}}).Frame())
	start := &proto.GroupStart{Incarnation: opsIncarnation, First: 1, Next: next, Last: last}
	hub.Reply(hub.want(1)[0], (&proto.GroupFrame_Page{Start: start}).Frame(), nil)
	if page := e.one().GetPage(); page.GetStart() == nil {
		e.t.Fatalf("the read began with %v", page)
	}
}

func entryAt(seq uint64) *proto.GroupBlock { return &proto.GroupBlock{First: seq, Last: seq} }

// grow is a hub's word of new blocks in ops.
func (e *farEnd) grow(blocks ...*proto.GroupBlock) {
	e.Send((&proto.GroupFrame_Page{Id: opsIncarnation, Blocks: blocks}).Frame())
	synctest.Wait()
}

// wantEntries fails unless just those entries have come.
func (e *farEnd) wantEntries(want ...uint64) {
	e.t.Helper()
	var got []uint64
	for _, f := range e.all() {
		for _, b := range f.GetGroup().GetPage().GetBlocks() {
			got = append(got, b.First)
		}
	}
	if !slices.Equal(got, want) {
		e.t.Fatalf("the entries %v came, want %v", got, want)
	}
}

func TestReadersShareOneWatchThatFollowsTheStationToANewHub(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		old := g.hub(0)
		ann, _ := g.client("ann")
		bob, _ := g.client("bob")
		ann.read(old, 1, 0)
		old.want(1) // the watch
		bob.read(old, 1, 0)
		old.want(0)
		old.grow(entryAt(1))
		old.hangUp()

		hub := g.hub(0)
		if watch := hub.one().GetWatch(); watch.GetIncarnation() != opsIncarnation || watch.GetNext() != 2 {
			t.Fatalf("the new hub was asked for %v", watch)
		}
		hub.grow(entryAt(1), entryAt(2)) // a repeat does no harm
		ann.wantEntries(1, 2)
		bob.wantEntries(1, 2)

		ann.hangUp()
		hub.want(0)
		bob.hangUp()
		if f := hub.one(); f.GetUnwatch() != opsIncarnation {
			t.Errorf("when the last reader left, the hub was told %v", f)
		}
	})
}

func TestAReaderFetchesOnlyWhatTheStationLacks(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		hub := g.hub(0)
		ann, _ := g.client("ann")
		ann.read(hub, 1, 2)
		fetch := hub.want(2)[1] // after the watch
		if cursor := fetch.GetGroup().GetFetch(); cursor.GetNext() != 1 || cursor.GetReader() != "ann" {
			t.Fatalf("the hub was asked for %v", fetch)
		}
		hub.grow(entryAt(3))
		ann.want(0)
		hub.Reply(fetch, (&proto.GroupFrame_Page{Blocks: []*proto.GroupBlock{entryAt(1), entryAt(2)}}).Frame(), nil)
		ann.wantEntries(1, 2, 3)
		hub.want(0)
	})
}

func TestAReaderWaitsForCredit(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		hub := g.hub(0)
		ann, _ := g.client("ann")
		ann.read(hub, 1, 0)
		const window = group.ReadWindow
		for seq := range uint64(window + 1) {
			hub.grow(entryAt(seq + 1))
		}
		ann.want(window - 1) // the start of the read was a page too
		ann.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Credit_{Credit: &proto.GroupFrame_Credit{Id: 1, Pages: 1}}}).Frame())
		ann.wantEntries(window, window+1)
	})
}

func TestAReaderGetsNothingPastItsOwnDeparture(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		hub := g.hub(0)
		ann, _ := g.client("ann")
		bob, _ := g.client("bob")
		ann.read(hub, 1, 0)
		hub.want(1) // the watch
		bob.read(hub, 1, 0)
		hub.grow(&proto.GroupBlock{First: 1, Last: 1, Kind: proto.GroupBlock_LEFT, Sender: "ann"}, entryAt(2))
		ann.wantEntries(1)
		bob.wantEntries(1, 2)

		hub.Reply(hub.want(1)[0], nil, fault.Denied.Errorf("ann is not a member"))
		if page := ann.one().GetPage(); !errors.Is(fault.Decode(page.Error), fault.Denied) {
			t.Errorf("her read ended with %v", page)
		}
	})
}

func TestAReadEndsWhenItsRightIsTakenAway(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		hub := g.hub(0)
		ann, caller := g.client("ann")
		ann.read(hub, 1, 0)
		caller.become(&proto.Identity{Name: "ann", Role: proto.Role_ROLE_USER, Rights: []string{"group:other"}})
		hub.grow(entryAt(1))
		if page := ann.one().GetPage(); len(page.Blocks) > 0 || !errors.Is(fault.Decode(page.Error), fault.Denied) {
			t.Errorf("she was sent %v", page)
		}
	})
}

func TestAReaderWithAFilterIsToldOfWhatItSleptThrough(t *testing.T) {
	withGroups(t, 0, func(t *testing.T, g *groupRig) {
		hub := g.hub(0)
		ann, _ := g.client("ann")
		read := &proto.GroupFrame_Read{Id: 1, Cursor: &proto.GroupCursor{Group: "ops", Filters: []string{"mine"}}}
		ann.Send((&proto.GroupFrame{Body: &proto.GroupFrame_Read_{Read: read}}).Frame())
		hub.Reply(hub.want(1)[0], (&proto.GroupFrame_Page{Start: &proto.GroupStart{Incarnation: opsIncarnation, First: 1, Next: 1}}).Frame(), nil)
		ann.want(1)
		for i, topic := range []string{"other", "other", "mine", "mine"} {
			b := entryAt(uint64(i + 1))
			b.Labels = []*proto.GroupLabel{{Topic: topic}}
			hub.grow(b)
		}
		pages := ann.want(2)
		first := pages[0].GetGroup().GetPage().Blocks
		if len(first) != 2 || !first[0].Unwanted || first[0].First != 1 || first[0].Last != 2 || first[1].First != 3 {
			t.Errorf("she was sent %v", pages)
		}
	})
}
