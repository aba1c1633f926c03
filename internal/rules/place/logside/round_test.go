package logside

import (
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
)

func (l *testLog) command(t *testing.T, c *proto.LockCommand) any {
	result, err := l.at(start).Locks.Apply(c)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// keep takes a kept hold, through a run and a client of its own.
func (l *testLog) keep(t *testing.T, name string) {
	run := l.command(t, &proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: "east"}}).(uint64)
	request := &proto.LockRequest{Id: 1, Names: []string{name}, Owner: "cart", Pass: &proto.LockPass{Number: run, Issued: start}}
	attach := &proto.LockAttach{Number: 1, Ttl: int64(time.Minute), Waits: []*proto.LockRequest{request}}
	l.command(t, &proto.LockCommand{Run: run, Body: &proto.LockCommand_Attach_{
		Attach: &proto.LockCommand_Attach{Client: name, Identity: "ann", Attach: attach},
	}})
	if lockhub.Holder(l, name, start) == nil {
		t.Fatalf("%s is not held", name)
	}
}

func (l *testLog) unlock(t *testing.T, name string) {
	unlock := &proto.LockUnlock{Identity: "ann", Owner: "cart", Names: []string{name}, Basis: lockhub.Counter(l)}
	l.command(t, &proto.LockCommand{Body: &proto.LockCommand_Unlock{Unlock: unlock}})
}

func TestARoundLeavesOutAHoldThatCameAndWent(t *testing.T) {
	site, hubs := newPair(t)
	site.keep(t, prefix+"copied") // its fence is the very counter that the copy gets
	if err := hubs.take(round(site, hubs, 1, 1<<20)[0]); err != nil {
		t.Fatal(err)
	}
	site.keep(t, prefix+"brief")
	site.keep(t, prefix+"lasting")
	site.unlock(t, prefix+"brief")
	site.unlock(t, prefix+"copied")

	next := round(site, hubs, 2, 1<<20)[0]
	var names []string
	for _, item := range next.Items {
		names = append(names, item.Name)
	}
	if want := []string{prefix + "lasting", prefix + "copied"}; !slices.Equal(names, want) {
		t.Errorf("the round has %v, want %v", names, want)
	}
	if err := hubs.take(next); err != nil {
		t.Fatal(err)
	}
	checkSameLocks(t, site, hubs)
}

func TestACopyThatLacksOnlyAHoldIsBehind(t *testing.T) {
	site, hubs := newPair(t)
	catchUp := func(id uint64) {
		confirmation := Plan(site, site.stake(), hubs.stake().Copy, id).Confirmation()
		if err := hubs.take(round(site, hubs, id, 1<<20)[0]); err != nil {
			t.Fatal(err)
		}
		site.at(start).confirm(confirmation)
	}
	wantBehind := func(want uint64) {
		t.Helper()
		if got := Behind(site, site.stake()); got != want {
			t.Errorf("the copy is %d behind, want %d", got, want)
		}
	}
	catchUp(1)
	wantBehind(0)
	site.keep(t, prefix+"bay")
	site.keep(t, prefix+"lift")
	wantBehind(2)
	catchUp(2)
	wantBehind(0)
	site.send(prefix+"ops", "", start)
	wantBehind(1)
}

func TestARoundWhoseConfirmationIsLostIsConfirmedByTheNext(t *testing.T) {
	site, hubs := newPair(t)
	var id uint64
	ship := func() *proto.Confirmation {
		id++
		confirmation := Plan(site, site.stake(), hubs.stake().Copy, id).Confirmation()
		if err := hubs.take(round(site, hubs, id, 1<<20)[0]); err != nil {
			t.Fatal(err)
		}
		return confirmation
	}
	for _, listIsDropped := range []bool{false, true} {
		site.send(prefix+"ops", "", start)
		if s := site.stake(); listIsDropped {
			Unlist(site, s)
			place.SaveStake(site, s)
		}
		ship()
		site.at(start).confirm(ship())
		if behind := Behind(site, site.stake()); behind != 0 {
			t.Errorf("the hubs have everything, and are said to be %d behind (the list is dropped: %t)", behind, listIsDropped)
		}
	}
}

func TestHoldsThatEndDuringACutDoNotFillTheSite(t *testing.T) {
	site, hubs := newPair(t)
	site.keep(t, prefix+"copied")
	if err := hubs.take(round(site, hubs, 1, 1<<20)[0]); err != nil {
		t.Fatal(err)
	}
	site.keep(t, prefix+"lasting")
	for range place.MaxDeletions {
		place.NoteDeleted(site, site.stake(), prefix+"pool", kv.Table("lock/limit").Text(prefix+"pool"))
	}
	if DueAtSite(site) {
		t.Fatal("the list is dropped too soon")
	}
	site.unlock(t, prefix+"copied")
	if !DueAtSite(site) {
		t.Fatal("the list is kept for ever")
	}
	if _, err := site.at(start).ApplyAtSite(&proto.PlaceCommand{Body: &proto.PlaceCommand_Tend{Tend: true}}); err != nil {
		t.Fatal(err)
	}
	if listed := slices.Collect(place.Changes(site, prefix, 0)); len(listed) != 0 || DueAtSite(site) {
		t.Errorf("%d changes are still listed", len(listed))
	}

	if err := hubs.take(round(site, hubs, 2, 1<<20)[0]); err != nil {
		t.Fatal(err)
	}
	checkSameLocks(t, site, hubs)
}

func checkSameLocks(t *testing.T, site, hubs *testLog) {
	t.Helper()
	same := func(a, b *proto.Item) bool { return proto.Equal(a, b) }
	if !slices.EqualFunc(slices.Collect(lockhub.Items(hubs, prefix)), slices.Collect(lockhub.Items(site, prefix)), same) {
		t.Error("the copy is not its source")
	}
}
