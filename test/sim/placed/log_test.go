package placed

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/cluster"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/place/logside"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// origin is the true time at which a run starts, in Unix nanoseconds.
	origin = int64(20_000 * 24 * time.Hour)
	// latest is how late a command can be committed.
	latest = 3 * time.Second
)

var users = []string{"ann", "bob"}

// log is the hubs' log or a site's, with the machine that it is on.
type log struct {
	name  string
	state *kv.Memory
	stamp int64
	// skew is how far its wall clock is ahead.
	skew time.Duration
	// life rises with each crash, and era with each restore.
	life, era int
	downUntil time.Duration

	// older is a state that a hub which lags may still have.
	older *kv.Memory

	// The rest is for a site.
	cutUntil time.Duration
	link     *link
	// table is what its station routes by.
	table *proto.Places
	// outlaw says that it has been declared gone. Nothing can stop it from granting after that.
	outlaw bool
}

func (l *log) String() string { return place.Title(l.name) }

func newState(name string) *kv.Memory {
	state := new(kv.Memory)
	must(ruleset.Raise(state, ruleset.Placements))
	for i, user := range users {
		identity.Mirror(state, &proto.Identity{Name: user, Role: proto.Role_ROLE_USER, Rights: []string{"group:*"}, Revision: uint64(i + 1)})
	}
	identity.SetRevision(state, uint64(len(users)))
	if name != place.Hubs {
		place.Found(state, name)
	}
	return state
}

func (w *world) found() {
	w.hubs = &log{state: newState(place.Hubs)}
	w.logs = []*log{w.hubs}
	for _, name := range []string{"east", "west"} {
		identity.Change(w.hubs.state, &proto.Identity{Name: name, Role: proto.Role_ROLE_STATION})
		cluster.Announce(w.hubs.state, &proto.Node{Name: name, Rules: ruleset.Latest})
		w.logs = append(w.logs, &log{name: name, state: newState(name)})
	}
	w.sites = w.logs[1:]
	w.hubs.older = w.hubs.state.Clone()
	for _, l := range w.logs {
		w.boot(l)
	}
}

func (w *world) named(name string) *log {
	for _, l := range w.sites {
		if l.name == name {
			return l
		}
	}
	return w.hubs
}

func (w *world) up(l *log) bool { return w.now >= l.downUntil }

// timeAt returns the stamp that a log would give an entry now.
func (w *world) timeAt(l *log) int64 { return max(l.stamp, origin+int64(w.now+l.skew)) }

// command is what one entry does. It may be applied twice, so it must not change what it was made from.
type command func(logside.Log) any

// apply makes an entry of a command.
func (w *world) apply(l *log, c command) any {
	l.stamp = w.timeAt(l)
	rules := logside.Log{Tx: l.state, Stamp: l.stamp, Locks: lockhub.Begin(l.state, l.stamp), Groups: grouphub.Begin(l.state, l.stamp)}
	result := c(rules)
	rules.Locks.End()
	return result
}

// commit proposes a command, and waits. Without an answer, the command may have been applied, or may yet be.
func (p *process) commit(l *log, c command) (result any, answered bool) {
	era, life := l.era, l.life
	land := func() {
		// A command can outlive the hub that proposed it, but not a site's only station.
		if p.up(l) && l.era == era && (l == p.hubs || l.life == life) {
			result, answered = p.apply(l, c), true
		}
	}
	delay := p.upTo(15 * time.Millisecond)
	unlucky := func() bool { return p.stormy() && p.Float64() < p.mishap }
	switch {
	case unlucky():
		p.took("command lost")
	case unlucky():
		p.took("command late")
		p.after(p.upTo(latest), land)
	case unlucky():
		p.took("command repeated")
		p.after(delay, land)
		p.after(delay+p.upTo(latest), land)
	default:
		p.after(delay, land)
	}
	p.sleep(delay)
	return result, answered && !unlucky()
}

func lockCommand(c *proto.LockCommand) command {
	return func(rules logside.Log) any {
		result, err := rules.Locks.Apply(proto.Clone(c))
		must(err)
		return result
	}
}

// placeCommand is for one log, whose stakes are checked after it.
func (w *world) placeCommand(l *log, c *proto.PlaceCommand) command {
	encoded, err := proto.Marshal(c)
	must(err)
	return func(rules logside.Log) any {
		c := new(proto.PlaceCommand)
		must(proto.Unmarshal(encoded, c))
		apply := rules.ApplyAtSite
		if l == w.hubs {
			apply = hubside.Hubs{Log: rules}.Apply
		}
		result, err := apply(c)
		must(err)
		if ship := c.GetShipment(); ship != nil {
			w.say("%v: part %d of %s from %d to %d, full %v, last %v: %v", l, ship.Part, ship.Prefix, ship.Base, ship.Version, ship.Full, ship.Last, result)
			if ship.Last || w.oneIn(8) {
				w.checkCopy(l, ship.Prefix)
			}
		} else {
			w.say("%v: %v", l, c)
			w.checkStakes(l)
		}
		return result
	}
}

// propose is commit for a command about placements.
func (p *process) propose(l *log, c *proto.PlaceCommand) (result any, answered bool) {
	return p.commit(l, p.placeCommand(l, c))
}

// boot starts what a log does by itself, with timers that know nothing of an earlier life.
func (w *world) boot(l *log) {
	life := l.life
	alive := func() bool { return l.life == life }
	w.spawn(alive, func(p *process) { p.tend(l) })
	w.spawn(alive, func(p *process) { p.expire(l) })
	if l != w.hubs {
		w.spawn(alive, func(p *process) { p.keepLinked(l) })
	}
}

// tend does a leader's chores for placements.
func (p *process) tend(l *log) {
	var watch logside.Watch
	for began := p.now; ; p.idle(400 * time.Millisecond) {
		commands := watch.Look(l.state, p.now-began)
		due := logside.DueAtSite(l.state)
		if l == p.hubs {
			due = hubside.Due(l.state, p.timeAt(l))
		}
		if due {
			commands = append(commands, &proto.PlaceCommand{Body: &proto.PlaceCommand_Tend{Tend: true}})
		}
		for _, c := range commands {
			p.propose(l, c)
		}
	}
}

// expire does those for leases and for groups.
func (p *process) expire(l *log) {
	var watch lockhub.Watch
	for began := p.now; ; p.sleep(time.Second) {
		for _, c := range watch.Look(l.state, p.now-began) {
			p.commit(l, lockCommand(c))
		}
		if grouphub.TrimDue(l.state, p.timeAt(l)) {
			p.commit(l, func(rules logside.Log) any { return rules.Groups.Trim() })
		}
	}
}
