package stationside

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// withSchedule returns a site at noon on the 1st of June 2030, with a schedule for 02:00 each day.
func withSchedule(t *testing.T, when *proto.AgentSchedule) *site {
	s := newSite(t)
	s.now = time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC).UnixNano()
	when.Name = "nightly"
	when.Cron = "0 2 * * *"
	s.start(func(plan *proto.AgentPlan) { plan.Schedule = when })
	return s
}

// at restarts the site at a time, and returns how many agents it then gives out. It finishes them if asked.
func (s *site) at(moment string, finish bool) int {
	now, err := time.Parse("2006-01-02 15:04", moment)
	if err != nil {
		s.t.Fatal(err)
	}
	s.now = now.UnixNano()
	s.restart()
	s.Offer(1, "", &proto.WorkerOffer{Slots: 9})
	attempts := s.assigned()
	for _, attempt := range attempts {
		if finish {
			s.Finished(s.tx, s.now, 1, done(attempt, nil))
		}
	}
	return len(attempts)
}

// wantRuns goes through some times, each followed by the number of runs that it must give.
func (s *site) wantRuns(rows ...any) {
	s.t.Helper()
	for row := range slices.Chunk(rows, 2) {
		if got := s.at(row[0].(string), true); got != row[1] {
			s.t.Fatalf("at %s there were %d runs; want %d", row[0], got, row[1])
		}
	}
}

func (s *site) schedule() *proto.AgentScheduleStatus { return s.Schedules(s.tx, s.now, owner)[0] }

func TestAScheduleFiresOnceForEachTime(t *testing.T) {
	t.Run("through restarts", func(t *testing.T) {
		s := withSchedule(t, new(proto.AgentSchedule))
		s.wantRuns("2030-06-02 01:59", 0, "2030-06-02 02:00", 1, "2030-06-02 02:00", 0, "2030-06-03 02:00", 1)
		for Sweep(s.tx, s.now+2*int64(agent.Retention)) {
		}
		got := s.schedule()
		if len(got.Runs) != 2 || got.Runs[0].State != proto.AgentState_AGENT_STATE_DONE || got.Next != s.now+int64(24*time.Hour) {
			t.Errorf("once its runs have expired, it is %v", got)
		}
	})
	t.Run("missed times give one run", func(t *testing.T) {
		withSchedule(t, new(proto.AgentSchedule)).wantRuns("2030-06-09 09:00", 1, "2030-06-09 09:01", 0, "2030-06-10 02:00", 1)
		withSchedule(t, &proto.AgentSchedule{SkipMissed: true}).wantRuns("2030-06-09 09:00", 0, "2030-06-10 02:00", 1)
	})
	t.Run("a clock that is set back", func(t *testing.T) {
		withSchedule(t, new(proto.AgentSchedule)).wantRuns("2030-06-02 02:00", 1, "2030-06-02 01:30", 0, "2030-06-02 02:00", 0,
			"2030-06-01 14:00", 0, "2030-06-02 02:00", 0, "2030-06-03 02:00", 1)
	})
	t.Run("a clock that visits the future", func(t *testing.T) {
		withSchedule(t, new(proto.AgentSchedule)).wantRuns("2037-01-01 00:00", 1, "2030-06-01 12:05", 0, "2030-06-02 02:00", 0, "2030-06-03 02:00", 1)
	})
	t.Run("a machine that starts in the past", func(t *testing.T) {
		withSchedule(t, new(proto.AgentSchedule)).wantRuns("2000-01-01 00:00", 0, "2030-06-01 12:05", 0, "2030-06-02 02:00", 1)
	})
	t.Run("and whose clock was a little fast before", func(t *testing.T) {
		withSchedule(t, new(proto.AgentSchedule)).wantRuns("2030-06-02 02:00", 1, "2000-01-01 00:00", 0, "2030-06-02 01:55", 0, "2030-06-03 09:00", 1)
	})
}

func TestAnIntervalKeepsItsTimes(t *testing.T) {
	for name, rows := range map[string][]any{
		"a run that starts late":         {"2030-06-01 13:07", 1, "2030-06-01 13:59", 0, "2030-06-01 14:00", 1},
		"times that were missed":         {"2030-06-09 09:20", 1, "2030-06-09 09:59", 0, "2030-06-09 10:00", 1},
		"a start at one of its times":    {"2030-06-09 09:00", 1, "2030-06-09 09:00", 0, "2030-06-09 10:00", 1},
		"a clock that is set far back":   {"2030-06-01 05:20", 0, "2030-06-01 05:59", 0, "2030-06-01 06:00", 1},
		"a clock that visits the future": {"2037-01-01 00:10", 1, "2030-06-01 13:20", 0, "2030-06-01 14:00", 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.now = time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC).UnixNano()
			s.start(func(plan *proto.AgentPlan) { plan.Schedule = &proto.AgentSchedule{Name: "hourly", Cron: "@every 1h"} })
			s.wantRuns(rows...)
		})
	}
}

// A time that wrapped around to the past would be due again each time that it had fired.
func TestAScheduleHasNoTimePastTheLastThatCanBeStored(t *testing.T) {
	for _, line := range []string{"@yearly", "@every 876000h"} {
		s := newSite(t)
		s.now = time.Date(2262, 1, 2, 0, 0, 0, 0, time.UTC).UnixNano()
		s.start(func(plan *proto.AgentPlan) { plan.Schedule = &proto.AgentSchedule{Name: "late", Cron: line} })
		if next := s.schedule().Next; next != 0 {
			t.Errorf("%q is next due at %v", line, time.Unix(0, next).UTC())
		}
	}
}

func TestARunIsSkippedWhileTheLastIsGoing(t *testing.T) {
	for overlap, want := range map[bool]int{false: 1, true: 3} {
		s := withSchedule(t, &proto.AgentSchedule{Overlap: overlap})
		s.at("2030-06-02 02:00", false)
		s.at("2030-06-03 02:00", false)
		if got := s.at("2030-06-04 02:00", true); got != want {
			t.Errorf("with overlap %v, %d runs are unfinished", overlap, got)
		}
		if runs := s.schedule().Runs; !overlap && (len(runs) != 2 || runs[1].Skipped != 2 || !strings.Contains(runs[1].Why, runs[0].Id)) {
			t.Errorf("the runs are %v", runs)
		}
		s.wantRuns("2030-06-05 02:00", 1)
	}
}

func TestAScheduleStopsWhileItsOwnerLacksTheRight(t *testing.T) {
	s := withSchedule(t, new(proto.AgentSchedule))
	hear := func(id *proto.Identity) {
		s.Receive(s.tx, s.now, &proto.AgentMail{Identities: []*proto.Endorsement{endorse(id)}})
	}
	hear(&proto.Identity{Name: owner.Name, Revision: 2})
	s.wantRuns("2030-06-02 02:00", 0)
	if got := s.schedule(); !strings.Contains(got.Stopped, "lacks the right agent:wasm") || got.Next != 0 {
		t.Errorf("it is %v", got)
	}
	hear(&proto.Identity{Name: owner.Name, Rights: runner.Rights, Revision: 3})
	s.wantRuns("2030-06-03 02:00", 1)
	hear(&proto.Identity{Name: owner.Name, Rights: runner.Rights, Revoked: true, Revision: 4})
	s.wantRuns("2030-06-04 02:00", 0)
}

func TestARunWaitsForTonightsRunOfTheScheduleBeforeIt(t *testing.T) {
	s := withSchedule(t, new(proto.AgentSchedule))
	s.start(func(plan *proto.AgentPlan) {
		plan.Schedule = &proto.AgentSchedule{Name: "merge", Cron: "0 1 * * *"} // its missed time is the earlier one
		plan.After = []string{"nightly"}
	})
	s.at("2030-06-02 09:00", false)
	list := s.Schedules(s.tx, s.now, owner)
	if after := s.show(list[1].Runs[0].Id).After; !slices.Equal(after, []string{list[0].Runs[0].Id}) {
		t.Errorf("the merge waits for %v, and the schedules are %v", after, list)
	}
}
