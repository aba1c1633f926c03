package placed

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/logside"
)

// scenarios script what the seeds seldom come upon. They have no other traffic or faults, and the same checks.
var scenarios = map[string]func(p *process, east, west *log){
	"grants go on until the drain": func(p *process, east, west *log) {
		p.spawn(func() bool { return p.now < 20*time.Second }, (*process).grantBriefly)
		p.move(east)
		p.move(west)
		p.move(p.hubs)
	},
	"a prefix left its site after the backup": func(p *process, east, _ *log) {
		p.move(east)
		p.takeBackup()
		p.move(p.hubs)
		p.restoreHubs()
	},
	"a prefix went on to a site that is slow to link": func(p *process, east, west *log) {
		p.move(east)
		p.takeBackup()
		p.move(p.hubs)
		p.move(west)
		p.cut(west, 12*time.Second)
		p.restoreHubs()
	},
	"restored hubs grant what a site has": func(p *process, east, _ *log) {
		p.takeBackup()
		p.move(east)
		p.cut(east, 10*time.Second)
		p.restoreHubs()
		p.spawn(func() bool { return p.now < 20*time.Second }, (*process).grantBriefly)
	},
	"hubs are restored again before a site has linked": func(p *process, east, _ *log) {
		p.takeBackup()
		p.move(east)
		p.cut(east, 20*time.Second)
		p.restoreHubs()
		p.sleep(6 * time.Second)
		p.takeBackup()
		p.restoreHubs()
	},
}

// move moves the first area, and waits until every site has heard of it.
func (p *process) move(to *log) {
	must(p.order(&proto.PlaceOrder{Prefix: areas[0], Site: to.name}))
	for place.Find(place.Table(p.hubs.state), areas[0]).GetMove() != nil {
		p.sleep(100 * time.Millisecond)
	}
	p.sleep(2 * time.Second)
	if !writes(to, areas[0]) {
		p.fail("progress", "the move to %v was not done", to)
	}
}

// grantBriefly has each log that may grant the first area's lock keep giving it the next fence, for a hold that ends at once.
func (p *process) grantBriefly() {
	area := areas[0]
	for ; ; p.sleep(10 * time.Millisecond) {
		for _, l := range p.logs {
			if place.Granting(l.state, area) != nil {
				continue
			}
			fence := lockhub.Counter(l.state) + 1
			p.apply(l, func(rules logside.Log) any {
				lockhub.RaiseCounter(rules.Tx, fence)
				return nil
			})
			p.believe(&hold{log: l, names: []string{area + "door"}, fence: fence, shaky: p.excused(l, area), heard: p.hasHeard(l)})
		}
	}
}

func TestScenarios(t *testing.T) {
	for name, script := range scenarios {
		t.Run(name, func(t *testing.T) {
			w := newWorld(0, nil)
			w.plot = plot{staged: true}
			w.mishap = 0
			finished := false
			w.spawn(always, func(p *process) {
				p.makeGroups()
				p.sleep(2 * time.Second)
				script(p, w.sites[0], w.sites[1])
				finished = true
			})
			if w.play(); w.failure != nil {
				t.Fatalf("the scenario fails %v", w.failure)
			}
			if !finished {
				t.Fatal("the script did not finish")
			}
		})
	}
}
