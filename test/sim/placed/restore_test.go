package placed

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/place/logside"
)

type backup struct {
	state *kv.Memory
	stamp int64
}

func (w *world) takeBackup() {
	w.say("backup")
	w.backup = &backup{w.hubs.state.Clone(), w.hubs.stamp}
}

// loseHubs takes a backup and later restores it, amid whatever else is going on.
func (p *process) loseHubs() {
	p.idle(25 * time.Second)
	p.takeBackup()
	p.idle(20 * time.Second)
	for _, site := range p.sites {
		if p.oneIn(2) {
			p.cut(site, 30*time.Second)
		}
	}
	p.idle(6 * time.Second)
	p.restoreHubs()
	if p.oneIn(4) { // once more, perhaps before every site has been heard
		p.idle(10 * time.Second)
		p.takeBackup()
		p.idle(5 * time.Second)
		p.restoreHubs()
	}
}

// stageRestore brings about what chance seldom does. The backup lacks a chain of moves, some sites have not heard
// that their move was done, and the sites come back one by one.
func (p *process) stageRestore() {
	moves := 1 + p.IntN(4)
	backupAt := p.IntN(min(moves, 2))
	for i := 0; i < moves && p.now < calm/2; i++ {
		p.idle(3 * time.Second)
		if i == backupAt {
			p.after(p.upTo(pick(p.world, time.Millisecond, 2*time.Second)), p.takeBackup)
		}
		p.moveOn()
	}
	p.sleep(2*time.Second + p.upTo(2*time.Second))
	if p.backup != nil {
		p.restoreHubs()
	}
	for _, site := range p.sites {
		site.cutUntil = min(p.now+p.upTo(pick(p.world, 5*time.Second, 25*time.Second)), calm)
	}
	p.staged = false
	p.spawn(p.stormy, (*process).orderMoves)
}

// moveOn moves the first area to a log that is in reach, and may cut its old site off just as that is done.
func (p *process) moveOn() {
	placement := func() *proto.Placement { return place.Find(place.Table(p.hubs.state), areas[0]) }
	prefix := pick(p.world, "a/", "a/", "a/x/")
	if placement() != nil {
		prefix = placement().Prefix
	}
	from := p.named(placement().GetSite())
	others := slices.DeleteFunc(slices.Clone(p.logs), func(l *log) bool { return l == from || p.now < l.cutUntil })
	if len(others) == 0 || p.order(&proto.PlaceOrder{Prefix: prefix, Site: pick(p.world, others...).name}) != nil {
		return
	}
	for placement().GetMove() != nil {
		p.sleep(20 * time.Millisecond)
	}
	if from != p.hubs && p.oneIn(2) {
		p.cut(from, calm)
	}
}

func (w *world) restoreHubs() { w.restoreHubsWith(lock.StationLease + ttl) }

// restoreHubsWith is for an admin who says for how long the lost hubs' holders may go on.
func (w *world) restoreHubsWith(delay time.Duration) {
	hubs := w.hubs
	w.crash(hubs, latest+w.upTo(time.Second))
	// The machine that restores must have the right time, which is after all that the lost hubs gave.
	hubs.skew = max(0, time.Duration(hubs.stamp-origin)-w.now) + time.Millisecond
	hubs.era++
	hubs.state = w.backup.state
	w.rollBack()
	w.took("hubs restored")
	w.apply(hubs, func(rules logside.Log) any {
		lockhub.Restore(rules.Tx, rules.Stamp, delay)
		rules.Groups.Reincarnate()
		return hubside.Hubs{Log: rules}.Restore(w.backup.stamp, delay)
	})
	hubs.older = hubs.state.Clone()
	w.checkStakes(hubs)
}

// inDoubt reports whether restored hubs have yet to hear from a site that has a name.
func (w *world) inDoubt(name string) bool {
	return slices.ContainsFunc(place.Table(w.hubs.state).Unheard, func(site string) bool {
		s := place.StakeOf(w.named(site).state, name)
		return s != nil && place.Decides(s)
	})
}

// goOnWithout is an admin's word that the hubs need not wait for a site. If that is alive, nothing can stop it from granting.
func (w *world) goOnWithout(site *log) {
	w.took("restored hubs went on without a site")
	w.outlaw(site)
	must(w.order(&proto.PlaceOrder{Without: site.name}))
}

// losePatience now and then has the hubs go on without a site that is slow to link.
func (p *process) losePatience() {
	for ; ; p.idle(10 * time.Second) {
		if silent := place.Awaited(p.hubs.state); len(silent) > 0 && p.up(p.hubs) {
			p.goOnWithout(p.named(pick(p.world, silent...)))
		}
	}
}
