package placed

// This file is what befalls the logs: faults, and what an admin does.

import (
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/place/logside"
)

var (
	// Every name is in one of the areas, and each of the prefixes covers whole ones. Two of those overlap.
	areas    = []string{"a/x/", "a/y/", "b/"}
	prefixes = []string{"a/", "a/", "a/", "a/x/", "b/"}
)

func (w *world) startFaults() {
	w.spawn(w.stormy, func(p *process) {
		for ; ; p.idle(4 * time.Second) {
			p.hubs.older = p.hubs.state.Clone()
		}
	})
	if w.staged {
		w.spawn(w.stormy, (*process).stageRestore)
		return
	}
	w.spawn(w.stormy, (*process).inflict)
	w.spawn(w.stormy, (*process).orderMoves)
	if w.gone {
		w.spawn(w.stormy, (*process).loseSite)
		w.spawn(always, (*process).takeLost)
	}
	if w.restore {
		w.spawn(w.stormy, (*process).loseHubs)
	}
	if w.gone && w.restore {
		w.spawn(w.stormy, (*process).losePatience)
	}
}

// length is often shorter than every timeout, and often longer than all of them.
func (w *world) length() time.Duration {
	return w.upTo(pick(w, 200*time.Millisecond, 3*time.Second, 25*time.Second))
}

func (p *process) inflict() {
	pace := pick(p.world, 6*time.Second, 20*time.Second, 60*time.Second)
	for {
		p.idle(pace)
		switch l := pick(p.world, p.logs...); p.IntN(4) {
		case 0:
			p.crash(l, p.length()/4)
		case 1:
			l.skew = p.upTo(30*time.Second) - 15*time.Second
			p.say("%v: the clock is out by %v", l, l.skew)
		default:
			p.cut(pick(p.world, p.sites...), p.length())
		}
	}
}

func (w *world) cut(site *log, d time.Duration) {
	w.say("%v is cut off for %v", site, d)
	site.cutUntil = max(site.cutUntil, min(w.now+d, calm))
	site.link.end()
}

// crash loses all but a log's state.
func (w *world) crash(l *log, d time.Duration) {
	w.say("%v is down for %v", l, d)
	l.downUntil = max(l.downUntil, w.now+d)
	l.life++
	for _, site := range w.sites {
		if l == site || l == w.hubs {
			site.link.end()
		}
	}
	life := l.life
	w.after(l.downUntil-w.now, func() {
		if l.life == life {
			w.boot(l)
		}
	})
}

// spite may strike just after a step of a move, before the sites have heard of it.
func (w *world) spite(sites ...string) {
	if !w.stormy() || w.staged || !w.oneIn(6) {
		return
	}
	l := w.named(pick(w, sites...))
	if l == w.hubs || w.oneIn(4) {
		w.after(0, func() { w.crash(l, w.length()/4) })
	} else {
		w.cut(l, w.length())
	}
}

// order has the hubs carry out an order. Each is signed, and so is applied once.
func (w *world) order(order *proto.PlaceOrder) (err error) {
	w.apply(w.hubs, func(rules logside.Log) any {
		err = hubside.Hubs{Log: rules}.Order("admin", order)
		return nil
	})
	w.say("order %v: %v", order, err)
	w.checkStakes(w.hubs)
	return err
}

func (p *process) orderMoves() {
	for ; ; p.idle(3 * time.Second) {
		prefix := pick(p.world, prefixes...)
		placement := place.Exact(place.Table(p.hubs.state), prefix)
		if !p.up(p.hubs) || (placement.GetMove() != nil && !p.oneIn(8)) {
			continue
		}
		order := &proto.PlaceOrder{Prefix: prefix, Site: pick(p.world, p.logs...).name, Evict: p.oneIn(2)}
		order.NoCopy = order.Site != place.Hubs && p.oneIn(3)
		order.Wait = new(int64(pick(p.world, 0, 4*time.Second)))
		if p.order(order) != nil {
			p.took("order refused")
		}
	}
}

// loseSite declares a site gone, which is either down for long or only cut off.
func (p *process) loseSite() {
	p.sleep(5*time.Second + p.upTo(30*time.Second))
	for ; ; p.idle(time.Second) {
		table := place.Table(p.hubs.state)
		placement := place.Find(table, p.busyArea())
		site := p.named(placement.GetSite())
		if site == p.hubs || len(table.Unheard) > 0 {
			continue
		}
		dead := p.oneIn(2)
		if dead {
			p.crash(site, 30*time.Second)
			p.idle(time.Second)
		} else {
			p.cut(site, 25*time.Second)
			p.idle(5 * time.Second)
		}
		if p.up(p.hubs) && place.SiteOf(place.Table(p.hubs.state), placement.Prefix) == site.name {
			p.takeOver(site, placement.Prefix)
			return
		}
	}
}

func (w *world) takeOver(site *log, prefix string) {
	w.took("site declared gone")
	w.outlaw(site)
	must(w.order(&proto.PlaceOrder{Prefix: prefix, Gone: true}))
}

// outlaw is for a site that an admin has given up.
func (w *world) outlaw(site *log) {
	site.outlaw = true
	site.link.end()
	w.rollBack()
	for _, h := range w.holds {
		// The quiet outlasts what a dead site had granted. One that is alive goes on renewing.
		h.shaky = h.shaky || (h.log == site && w.up(site))
	}
}

// takeLost takes the other prefixes of a site that has been declared gone, as the command says to.
func (p *process) takeLost() {
	for ; ; p.idle(8 * time.Second) {
		table := place.Table(p.hubs.state)
		for _, placement := range table.Placements {
			site := p.named(placement.Site)
			if site.outlaw && p.up(p.hubs) && len(table.Unheard) == 0 && hubside.StateOf(p.hubs.state, placement) == place.Lost {
				p.takeOver(site, placement.Prefix)
				break
			}
		}
	}
}
