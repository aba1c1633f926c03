package placed

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/lock"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/hubside"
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
	"an unlock is dated before its hold arrives": func(p *process, east, west *log) {
		held := p.keep(areas[0] + "lane")
		for _, heir := range []*log{east, west, p.hubs} {
			early := lockhub.Counter(heir.state)
			p.move(heir)
			p.unlock(heir, held, early)
		}
		if !p.unlock(p.hubs, held, lockhub.Counter(p.hubs.state)) {
			p.fail("progress", "an unlock with a new basis is refused")
		}
	},
	"an heir is asked about its copy before it hears of a second try": func(p *process, east, _ *log) {
		order := &proto.PlaceOrder{Prefix: areas[0], Site: east.name}
		must(p.order(order))
		for place.StakeIn(east.state, areas[0]).GetCopy().GetSource() == 0 {
			p.sleep(time.Millisecond)
		}
		p.cut(east, 3*time.Second)
		must(p.order(&proto.PlaceOrder{Prefix: areas[0]}))
		must(p.order(order))

		state := p.hubs.state.Clone()
		s := place.StakeIn(state, areas[0])
		key := route{s.Prefix, logside.Source(state, s)}
		sh := shipper{p, p.hubs, east, nil}
		theirs := &progress{new(proto.Copy), map[uint64]uint64{}}
		round := logside.Plan(state, s, theirs.copied, 1)
		sh.notePlan(key, round.Confirmation().Version, state)
		answered := sh.askReaches(key, round.Reaches, theirs)
		p.propose(east, &proto.PlaceCommand{Body: &proto.PlaceCommand_Follow{Follow: place.Table(state)}})
		if answered {
			sh.send(round, theirs)
		}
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
	"restored hubs are asked for what a site has": func(p *process, east, _ *log) {
		p.takeBackup()
		p.move(east)
		p.cut(east, 20*time.Second)
		p.restoreHubs()
		p.spawn(func() bool { return p.now < 40*time.Second }, (*process).grantBriefly)
	},
	"a site has not heard that its prefix went to the lost hubs": func(p *process, east, _ *log) {
		p.spawn(func() bool { return p.now < 50*time.Second }, (*process).grantBriefly)
		p.move(east)
		p.takeBackup()
		p.moveUnheard(areas[0], east)
		p.restoreHubs()
	},
	"part of a prefix went on to another site": func(p *process, east, west *log) {
		p.takeBackup()
		p.movePrefix("a/", east)
		p.moveUnheard("a/", east)
		p.move(west)
		p.cut(west, 25*time.Second) // so the wider claim comes first
		p.restoreHubs()
		for len(place.Awaited(p.hubs.state)) == 2 {
			p.sleep(time.Millisecond)
		}
		p.cut(east, 25*time.Second) // before it has sent a round
	},
	"a site was enrolled after the backup": func(p *process, _, west *log) {
		p.gone = true
		p.takeBackup()
		p.backup.state.Delete(kv.Table("identity/n").Text(west.name))
		p.move(west)
		p.cut(west, 30*time.Second)
		p.restoreHubs()
		p.spawn(func() bool { return p.now < 50*time.Second }, (*process).grantBriefly)
		p.sleep(35 * time.Second)
		p.goOnWithout(west)
	},
	"a site stops just before the hubs go on without it": func(p *process, east, _ *log) {
		p.gone = true
		p.takeBackup()
		p.move(east)
		p.cut(east, 50*time.Second)
		p.restoreHubs()
		p.spawn(func() bool { return p.now < 50*time.Second }, func(p *process) { p.grantBrieflyAt(p.hubs) })
		p.sleep(15 * time.Second)
		p.believe(&hold{log: east, names: []string{areas[0] + "door"}, fence: lockhub.Counter(east.state) + 1, until: p.now + lock.StationLease})
		p.crash(east, 30*time.Second)
		p.goOnWithout(east)
	},
	"a prefix moves while a holder still trusts the lost hubs": func(p *process, east, _ *log) {
		p.takeBackup()
		p.loseHubsUnderAHolder()
		for !p.up(p.hubs) || place.Certain(p.hubs.state) != nil {
			p.sleep(100 * time.Millisecond)
		}
		p.move(east)
	},
	"the clock of restored hubs is set forward": func(p *process, _, _ *log) {
		p.takeBackup()
		p.loseHubsUnderAHolder()
		p.hubs.skew += time.Minute
	},
	"a holder trusts the lost hubs with what a site had sealed": func(p *process, east, _ *log) {
		p.move(east)
		p.takeBackup()
		p.moveUnheard(areas[0], east)
		p.loseHubsUnderAHolder()
	},
	"a holder trusts the lost hubs with what they had taken from a site": func(p *process, east, _ *log) {
		p.gone = true
		p.move(east)
		p.takeBackup()
		p.takeOver(east, areas[0])
		p.sleep(25 * time.Second)
		east.outlaw = false // it has been ousted, and has no holders
		p.loseHubsUnderAHolder()
	},
	"two sites are lost while the hubs' time stands still": func(p *process, east, west *log) {
		p.hubs.stamp += int64(time.Hour) // as if their clocks had been ahead
		p.sleep(2 * time.Second)
		p.loseWhileGranting(east, west)
	},
	"an heir is lost while the hubs' time stands still": func(p *process, east, _ *log) {
		p.gone = true
		p.hubs.stamp += int64(time.Hour)
		p.sleep(2 * time.Second)
		p.movePrefix("b/", east)
		must(p.order(&proto.PlaceOrder{Prefix: areas[0], Site: east.name}))
		p.takeOver(east, "b/")
	},
	"a site is lost while the fences are ahead of the time": func(p *process, east, _ *log) {
		lockhub.RaiseCounter(p.hubs.state, uint64(p.hubs.stamp+int64(time.Hour)))
		p.loseWhileGranting(east)
	},
	"a site comes back with an empty disk": func(p *process, east, _ *log) {
		p.move(east)
		p.replaceDisk(east, newState(east.name))
	},
	"a site comes back with an old copy of its disk": func(p *process, east, _ *log) {
		p.move(east)
		old := east.state.Clone()
		p.crash(east, time.Second) // it was stopped for that
		p.replaceDisk(east, old)
	},
	"an old copy of a disk has part of a move": func(p *process, east, _ *log) {
		must(p.order(&proto.PlaceOrder{Prefix: areas[0], Site: east.name}))
		for place.StakeIn(east.state, areas[0]).GetCopy().GetSource() == 0 {
			p.sleep(time.Millisecond)
		}
		old := east.state.Clone()
		p.move(east)
		p.crash(east, time.Second)
		p.replaceDisk(east, old)
	},
	"the backup has the last step of a move": func(p *process, east, west *log) {
		must(p.order(&proto.PlaceOrder{Prefix: areas[0], Site: east.name}))
		for place.StakeIn(p.hubs.state, areas[0]).State != proto.Stake_SEALED {
			p.sleep(time.Millisecond)
		}
		p.cut(east, 5*time.Second)
		p.cut(west, 20*time.Second)
		p.takeBackup()
		p.restoreHubs()
		// A round may reach the heir before the table does.
		p.spawn(func() bool { return p.now < east.cutUntil }, func(p *process) { p.ship(new(link), p.hubs, east) })
	},
	"one backup is restored twice, and its ids are ahead of the time": func(p *process, _, _ *log) {
		p.apply(p.hubs, func(rules logside.Log) any {
			grouphub.RaiseLastID(rules.Tx, uint64(rules.Stamp+int64(time.Hour))) // as a site with a fast clock does
			return nil
		})
		p.takeBackup()
		saved := p.backup.state.Clone()
		incarnation := func() uint64 { return recordOf(p.hubs.state, areas[0]+lasting).Incarnation }
		p.restoreHubs()
		lost := incarnation()
		p.sleep(15 * time.Second)
		p.backup.state = saved
		p.restoreHubs()
		if incarnation() == lost {
			p.fail("history", "the incarnation %d is given again, and so will its entries' numbers be", lost)
		}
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
func (p *process) move(to *log) { p.movePrefix(areas[0], to) }

func (p *process) movePrefix(prefix string, to *log) {
	must(p.order(&proto.PlaceOrder{Prefix: prefix, Site: to.name}))
	for place.Find(place.Table(p.hubs.state), prefix).GetMove() != nil {
		p.sleep(100 * time.Millisecond)
	}
	p.sleep(2 * time.Second)
	if !writes(to, prefix) {
		p.fail("progress", "the move to %v was not done", to)
	}
}

// keep takes a kept hold at the hubs.
func (p *process) keep(name string) *proto.LockParty {
	owner := p.newName("client")
	k := &locker{process: p, home: p.hubs, client: owner, hold: hold{log: p.hubs, area: areas[0], names: []string{name}, owner: owner}}
	k.live()
	return parties(p.hubs, name)[0]
}

// moveUnheard gives a prefix back to the hubs, and cuts its site off before it hears that this is done.
func (p *process) moveUnheard(prefix string, from *log) {
	must(p.order(&proto.PlaceOrder{Prefix: prefix}))
	for place.Find(place.Table(p.hubs.state), prefix).GetMove() != nil {
		p.sleep(time.Millisecond)
	}
	p.cut(from, 15*time.Second)
	p.sleep(2 * time.Second)
}

// loseHubsUnderAHolder restores the hubs just after they have granted a hold with a long TTL, which the admin allows for.
func (p *process) loseHubsUnderAHolder() {
	const trust = 50 * time.Second
	p.believe(&hold{log: p.hubs, names: []string{areas[0] + "door"}, fence: lockhub.Counter(p.hubs.state) + 1, until: p.now + trust})
	p.restoreHubsWith(trust)
	until := p.now + trust + 5*time.Second
	p.spawn(func() bool { return p.now < until }, (*process).grantBriefly)
}

// loseWhileGranting gives the first area to each site in turn, which grants for a while alone, and is then gone.
func (p *process) loseWhileGranting(sites ...*log) {
	p.gone = true
	p.spawn(func() bool { return p.now < 80*time.Second }, (*process).grantBriefly)
	for _, site := range sites {
		p.move(site)
		p.cut(site, 3*time.Second)
		p.sleep(2 * time.Second)
		p.crash(site, 30*time.Second)
		p.takeOver(site, areas[0])
		p.sleep(25 * time.Second)
	}
}

// replaceDisk lets a site grant for a while, and then gives it another state. An admin takes its prefix once that is listed as lost.
func (p *process) replaceDisk(site *log, state *kv.Memory) {
	p.gone = true
	p.rollBack()
	until := p.now + 5*time.Second
	p.spawn(func() bool { return p.now < until }, (*process).grantBriefly)
	p.sleep(6 * time.Second)
	p.crash(site, time.Second)
	site.state = state
	p.sleep(4 * time.Second) // a station that starts first gives the hubs a moment to answer
	p.spawn(func() bool { return p.now < 50*time.Second }, (*process).grantBriefly)
	p.sleep(5 * time.Second)
	if state := hubside.StateOf(p.hubs.state, place.Exact(place.Table(p.hubs.state), areas[0])); state != place.Lost {
		p.fail("status", "the prefix is listed as %s, so no admin would take it", state)
	}
	p.takeOver(site, areas[0])
}

func (p *process) grantBriefly() { p.grantBrieflyAt(p.logs...) }

// grantBrieflyAt has each log that may grant the first area's lock keep giving it the next fence, for a hold that ends at once.
func (p *process) grantBrieflyAt(logs ...*log) {
	area := areas[0]
	for ; ; p.sleep(10 * time.Millisecond) {
		for _, l := range logs {
			if !p.up(l) || place.Granting(l.state, area) != nil || lockhub.Quiet(l.state) {
				continue
			}
			fence := lockhub.Counter(l.state) + 1
			p.apply(l, func(rules logside.Log) any {
				lockhub.RaiseCounter(rules.Tx, fence)
				return nil
			})
			p.believe(&hold{log: l, names: []string{area + "door"}, fence: fence, shaky: l.outlaw})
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
