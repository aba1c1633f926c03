package hubside

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

func (w *world) schedule(s *site, name string) string {
	plan := w.plan(s, 0, "")
	plan.Schedule = &proto.AgentSchedule{Name: name, Cron: "@daily"}
	return w.start(s, plan)
}

func (w *world) unschedule(s *site, id string) {
	if err := s.Unschedule(s.disk, w.now, w.owner, id); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) replaceDisk(s *site) {
	s.disk = new(kv.Memory)
	s.late = nil
	w.restart(s)
}

// wantSchedules compares a dock's list with some names, of which a lost one has "!" after it.
func (w *world) wantSchedules(s *site, want ...string) {
	w.t.Helper()
	var got []string
	for _, status := range s.Schedules(s.disk, w.now, w.owner) {
		name := status.Schedule.Name
		if status.Lost && status.Next == 0 && status.Site == s.name && strings.Contains(status.Stopped, "add it again") {
			name += "!"
		}
		got = append(got, name)
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		w.t.Errorf("%s lists %q, want %q", s.name, got, want)
	}
}

func TestAScheduleIsListedAsLostUntilItIsAddedAgainOrRemoved(t *testing.T) {
	w := newWorld(t, 0)
	a := w.site("a")
	w.schedule(a, "again")
	unwanted := w.schedule(a, "unwanted")
	w.unschedule(a, w.schedule(a, "removed"))
	w.schedule(w.site("b"), "elsewhere")
	for range 2 { // the word of the loss outlasts the next disk too
		w.settle()
		w.replaceDisk(a)
		w.settle()
		w.wantSchedules(a, "again!", "unwanted!")
	}
	w.wantSchedules(w.site("b"), "elsewhere")

	bob := &proto.Identity{Name: "bob"}
	if err := a.Unschedule(a.disk, w.now, bob, unwanted); !errors.Is(err, fault.Denied) || len(a.Schedules(a.disk, w.now, bob)) > 0 {
		t.Errorf("another user sees a lost schedule, or removes it (%v)", err)
	}
	w.unschedule(a, unwanted)
	w.schedule(a, "again")
	w.wantSchedules(a, "again")
	w.settle()
	w.replaceDisk(a)
	w.settle()
	w.wantSchedules(a, "again!")
}

func TestAHubListsTheSchedulesOfASiteThatLeftWithNoHeirAndTheirOwnersAreToldOnce(t *testing.T) {
	w := newWorld(t, 0)
	a, b, hub := w.site("a"), w.site("b"), w.site("c")
	identity.Change(w.hubs, &proto.Identity{Name: hub.name, Role: proto.Role_ROLE_HUB})
	w.schedule(a, "daily")
	w.settle()
	w.remove(a, b)
	w.settle(a)
	w.wantSchedules(b, "daily")
	w.wantSchedules(hub)

	identity.Change(w.hubs, &proto.Identity{Name: b.name, Role: proto.Role_ROLE_STATION, Revoked: true})
	var changes Changes
	for range 2 {
		if err := Apply(w.hubs, w.now, &proto.AgentCommand{Site: b.name, Abandon: true}, &changes); err != nil {
			t.Fatal(err)
		}
	}
	if told := changes.LostSchedules; len(told) != 1 || told[0].Owner != "ann" || !strings.Contains(told[0].Stopped, "b was removed") {
		t.Errorf("the notices are %v", told)
	}
	w.settle(a, b)
	w.wantSchedules(hub, "daily!")
}

func TestRestoredHubsLearnTheSchedulesAfresh(t *testing.T) {
	w := newWorld(t, 0)
	a := w.site("a")
	old := w.schedule(a, "old")
	w.settle()
	backup := new(kv.Memory)
	for key, value := range w.hubs.Scan(nil, kv.Key{0xff}) {
		backup.Set(key, value)
	}
	w.unschedule(a, old)
	w.schedule(a, "new")
	w.settle()
	w.hubs = backup
	w.now += 1000
	Restore(w.hubs, w.now)
	w.settle()
	w.replaceDisk(a)
	w.settle()
	w.wantSchedules(a, "new!")
}
