package groups

import (
	"sync"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/cluster"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/logside"
	"github.com/baton/baton/internal/rules/ruleset"
	"github.com/baton/baton/test/sim/seeded"
)

const (
	siteName   = "east"
	commitTime = 5 * time.Millisecond
)

// log is the hubs' log, or the site's.
type log struct {
	name  string
	state *kv.Memory
	// era rises whenever the commands that are on their way are lost for good.
	era       int
	applied   int
	downUntil time.Duration
	// fullUntil is when its disks have room again.
	fullUntil time.Duration
}

func (l *log) String() string { return place.Title(l.name) }

// firstStates returns those of the hubs and of the site, which every run clones.
var firstStates = sync.OnceValues(func() (hubs, site *kv.Memory) {
	hubs = new(kv.Memory)
	seeded.Must(ruleset.Raise(hubs, ruleset.Latest))
	for _, user := range append([]string{owner}, users...) {
		identity.Change(hubs, &proto.Identity{Name: user, Role: proto.Role_ROLE_USER, Rights: []string{"group:*"}})
	}
	site = hubs.Clone()
	place.Found(site, siteName)
	identity.Change(hubs, &proto.Identity{Name: siteName, Role: proto.Role_ROLE_STATION})
	cluster.Announce(hubs, &proto.Node{Name: siteName, Rules: ruleset.Latest})
	return hubs, site
})

func (w *world) foundLogs() {
	hubs, site := firstStates()
	w.hubs = &log{name: place.Hubs, state: hubs.Clone()}
	w.site = &log{name: siteName, state: site.Clone()}
	w.table = new(proto.Places)
	w.Spawn(seeded.Always, func() { w.trim(w.hubs) })
	if w.placed {
		w.Spawn(seeded.Always, func() { w.trim(w.site) })
		w.startSite()
	}
}

func (w *world) up(l *log) bool { return w.Now >= l.downUntil }

// decider returns the log that the hubs' table gives a group to.
func (w *world) decider(name string) *log {
	if place.SiteOf(w.table, name) == place.Hubs {
		return w.hubs
	}
	return w.site
}

// command is what one entry does. It may be applied twice, so it must not change what it was made from.
type command func(logside.Log) any

// apply makes an entry of a command.
func (w *world) apply(l *log, c command) any {
	l.applied++
	tx := &witness{Memory: l.state}
	rules := logside.Log{Tx: tx, Stamp: w.clock(), Locks: lockhub.Begin(tx, w.clock()), Groups: grouphub.Begin(tx, w.clock())}
	result := c(rules)
	rules.Locks.End()
	w.review(l, tx, rules.Groups.Appended > 0)
	for _, st := range w.stations {
		w.feed(st.wingTo(l.name), rules.Groups.Grown)
	}
	return result
}

// propose commits a command, and reports whether done will get its result, if the log stays up.
// If not, the command may yet be applied.
func (w *world) propose(l *log, c command, done func(result any)) bool {
	era := l.era
	land := func(after time.Duration, done func(any)) {
		w.After(after, func() {
			if w.up(l) && l.era == era {
				done(w.apply(l, c))
			}
		})
	}
	unheard := func(any) {}
	switch {
	case w.unlucky():
		w.Took("command lost")
		return false
	case w.unlucky():
		w.Took("command late")
		land(w.UpTo(stall), unheard)
		return false
	case w.unlucky():
		w.Took("command repeated")
		land(commitTime+w.UpTo(stall), unheard)
	}
	land(commitTime, done)
	return true
}

// commit is propose for a process, which waits.
func (w *world) commit(l *log, c command) (result any, answered bool) {
	w.propose(l, c, func(its any) { result, answered = its, true })
	w.Sleep(commitTime)
	return result, answered
}

// trim is the leader's chore.
func (w *world) trim(l *log) {
	for ; ; w.Idle(time.Second) {
		if grouphub.TrimDue(l.state, w.clock()) {
			w.commit(l, func(rules logside.Log) any { return rules.Groups.Trim() })
		}
	}
}
