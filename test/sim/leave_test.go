package sim

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/rules/lock"
)

func TestCleanStopsAmongFaults(t *testing.T) {
	left := 0
	for seed := *firstSeed; seed < *firstSeed+*seedCount/4; seed++ {
		result := Run(seed, Options{CleanStops: true})
		if result.Err != nil {
			t.Fatalf("with clean stops, seed %d fails %v", seed, result.Err)
		}
		left += result.Paths["station left"]
	}
	if t.Logf("%d stations left", left); left == 0 {
		t.Error("no station finished leaving")
	}
}

func TestAStationThatLeavesKeepsNobodyWaiting(t *testing.T) {
	s := newStage(t, 1)
	idle, held := s.granted(s.startClient(lock.MaxLentTTL, 0).lock(want("door"), nil)), s.granted(s.startClient(lock.MaxLentTTL, 0).lock(want("lift"), nil))
	idle.release()
	s.pass(10 * s.wan)
	// Neither moves, so nothing but the station's own word can end the loans.
	idle.client.freeze(20*time.Second, true)
	held.client.freeze(3*time.Second, true)
	old := s.stations[0]
	if old.leave(); !s.until(time.Second, old.rules.Left) {
		t.Fatal("the station has not left")
	}
	old.crash(false)
	s.expectWithin(s.waiter(1, want("door")), time.Second)

	next := s.waiter(1, want("lift"))
	if s.pass(10 * time.Second); held.err != nil || next.fence != 0 {
		t.Fatalf("the holder has the error %v, and the waiter the fence %d", held.err, next.fence)
	}
	held.release()
	s.expectWithin(next, 11*time.Second)
}
