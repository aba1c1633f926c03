package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
)

// private starts the name of a lock that only one robot uses.
const private = '_'

// fleet is the traffic of one run. Each run draws its own mix, so that some are all lent locks and some have none.
type fleet struct {
	*world
	robots []*robot
	admin  *machine
	names  []string
	limits map[string]uint32 // what callers ask for
	// Percentages of requests.
	shared, sets, tries, impatient, urgent, noted, contrary, anyOf int
	// The TTLs that robots draw from, and the percentage of robots that take kept holds.
	ttls   []time.Duration
	owners int
	// The longest pause between requests, and the longest hold.
	think, hold time.Duration

	stopped bool // nothing new is asked for
	busy    int  // loops that have yet to notice
}

// robot is a device, which outlives the processes that run on it.
type robot struct {
	*fleet
	client *client
	ttl    time.Duration
	loops  int
	// An anchored robot always holds a private lock. Its lease then lives on, and cannot hide an orphan by expiring.
	anchored bool
	running  int // its share of busy

	owner string             // or "", if it has no kept holds
	kept  *proto.LockRequest // what it holds or has asked for, by its own disk
}

func newFleet(w *world) *fleet {
	f := &fleet{
		world: w, admin: w.boot("admin"), names: []string{"aisle", "lane", "lift"}[:pick(w, 1, 1, 2, 3)], limits: map[string]uint32{},
		impatient: pick(w, 0, 10, 50), urgent: pick(w, 0, 20),
		think: pick(w, 300*time.Millisecond, time.Second, 6*time.Second), hold: pick(w, 200*time.Millisecond, 2*time.Second, 12*time.Second),
	}
	f.ttls = []time.Duration{lock.MinTTL, lock.MinTTL, 3 * time.Second, pick(w, 5*time.Second, lock.DefaultTTL)}
	return f
}

// vary adds requests that cannot be lent, and an admin.
func (f *fleet) vary() {
	w := f.world
	f.shared, f.sets, f.tries, f.noted, f.contrary = pick(w, 0, 30), pick(w, 0, 30), pick(w, 0, 25), pick(w, 0, 10), pick(w, 0, 0, 10)
	f.model.disputed = f.contrary > 0
	for _, name := range f.names {
		f.limits[name] = pick[uint32](w, 1, 1, 1, 2, 3)
	}
	if f.owners = pick(w, 0, 50); w.percent(20) {
		f.ttls = append(f.ttls, lock.MaxLentTTL, lock.MaxLentTTL+time.Second)
	}
	if w.percent(50) {
		f.administer()
	}
}

func (f *fleet) launch() {
	for i := range 2 + f.rand.IntN(5) {
		r := &robot{fleet: f, ttl: pick(f.world, f.ttls...), loops: pick(f.world, 1, 1, 2), anchored: f.percent(30)}
		if f.percent(f.owners) {
			r.owner = fmt.Sprint("robot", i)
		}
		f.robots = append(f.robots, r)
		r.start()
	}
}

func (f *fleet) request() *proto.LockRequest {
	r := &proto.LockRequest{Names: []string{pick(f.world, f.names...)}, Shared: f.percent(f.shared), Try: f.percent(f.tries)}
	limit := f.limits[r.Names[0]]
	for _, name := range f.names {
		if f.percent(f.sets) && (r.Shared || f.limits[name] == limit) {
			r.Names = lock.Set(append(r.Names, name))
		}
	}
	if f.percent(f.contrary) {
		limit = pick[uint32](f.world, 0, 2, 3)
	}
	if !r.Shared {
		r.Limit = limit
	}
	if f.percent(f.urgent) {
		r.Priority = pick[uint32](f.world, 1, lock.MaxPriority)
	}
	if f.percent(f.noted) {
		r.Note = "here"
	}
	if f.anyOf > 0 && f.percent(f.anyOf) {
		f.rank(r)
	}
	return r
}

// administer forces holds, present and past, and changes limits.
func (f *fleet) administer() {
	f.admin.later(f.between(0, 5*time.Second), func() {
		if f.stopped {
			return
		}
		name := pick(f.world, f.names...)
		if past := f.model.history(name).past; len(past) > 0 && f.percent(60) {
			f.force(f.admin, name, pick(f.world, past[max(0, len(past)-2):]...).fence, func(error) {})
		} else {
			f.hub.propose(proposal{limit: &proto.LockLimit{Name: name, Limit: pick[uint32](f.world, 0, 0, 1, 2, 3)}})
		}
		f.administer()
	})
}

func (r *robot) start() {
	r.client = r.startClient(r.ttl, r.rand.IntN(len(r.stations)))
	for range r.loops {
		r.count(+1)
		r.work()
	}
	if r.owner != "" {
		r.count(+1)
		r.keep()
	}
	if r.anchored {
		r.anchor()
	}
}

func (r *robot) count(change int) { r.running, r.busy = r.running+change, r.busy+change }

func (r *robot) crash(power bool) {
	r.count(-r.running)
	r.client.crash(power)
}

// anchor takes the private lock, and again whenever it is lost.
func (r *robot) anchor() {
	var (
		k     *call
		check func()
	)
	check = func() {
		if !r.anchored {
			return
		}
		if k == nil || k.err != nil {
			k = r.client.lock(&proto.LockRequest{Names: []string{string(private) + r.client.name}}, nil)
		}
		r.client.later(time.Second, check)
	}
	check()
}

// ask makes a request, and perhaps gives up on it. Either way, then is called once.
func (r *robot) ask(request *proto.LockRequest, then func(*call)) {
	k := r.client.lock(request, then)
	if !r.percent(r.impatient) {
		return
	}
	r.client.later(r.between(0, pick(r.world, 2*r.lan, 4*r.wan, r.hold)), func() {
		if k.fence != 0 || k.err != nil {
			return
		}
		r.cover("wait cancelled")
		if k.release(); request.Owner == "" { // a kept request is over only when the hubs say so
			then(k)
		}
	})
}

// span returns how long to stay in a lock.
func (r *robot) span() time.Duration {
	if r.stopped {
		return r.lan
	}
	return r.between(0, pick(r.world, r.hold/20, r.hold))
}

// work takes leased holds, one after another.
func (r *robot) work() {
	r.client.later(r.between(0, r.think), func() {
		if r.stopped {
			r.count(-1)
			return
		}
		r.ask(r.request(), func(k *call) {
			if k.fence == 0 {
				r.work()
				return
			}
			r.client.later(r.span(), func() {
				r.client.later(max(0, r.client.stayUntil-r.now), func() {
					k.release()
					r.work()
				})
			})
		})
	})
}

// keep takes kept holds, one after another. After a reboot it asks again for what it had, or unlocks that.
func (r *robot) keep() {
	r.client.later(r.between(0, r.think), func() {
		switch {
		case r.kept != nil && (r.stopped || r.percent(60)):
			r.letGo()
		case r.kept != nil:
			r.ask(r.kept, func(*call) { r.client.later(r.span(), r.keep) })
		case r.stopped:
			r.count(-1)
		default:
			r.kept = r.request()
			r.kept.Owner = r.owner
			r.ask(r.kept, func(k *call) {
				if k.fence == 0 { // it unlocks nothing, so whatever the request left behind is an orphan
					r.kept = nil
				}
				r.client.later(r.span(), r.keep)
			})
		}
	})
}

// letGo unlocks a kept set, or only its first or last lock.
func (r *robot) letGo() {
	if len(r.kept.Any) > 0 {
		r.letGoOfAny()
		return
	}
	names := r.kept.Names
	if len(names) > 1 && r.percent(50) {
		names = pick(r.world, names[:1], names[len(names)-1:])
		r.cover("part of a set unlocked")
	}
	r.client.unlock(r.owner, names, func() {
		r.kept = proto.Clone(r.kept)
		if r.kept.Names = slices.DeleteFunc(r.kept.Names, func(name string) bool { return slices.Contains(names, name) }); len(r.kept.Names) == 0 {
			r.kept = nil
		}
		r.keep()
	})
}

// leave releases the private lock, and then ends the lease or lets it expire.
func (r *robot) leave() {
	r.anchored = false
	for _, k := range r.client.inOrder() {
		k.release()
	}
	if r.percent(50) {
		r.client.step(r.client.rules.Leave)
	}
}
