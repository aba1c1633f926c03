package demo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/proto"
)

// keptRides is how many rides each new one is compared with: those of about a quarter of an hour.
const keptRides = 1000

// checks judges what the actors saw. A check that has failed stays failed.
type checks struct {
	mu    sync.Mutex
	rides []ride
	// forced has the fences of the lift's holds that an admin has ended. The next holder does not wait for those to stop.
	forced []uint64
	stores map[string]*store // by site

	alone, fences, records, route, copies tally
}

type tally struct {
	cases   int
	failure string
}

func (t *tally) fail(format string, args ...any) {
	t.failure = cmp.Or(t.failure, fmt.Sprintf(format, args...))
}

// ride is a time in all of which a robot had the library's word that it held the lift.
type ride struct {
	robot, site string
	fence       uint64
	from, to    time.Time
}

// addRide takes rides in any order.
func (c *checks) addRide(r ride) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, other := range c.rides {
		first, second := other, r
		if second.from.Before(first.from) {
			first, second = second, first
		}
		if second.from.Before(first.to) && !slices.Contains(c.forced, first.fence) {
			c.alone.fail("%s entered %v before %s had left", second.robot, first.to.Sub(second.from), first.robot)
		}
		if second.fence <= first.fence {
			c.fences.fail("%s got the fence %d after %s had %d", second.robot, second.fence, first.robot, first.fence)
		}
	}
	c.rides = append(c.rides[max(0, len(c.rides)+1-keptRides):], r)
	c.alone.cases++
	c.fences.cases = c.alone.cases - 1 // the first has nothing to exceed
}

// excuse takes the fence of a ride that an admin is about to end by force.
func (c *checks) excuse(fence uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forced = append(c.forced, fence)
}

func (c *checks) lastRide() ride {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.rides) == 0 {
		return ride{}
	}
	return c.rides[len(c.rides)-1]
}

// result is how a lot ended, in the words of an auction's record.
type result struct{ Status, Winner, Price string }

// sale is an auction that has closed.
type sale struct {
	name string
	// results are by lot, as the hubs announced them.
	results map[string]result
	// record is the export, and flaw what verifying it with the bidders' receipts gave.
	record []byte
	flaw   error
}

func (c *checks) addSale(s sale) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.records.cases++
	recorded := map[string]result{}
	for text := range bytes.Lines(s.record) {
		var line struct {
			Kind, Lot string
			result
		}
		err := json.Unmarshal(text, &line)
		s.flaw = cmp.Or(s.flaw, err)
		if line.Kind == "result" {
			recorded[line.Lot] = line.result
		}
	}
	if s.flaw != nil {
		c.records.fail("the record of %s does not verify: %v", s.name, s.flaw)
	} else if !maps.Equal(recorded, s.results) {
		c.records.fail("%s ended with %v, and its record has %v", s.name, s.results, recorded)
	}
}

// addTour compares an agent's plan with the route that its dock recorded, and with what its steps wrote.
func (c *checks) addTour(plan []string, status baton.AgentStatus, output []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.route.cases++
	var visited []string
	for _, visit := range status.Route {
		if visit.State == "done" { // an attempt that was lost is run again
			visited = append(visited, visit.Site)
		}
	}
	wrote := strings.Fields(string(output))
	if status.State != "done" || !slices.Equal(visited, plan) || !slices.Equal(wrote, plan) {
		c.route.fail("%s was to visit %v; it is %s, with the route %v and the state %v", status.ID, plan, status.State, visited, wrote)
	}
}

// verdicts says how each check stands. Once a run has finished, one that had nothing to judge has failed.
func (c *checks) verdicts(finished bool) (list []*proto.ConsoleDemo_Check) {
	c.mu.Lock()
	defer c.mu.Unlock()
	add := func(t tally, claim, noun string) {
		detail := fmt.Sprint(t.cases, " ", noun)
		if t.cases != 1 {
			detail += "s"
		}
		list = append(list, &proto.ConsoleDemo_Check{
			Claim: claim, Detail: cmp.Or(t.failure, detail), Failed: t.failure != "" || (finished && t.cases == 0),
		})
	}
	add(c.alone, "one robot at a time is in the lift", "ride")
	add(c.fences, "the lift's fences only rise", "handover")
	add(c.records, "each auction's result is that of its verified record", "auction")
	add(c.route, "each touring agent follows its route", "tour")
	add(c.copies, "every pick reaches the hubs' copy", "pick")
	return list
}
