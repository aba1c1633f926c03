package consensus

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run in virtual time, so their durations are the protocol's and not the machine's.

const (
	farTrip  = 600 * time.Millisecond
	slowTrip = 100 * time.Millisecond
	slowRate = 20_000_000 / 8
)

// failovers stops the leader so many times, and returns how long it took until all the others knew of a new one, sorted.
func (c *cluster) failovers(count int) (took []time.Duration) {
	for i := range count {
		time.Sleep(settled)
		old, _ := c.roles()
		start := time.Now()
		c.stop(old)
		leader, _ := c.roles()
		took = append(took, time.Since(start))
		c.start(old)
		c.propose(leader, fmt.Sprint("failover", i))
	}
	slices.Sort(took)
	c.t.Logf("a new leader took %v at the median, and at most %v", took[count/2], took[count-1])
	return took
}

func TestElectionsFollowTheDistance(t *testing.T) {
	for _, test := range []struct {
		hubs         int
		trip         time.Duration
		median, most time.Duration
	}{
		{3, time.Millisecond, 800 * time.Millisecond, 2 * time.Second},
		{3, 450 * time.Millisecond, 4 * time.Second, 10 * time.Second},
		{3, farTrip, 4 * time.Second, 10 * time.Second},
		{5, farTrip, 4 * time.Second, 10 * time.Second},
	} {
		t.Run(fmt.Sprint(test.hubs, " hubs ", test.trip, " apart"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, w := newWANCluster(t, test.hubs)
				w.set(test.trip, 0)
				took := c.failovers(21)
				if took[len(took)/2] > test.median || slices.Max(took) > test.most {
					t.Errorf("new leaders took %v; want %v at the median, and at most %v", took, test.median, test.most)
				}
				leader, _ := c.roles()
				term := leader.Status().Term
				time.Sleep(10 * time.Second)
				if now := leader.Status(); now.Term != term || now.Leader != leader.self.ID {
					t.Errorf("with every hub up, the leader of term %d lost its office", term)
				}
			})
		})
	}
}

// Hubs that start together stand at about the same time, which is when votes split.
func TestDistantHubsElectInOneTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := newWANCluster(t, 2)
		w.set(farTrip, 0)
		for range 20 {
			time.Sleep(settled)
			term := c.hubs[0].Status().Term
			for _, h := range c.hubs {
				c.stop(h)
			}
			start := time.Now()
			for _, h := range c.hubs {
				c.start(h)
			}
			leader, _ := c.roles()
			if terms, took := leader.Status().Term-term, time.Since(start); terms != 1 || took > 10*time.Second {
				t.Fatalf("the election took %d terms and %v", terms, took)
			}
		}
	})
}

func TestTimersShrinkWithTheDistance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := newWANCluster(t, 3)
		w.set(farTrip, 0)
		time.Sleep(2 * settled)
		if got := c.hubs[0].Farthest(); got != farTrip {
			t.Errorf("the round trip is measured as %v", got)
		}
		w.set(time.Millisecond, 0)
		// Every election by the earlier timers would take longer.
		if took := c.failovers(3)[1]; took >= electionTrips*farTrip {
			t.Errorf("a new leader took %v", took)
		}
	})
}

func TestOneDistantHubOfFiveDoesNotSlowElections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := newWANCluster(t, 5)
		w.banish("hub5", farTrip)
		// The distant hub hears of the result half a trip later.
		if took := c.failovers(9); took[len(took)/2] > time.Second+farTrip/2 {
			t.Errorf("new leaders took %v", took)
		}
	})
}

// A hub of the last release gives up on a leader after 0.5 s, however far away that is.
func TestHeartbeatsKeepTheirPaceAtADistance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := newWANCluster(t, 2)
		w.set(farTrip, 0)
		time.Sleep(2 * settled)
		leader, _ := c.roles()
		var writes atomic.Int64
		c.intercept(func(p *pipe, _ []byte) bool {
			if p.from == leader.self.Name && p.lane == controlLane {
				writes.Add(1)
			}
			return true
		})
		time.Sleep(100 * defaultTick)
		if got := writes.Load(); got < 99 {
			t.Errorf("the leader spoke %d times in 100 ticks", got)
		}
	})
}

func TestDistantHubJoinsAndTakesOverUnderTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, w := newWANCluster(t, 1)
		w.set(farTrip, 0)
		first, joiner := c.hubs[0], c.newHub()
		ctx, cancel := context.WithTimeout(c.ctx, 30*time.Second)
		defer cancel()
		c.ctx = ctx
		var stopped atomic.Bool
		var writer sync.WaitGroup
		writer.Go(func() {
			for i := 0; !stopped.Load(); i++ {
				_ = first.Submit(c.ctx, Urgent, nil, fmt.Append(nil, i)) // they only keep the log moving
				time.Sleep(20 * time.Millisecond)
			}
		})
		defer writer.Wait()
		defer stopped.Store(true)
		c.start(joiner)
		c.must(first.AddLearner(c.ctx, joiner.self))
		c.awaitVoters(2)
		term := first.Status().Term
		c.must(first.HandOver(c.ctx))
		if now := joiner.Status(); now.Leader != joiner.self.ID || now.Term != term+1 {
			t.Errorf("after term %d, hub %d leads term %d", term, now.Leader, now.Term)
		}
	})
}

func TestCatchingUpSendsEachEntryOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const missed = 12 << 20
		c, w := newWANCluster(t, 3)
		leader, followers := c.roles()
		behind := followers[0]
		c.stop(behind)
		c.fill(leader, "missed", missed/(64<<10), 64<<10)
		goal := leader.Status().Applied
		w.set(slowTrip, slowRate)
		before, start := w.carried(leader, behind), time.Now()
		c.start(behind)
		c.await("the follower has caught up", func() bool { return behind.Status().Applied >= goal })
		took := time.Since(start)
		time.Sleep(settled) // for any copies that are still queued
		sent := w.carried(leader, behind) - before
		t.Logf("%.2f MiB were sent, and the follower caught up in %v", float64(sent)/(1<<20), took)
		if sent < missed || sent > missed+1<<20 {
			t.Errorf("a follower that missed %d bytes was sent %d", missed, sent)
		}
	})
}

// flood keeps bulk commands of one size waiting at some hubs until stop is called, and counts the bytes that are applied.
func (c *cluster) flood(size int, hubs ...*hub) (applied *atomic.Int64, stop func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	applied = new(atomic.Int64)
	var writers sync.WaitGroup
	for i := range (2 << 20) / size {
		writers.Go(func() {
			// The ledger stores a repeat only once, which keeps the test quick.
			command := append([]byte("bulk="), make([]byte, size)...)
			for ctx.Err() == nil {
				if _, err := hubs[i%len(hubs)].Propose(ctx, Bulk, command); err == nil {
					applied.Add(int64(size))
				}
			}
		})
	}
	return applied, func() {
		cancel()
		writers.Wait()
	}
}

// longestWait proposes urgent commands one after another for a while.
func (c *cluster) longestWait(h *hub, period time.Duration) (longest time.Duration) {
	for end := time.Now().Add(period); time.Now().Before(end); {
		start := time.Now()
		c.propose(h, "urgent")
		longest = max(longest, time.Since(start))
	}
	return longest
}

func TestBulkOnASlowLinkLeavesRoomForUrgentCommands(t *testing.T) {
	// A command cannot be split, so a large one adds the time that it takes on the link.
	for size, most := range map[int]time.Duration{8 << 10: 500 * time.Millisecond, 64 << 10: 500 * time.Millisecond, 256 << 10: 605 * time.Millisecond} {
		t.Run(fmt.Sprint(size>>10, " KiB"), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const period = 5 * time.Second
				c, w := newWANCluster(t, 3)
				leader, followers := c.roles()
				w.set(slowTrip, slowRate)
				applied, stop := c.flood(size, followers...)
				defer stop()
				check := func(when string, at *hub) {
					before, start := applied.Load(), time.Now()
					longest := c.longestWait(at, period)
					share := float64(applied.Load()-before) / time.Since(start).Seconds() / slowRate
					t.Logf("%s, an urgent command took at most %v, and bulk had %.0f%% of the link", when, longest, 100*share)
					if longest >= most || share < 0.7 {
						t.Errorf("want under %v, and at least 70%%", most)
					}
				}
				check("at first", followers[0])
				c.stop(leader)
				_, followers = c.roles()
				check("after an election", followers[0])
			})
		})
	}
}

func TestHugeCommandsRestOnlyForUrgentOnes(t *testing.T) {
	const (
		size     = 1 << 20
		commands = 25 // what the link can carry in a period
	)
	for name, link := range map[string]struct {
		each                  time.Duration // the time of one command on it
		mostHeldUp, leastBulk float64
	}{
		"a fast link":                        {10 * time.Millisecond, 0.25, 0.15},
		"a slower one":                       {40 * time.Millisecond, 0.5, 0.25},
		"a slow one, on which rests are cut": {80 * time.Millisecond, 0.5, 0.35},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				period := commands * link.each
				c, w := newWANCluster(t, 3)
				leader, _ := c.roles()
				w.set(link.each/40, int(size*time.Second/link.each))
				applied, stop := c.flood(size, leader)
				defer stop()
				time.Sleep(period)
				if share := float64(applied.Swap(0)) / (commands * size); share < 0.85 {
					t.Errorf("by itself, bulk had %.0f%% of the link", 100*share)
				}

				var (
					callers       sync.WaitGroup
					asked, heldUp atomic.Int64
				)
				for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(link.each / 8) {
					callers.Go(func() {
						start := time.Now()
						_, err := leader.Propose(c.ctx, Urgent, []byte("urgent"))
						if err != nil {
							t.Error(err)
						}
						asked.Add(1)
						if time.Since(start) > link.each/10 {
							heldUp.Add(1)
						}
					})
				}
				callers.Wait()
				if float64(heldUp.Load()) > link.mostHeldUp*float64(asked.Load()) {
					t.Errorf("%d of %d urgent commands were held up", heldUp.Load(), asked.Load())
				}
				if share := float64(applied.Load()) / (commands * size); share < link.leastBulk {
					t.Errorf("beside them, bulk had %.0f%% of the link", 100*share)
				}
			})
		})
	}
}

func TestBulkWindowFollowsTheDistance(t *testing.T) {
	synctest.Test(t, testBulkWindowFollowsTheDistance)
}

func testBulkWindowFollowsTheDistance(t *testing.T) {
	w := bulkWindow{bytes: minBulkWindow}
	for _, link := range []struct {
		trip        time.Duration
		rate        int
		least, most int
	}{
		{time.Millisecond, 100 << 20, maxBulkWindow, maxBulkWindow},
		{slowTrip, slowRate, slowRate / 10, slowRate / 4},
		{farTrip, 100 << 20, maxBulkWindow, maxBulkWindow},
		{slowTrip, slowRate / 10, minBulkWindow, 2 * minBulkWindow},
		{time.Millisecond, 100 << 20, maxBulkWindow, maxBulkWindow},
	} {
		for end := time.Now().Add(2 * baseLife); time.Now().Before(end); {
			used := w.limit()
			took := max(link.trip, time.Duration(used)*time.Second/time.Duration(link.rate))
			time.Sleep(took)
			w.observe(used, took)
		}
		if w.bytes < link.least || w.bytes > link.most {
			t.Errorf("at %v and %d bytes a second the window is %d; want from %d to %d", link.trip, link.rate, w.bytes, link.least, link.most)
		}
	}
}
