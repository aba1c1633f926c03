package placed

// A locker stands for a client and its station together. It trusts a hold for as long as the rules of locks allow:
// for its station's lease and then its own, from the last renewal that its feed has shown.

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/logside"
)

const (
	ttl     = 2 * time.Second
	forever = time.Duration(1<<63 - 1)
)

func (w *world) startTraffic() {
	busy := func() bool { return w.now < still }
	for _, home := range w.logs {
		w.spawn(busy, func(p *process) { p.takeTurns(home) })
		w.spawn(busy, func(p *process) { p.send(home) })
	}
	w.spawn(busy, (*process).administerLocks)
	w.spawn(busy, (*process).changeGroups)
}

// pause comes between a client's jobs. After the faults it is longer, since there is less to find.
func (p *process) pause(d time.Duration) {
	if !p.stormy() {
		d *= 5
	}
	p.idle(d)
}

// reaches reports whether a client of one log's station can use another log.
func (w *world) reaches(home, l *log) bool {
	linked := func(l *log) bool { return l == w.hubs || l.link.alive() }
	return w.up(home) && w.up(l) && (home == l || (linked(home) && linked(l)))
}

// route returns the log that a client takes a name to. Its table may be old, and now and then it is plain wrong.
func (w *world) route(home *log, name string) *log {
	switch {
	case w.stormy() && w.oneIn(8):
		return pick(w, w.logs...)
	case home == w.hubs:
		return w.named(place.SiteOf(place.Table(home.state), name))
	}
	return w.named(place.SiteOf(home.table, name))
}

// hold is a client's belief that it has some locks of one area.
type hold struct {
	log   *log
	area  string
	names []string
	owner string
	fence uint64
	until time.Duration
	// shaky says that a documented limit applies to it.
	shaky bool
}

func (h *hold) String() string {
	return fmt.Sprintf("%v from %v with the fence %d", h.names, h.log, h.fence)
}

// locker makes one request, under a run and a lease of its own.
type locker struct {
	*process
	hold
	home     *log
	era      int
	client   string
	run, fed uint64
	steps    uint64
	request  *proto.LockRequest
	// As the feed has shown:
	trusted        time.Duration
	pass           *proto.LockPass
	recalled, over bool
}

func (w *world) busyArea() string {
	if w.crowded {
		return areas[0]
	}
	return pick(w, areas...)
}

func (p *process) takeTurns(home *log) {
	for ; ; p.pause(1500 * time.Millisecond) {
		area := p.busyArea()
		l := p.route(home, area)
		if !p.reaches(home, l) {
			continue
		}
		k := &locker{home: home, era: l.era, client: p.newName("client"), hold: hold{log: l, area: area}}
		k.names = pick(p.world, []string{area + "door"}, []string{area + "gate"}, []string{area + "bay", area + "door"})
		if p.oneIn(5) {
			k.owner = k.client
			k.names = pick(p.world, []string{area + "bay"}, []string{area + "lane"}, []string{area + "bay", area + "lane"})
		}
		p.spawn(always, func(p *process) {
			k.process = p
			k.live()
		})
	}
}

func (k *locker) live() {
	rollbacks := k.rollbacks
	k.owners[k.owner] = true
	defer delete(k.owners, k.owner)
	k.shaky = k.log.outlaw
	if !k.attach() {
		return
	}
	lent := len(k.names) == 1 && k.owner == "" && k.oneIn(2)
	k.request = &proto.LockRequest{Id: 1, Names: k.names, Owner: k.owner, Asked: k.timeAt(k.log)}
	if lent {
		k.do(&proto.LockCommand{Body: &proto.LockCommand_Want_{Want: &proto.LockCommand_Want{Name: k.names[0], Since: k.request.Asked}}})
	} else {
		k.ask()
	}
	for until := k.now + k.upTo(4*time.Second); k.listen() && k.fence == 0 && k.now < until; k.idle(time.Second) {
		if k.pass != nil {
			k.request.Pass, k.pass = k.pass, nil
			k.ask()
		}
	}
	if k.fence == 0 || k.over || k.now >= k.trusted {
		k.leave()
		return
	}

	k.shaky = k.shaky || k.log.outlaw || (k.owner != "" && k.rollbacks != rollbacks)
	k.until = k.trusted
	k.believe(&k.hold)
	if k.owner == "" {
		k.keepLeased(lent)
		return
	}
	k.until = forever
	k.leave()
	k.idle(15 * time.Second)
	k.until = 0 // from here on, administerLocks may unlock it
}

func (k *locker) keepLeased(lent bool) {
	deaf := k.now + k.upTo(4*time.Second)
	if !k.stormy() || !k.oneIn(3) {
		deaf = forever
	}
	for until := k.now + k.upTo(pick(k.world, time.Millisecond, time.Second, 8*time.Second)); k.now < until; k.idle(1500 * time.Millisecond) {
		if k.now > deaf {
			k.took("holder went silent")
			return // and goes on trusting its hold
		}
		if !k.listen() || k.now >= k.until {
			break
		}
		k.until = k.trusted
		if lent && k.recalled {
			lent = false
			k.took("loan recalled")
			k.relay(&proto.LockCommand_Relay{Body: &proto.LockCommand_Relay_Record{Record: &proto.LockHold{Request: k.request, Fence: k.fence}}})
		}
	}
	k.until = 0
	k.leave()
}

func (k *locker) linked() bool { return k.reaches(k.home, k.log) && k.log.era == k.era }

func (k *locker) do(c *proto.LockCommand) (result any) {
	if k.linked() {
		c.Run = k.run
		result, _ = k.commit(k.log, lockCommand(c))
	}
	return result
}

func (k *locker) attach() bool {
	k.run, _ = k.do(&proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: k.client}}).(uint64)
	attach := &proto.LockCommand_Attach{Client: k.client, Identity: users[0], Attach: &proto.LockAttach{Number: 1, Ttl: int64(ttl)}}
	k.do(&proto.LockCommand{Body: &proto.LockCommand_Attach_{Attach: attach}})
	return k.run != 0
}

func (k *locker) relay(r *proto.LockCommand_Relay) {
	k.steps++
	r.Client, r.Attach, r.Step = k.client, 1, k.steps
	k.do(&proto.LockCommand{Body: &proto.LockCommand_Relay_{Relay: r}})
}

func (k *locker) ask() {
	k.relay(&proto.LockCommand_Relay{Body: &proto.LockCommand_Relay_Request{Request: proto.Clone(k.request)}})
}

// leave ends the lease, which releases all but a kept hold, and then the run.
func (k *locker) leave() {
	k.do(&proto.LockCommand{Body: &proto.LockCommand_Expire_{Expire: &proto.LockCommand_Expire{Client: k.client, Attach: 1}}})
	k.do(&proto.LockCommand{Body: &proto.LockCommand_EndRun{EndRun: lockhub.FindRun(k.log.state, k.run).GetBeats()}})
}

// listen renews and reads the feed, if the log is in reach. It reports whether the request still stands.
func (k *locker) listen() bool {
	if k.linked() {
		k.commit(k.log, renewal(k.run, k.now, k.fed))
	}
	for k.linked() {
		encoded, _ := lockhub.Batch(k.log.state, k.run, k.fed)
		if encoded == nil {
			break
		}
		k.fed++
		batch := new(proto.FeedBatch)
		must(proto.Unmarshal(encoded, batch))
		for _, e := range batch.Events {
			k.hear(e)
		}
	}
	return !k.over
}

func (k *locker) hear(e *proto.FeedEvent) {
	switch body := e.Body.(type) {
	case *proto.FeedEvent_Renewed:
		k.trusted = time.Duration(body.Renewed) + lock.StationLease + ttl*95/100
	case *proto.FeedEvent_Grant:
		k.fence = body.Grant.Fence
	case *proto.FeedEvent_Standing:
		k.fence = max(k.fence, body.Standing.Loan)
		k.recalled = k.recalled || body.Standing.Recall
	case *proto.FeedEvent_Denial:
		k.pass = body.Denial.Pass
		k.over = k.over || k.pass == nil
		if k.over && k.fence != 0 {
			k.took("holder evicted")
		}
	case *proto.FeedEvent_Detached, *proto.FeedEvent_Unlendable:
		k.over = true
	}
}

func parties(l *log, prefix string) []*proto.LockParty { return listLocks(l.state, prefix).Parties }

// administerLocks sets limits, and ends the kept holds that their owners have done with: by an unlock, or by force.
func (p *process) administerLocks() {
	for ; ; p.idle(time.Second) {
		area := pick(p.world, areas...)
		l := p.route(p.hubs, area)
		if !p.reaches(p.hubs, l) {
			continue
		}
		if p.oneIn(4) {
			limit := &proto.LockLimit{Name: area + "pool", Limit: uint32(p.IntN(3))}
			p.apply(l, func(rules logside.Log) any { return rules.Locks.SetLimit(limit) })
		}
		left := slices.DeleteFunc(parties(l, area), func(party *proto.LockParty) bool { return party.Owner == "" || p.owners[party.Owner] })
		for _, party := range left {
			if party.Fence != 0 && p.oneIn(4) && p.up(l) {
				force := &proto.LockForce{Name: party.Name, Fence: party.Fence, Why: "stuck"}
				p.apply(l, func(rules logside.Log) any { return rules.Locks.Force(force, "admin") })
				continue
			}
			p.unlock(l, party, lockhub.Counter(l.state))
		}
	}
}

// unlock is for an owner that has not asked for the lock since the basis was read. It reports whether the log said yes.
func (p *process) unlock(l *log, party *proto.LockParty, basis uint64) bool {
	unlock := &proto.LockUnlock{Identity: party.Identity, Owner: party.Owner, Names: []string{party.Name}, Basis: basis}
	apply := lockCommand(&proto.LockCommand{Body: &proto.LockCommand_Unlock{Unlock: unlock}})
	result, _ := p.commit(l, func(rules logside.Log) any {
		_, done := apply(rules).(*proto.LockPass)
		stays := func(other *proto.LockParty) bool { return other.Owner == party.Owner && other.Name == party.Name }
		if done && slices.ContainsFunc(parties(l, party.Name), stays) {
			p.fail("unlocks", "%v said that %s had unlocked %s, and lists it still", l, party.Owner, party.Name)
		}
		return done
	})
	return result == true
}
