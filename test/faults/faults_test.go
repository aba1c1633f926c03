//go:build linux

package main

import (
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/test/faults/check"
	"github.com/baton/baton/test/faults/overlay"
)

func TestSeedFixesTheSchedule(t *testing.T) {
	if !reflect.DeepEqual(schedule(7, time.Hour), schedule(7, time.Hour)) {
		t.Error("one seed gave two schedules")
	}
	if reflect.DeepEqual(schedule(7, time.Minute), schedule(8, time.Minute)) {
		t.Error("two seeds gave one schedule")
	}
}

func TestSchedulesHaveEveryKindAndKeepToTheAssumptions(t *testing.T) {
	const duration = 2 * time.Minute
	seats := append(full.all(), leader, follower)
	for seed := range uint64(300) {
		dealt := map[string]bool{}
		for _, f := range schedule(seed, duration) {
			dealt[f.Kind] = true
			sleeper := slices.ContainsFunc(f.Targets, func(seat string) bool { return slices.Contains(sleepers, seat) })
			switch {
			case f.At+f.For > duration:
				t.Errorf("seed %d: %v outlasts the run", seed, f)
			case slices.ContainsFunc(slices.Concat(f.Targets, f.Peers), func(seat string) bool { return !slices.Contains(seats, seat) }):
				t.Errorf("seed %d: %v names an unknown seat", seed, f)
			case f.Kind == "drift" && f.Amount.Abs() > time.Second*2/100:
				t.Errorf("seed %d: %v is past the documented bound", seed, f)
			case f.Kind == "sleep" && !sleeper, f.Kind == "step" && sleeper && (f.Amount < 0 || f.For != 0):
				t.Errorf("seed %d: %v could hide a sleep behind a step back", seed, f)
			}
		}
		if len(dealt) != len(kinds)+len(placedKinds) {
			t.Errorf("seed %d deals only %v", seed, dealt)
		}
	}
}

func TestSchedulesForThreeStationsHaveEveryKindOfTheirs(t *testing.T) {
	const duration = 3 * time.Minute
	seats := append(three.all(), leader, follower, siteLeader, siteFollower)
	for seed := range uint64(100) {
		dealt := map[string]bool{}
		for _, f := range threeSchedule(seed, duration) {
			dealt[f.Kind] = true
			unknown := slices.ContainsFunc(slices.Concat(f.Targets, f.Peers), func(seat string) bool { return !slices.Contains(seats, seat) })
			if unknown || f.At+f.For > duration {
				t.Errorf("seed %d: %v names an unknown seat, or outlasts the run", seed, f)
			}
		}
		for kind := range siteKinds {
			if !dealt[kind] {
				t.Errorf("seed %d deals no %s", seed, kind)
			}
		}
	}
}

func TestEveryCheckHasAPlantThatFitsTheSource(t *testing.T) {
	names := []string{"progress", "exits", "alone", "owner"}
	for _, k := range check.All {
		names = append(names, k.Name)
	}
	for _, name := range names {
		if !slices.ContainsFunc(plants, func(p plant) bool { return p.check == name }) {
			t.Errorf("the check %s has no plant", name)
		}
	}
	if _, err := overlay.Write(t.TempDir(), plantEdits()...); err != nil {
		t.Error(err)
	}
}

func TestPatienceRunsDownOnlyWhileTheWaitIsNotExcused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{setting: setting{stuckAfter: time.Minute}}
		began := time.Now()
		excused := func() bool { return time.Since(began) <= time.Hour }
		amiss := c.await(t.Context(), excused, func() []string { return []string{"a set"} })
		if waited := time.Since(began); len(amiss) != 1 || waited != time.Hour+time.Minute {
			t.Errorf("found %q after %v", amiss, waited)
		}
	})
}

func TestStoreRefusesAnOlderFence(t *testing.T) {
	s := newStore()
	for _, step := range [][2]string{
		{"fence=5", "0 true"}, {"fence=5&write=1", "1 true"}, {"fence=9", "1 true"}, {"fence=5&write=2", "1 false"}, {"fence=9&write=2", "2 true"},
		{"lock=other&fence=1", "0 true"},
	} {
		w := httptest.NewRecorder()
		if s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/?"+step[0], nil)); w.Body.String() != step[1]+"\n" {
			t.Errorf("%s gave %q, want %q", step[0], w.Body, step[1])
		}
	}
}
