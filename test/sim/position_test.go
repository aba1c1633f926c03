package sim

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/clientside"
	"github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/lock/stationside"
)

// part is the state of one side's rules. It never changes, so positions share it.
type part[T any] struct {
	rules *T
	hash  fingerprint
}

func newPart[T any](rules *T) part[T] { return part[T]{rules, deepHash(rules)} }

// position is a whole cluster of 2 stations and 2 clients, with one lock. A move changes a shallow copy,
// so it must replace a slice, and never write to one.
type position struct {
	now      time.Duration
	log      part[kv.Memory]
	watch    part[hubside.Watch]
	stations [2]part[stationside.Station]
	clients  [2]part[clientside.Client]

	// Every proposal so far, in order of their encoding. Any can commit at any time, again and again or never.
	proposed []offer
	faults   int // so far
	// A client's link in use, and the one before, on which its station may still hear it.
	links     [2][2]wire
	dialled   [2]int
	tickets   [2]clientside.Ticket
	fences    [2]uint64 // of the holds that have been granted
	lastFence uint64

	failure error
}

type offer struct {
	command   unique.Handle[string]
	committed bool
}

func (o offer) decode() *proto.LockCommand {
	return decode[proto.LockCommand]([]byte(o.command.Value()))
}

// wire is a link, with the messages that are on it.
type wire struct {
	id       stationside.Link // 0 if the station has no such link
	site     int
	up, down []string
}

func (p *position) time() lock.Time {
	return lock.Time{Awake: p.now, Elapsed: p.now, Wall: epoch + int64(p.now)}
}

func (p *position) hash() fingerprint {
	b := make([]byte, 0, 2048)
	add := func(numbers ...uint64) {
		for _, n := range numbers {
			b = binary.AppendUvarint(b, n)
		}
	}
	add(uint64(p.now), uint64(p.faults), p.lastFence, uint64(len(p.proposed)))
	for _, h := range []fingerprint{p.log.hash, p.watch.hash, p.stations[0].hash, p.stations[1].hash, p.clients[0].hash, p.clients[1].hash} {
		add(h[:]...)
	}
	for _, command := range p.proposed {
		add(maphash.Comparable(hashSeeds[0], command))
	}
	for i, links := range p.links {
		add(uint64(p.dialled[i]), uint64(p.tickets[i]), p.fences[i])
		for _, l := range links {
			add(uint64(l.id), uint64(l.site), uint64(len(l.up)), uint64(len(l.down)))
			for _, message := range slices.Concat(l.up, l.down) {
				add(uint64(len(message)))
				b = append(b, message...)
			}
		}
	}
	return digest(b)
}

func (p *position) propose(commands []*proto.LockCommand) {
	for _, c := range commands {
		data := string(encode(c))
		i, known := slices.BinarySearchFunc(p.proposed, data, func(o offer, s string) int { return strings.Compare(o.command.Value(), s) })
		if !known {
			p.proposed = slices.Insert(slices.Clip(p.proposed), i, offer{command: unique.Make(data)})
		} else if p.proposed[i].committed {
			p.proposed = slices.Clone(p.proposed)
			p.proposed[i].committed = false
		}
	}
}

func (p *position) apply(c *proto.LockCommand) any {
	state := p.log.rules.Clone()
	entry := hubside.Begin(state, p.time().Wall)
	result, err := entry.Apply(c)
	must(err)
	entry.End()
	p.log = newPart(state)
	return result
}

func (p *position) commit(i int) {
	p.proposed = slices.Clone(p.proposed)
	p.proposed[i].committed = true
	p.apply(p.proposed[i].decode())
}

func (p *position) station(site int, input func(*stationside.Station)) {
	rules := deepCopy(p.stations[site].rules)
	input(rules)
	effects := rules.Flush(p.time())
	for _, send := range effects.Sends {
		for i := range p.links {
			if l := &p.links[i][0]; l.id == send.Link {
				l.down = append(slices.Clip(l.down), string(encode(send.Down)))
			}
		}
	}
	p.propose(effects.Proposals)
	p.stations[site] = newPart(rules)
}

func (p *position) client(i int, input func(*clientside.Client)) {
	rules := deepCopy(p.clients[i].rules)
	input(rules)
	effects := rules.Take()
	for _, event := range effects.Events {
		if p.fences[i] = event.Fence; event.Err != nil {
			p.tickets[i] = 0
		} else if event.Fence <= p.lastFence {
			p.failure = fmt.Errorf("fences: %d comes after %d", event.Fence, p.lastFence)
		}
		p.lastFence = max(p.lastFence, event.Fence)
	}
	if l := &p.links[i][0]; l.id != 0 {
		for _, up := range effects.Sends {
			l.up = append(slices.Clip(l.up), string(encode(up)))
		}
	}
	if effects.Move {
		p.retire(i)
	}
	if p.clients[i] = newPart(rules); p.holds(0) && p.holds(1) {
		p.failure = fmt.Errorf("exclusion: both clients hold the lock, with the fences %v", p.fences)
	}
}

func (p *position) holds(i int) bool {
	return p.fences[i] != 0 && p.clients[i].rules.Trust(p.time()) > 0
}

// retire makes the link in use the one before. Any older one goes silent.
func (p *position) retire(i int) {
	if l := p.links[i][0]; l.id != 0 {
		p.links[i] = [2]wire{1: {id: l.id, site: l.site, up: l.up}}
	}
}

func (p *position) dial(i, site int) {
	p.retire(i)
	p.dialled[i]++
	p.links[i][0] = wire{id: stationside.Link(2*p.dialled[i] + i), site: site}
	p.client(i, func(c *clientside.Client) { c.Linked(p.time()) })
}

func (p *position) lock(i int, r *proto.LockRequest) {
	r.Names = []string{"lift"}
	p.client(i, func(c *clientside.Client) {
		var err error
		p.tickets[i], err = c.Lock(p.time(), r)
		must(err)
	})
}

func (p *position) release(i int) {
	ticket := p.tickets[i]
	p.tickets[i], p.fences[i] = 0, 0
	p.client(i, func(c *clientside.Client) { c.Release(p.time(), ticket) })
}

func (p *position) deliverUp(i, age int) {
	l := &p.links[i][age]
	up := decode[proto.LockUp]([]byte(l.up[0]))
	l.up = l.up[1:]
	p.station(l.site, func(s *stationside.Station) { must(s.Receive(p.time(), l.id, caller, up)) })
}

func (p *position) deliverDown(i int) {
	l := &p.links[i][0]
	down := decode[proto.LockDown]([]byte(l.down[0]))
	l.down = l.down[1:]
	p.client(i, func(c *clientside.Client) { c.Receive(p.time(), down) })
}

// hangUp closes the station's end of a link. What it has sent may still arrive.
func (p *position) hangUp(i, age int) {
	l := p.links[i][age]
	p.links[i][age] = wire{down: l.down}
	p.station(l.site, func(s *stationside.Station) { s.Closed(p.time(), l.id) })
}

func (p *position) batch(site int) []byte {
	run, fed := p.stations[site].rules.Position()
	data, _ := hubside.Batch(p.log.rules, run, fed)
	return data
}

func (p *position) feed(site int) {
	batch := decode[proto.FeedBatch](p.batch(site))
	p.station(site, func(s *stationside.Station) { must(s.Feed(p.time(), batch)) })
}

// restart replaces a station's process.
func (p *position) restart(site int) {
	for i := range p.links {
		for age, l := range p.links[i] {
			if l.site == site {
				p.links[i][age] = wire{down: l.down}
			}
		}
	}
	p.stations[site] = newPart(stationside.New(0))
	run := p.apply(&proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: fmt.Sprint("station", site)}})
	p.station(site, func(s *stationside.Station) { s.Start(p.time(), run.(uint64)) })
}

// wait lets whole seconds pass with nothing delivered. The leader looks throughout, and the others at the end.
func (p *position) wait(seconds int) {
	watch := deepCopy(p.watch.rules)
	for range seconds {
		p.now += time.Second
		p.propose(watch.Look(p.log.rules, p.now))
	}
	p.watch = newPart(watch)
	for i := range 2 {
		p.station(i, func(s *stationside.Station) { s.Tick(p.time()) })
		p.client(i, func(c *clientside.Client) { c.Tick(p.time()) })
	}
}

// move is one step of the search.
type move struct {
	what  string
	who   int
	offer *offer
	fault bool
	do    func(*position)
}

func (m move) String() string {
	if m.offer != nil {
		return fmt.Sprintf("the log commits {%v}", m.offer.decode())
	}
	return fmt.Sprintf(m.what, m.who)
}

// moves returns all that can happen next. Loss, delay and reordering need no moves of their own, and are not
// counted as faults: they are the moves that a line of the search leaves out, or puts off.
func (p *position) moves() (all []move) {
	fault := false
	add := func(possible bool, what string, who int, do func(*position)) {
		if possible {
			all = append(all, move{what: what, who: who, fault: fault, do: do})
		}
	}
	for i := range 2 {
		add(p.tickets[i] == 0, "client %d asks", i, func(p *position) { p.lock(i, new(proto.LockRequest)) })
		add(p.tickets[i] == 0, "client %d tries", i, func(p *position) { p.lock(i, &proto.LockRequest{Try: true}) })
		add(p.tickets[i] != 0, "client %d releases or cancels", i, func(p *position) { p.release(i) })
		add(len(p.links[i][0].down) > 0, "client %d hears its station", i, func(p *position) { p.deliverDown(i) })
		add(len(p.links[i][0].up) > 0, "client %d is heard", i, func(p *position) { p.deliverUp(i, 0) })
		add(len(p.links[i][1].up) > 0, "client %d is heard on its old link", i, func(p *position) { p.deliverUp(i, 1) })
		add(p.batch(i) != nil, "station %d is fed", i, func(p *position) { p.feed(i) })
	}
	for i := range p.proposed {
		all = append(all, move{offer: &p.proposed[i], fault: p.proposed[i].committed, do: func(p *position) { p.commit(i) }})
	}
	fault = true
	for i := range 2 {
		add(true, "client %d dials station 0", i, func(p *position) { p.dial(i, 0) })
		add(true, "client %d dials station 1", i, func(p *position) { p.dial(i, 1) })
		add(p.links[i][0].id != 0, "client %d has its link closed", i, func(p *position) { p.hangUp(i, 0) })
		add(p.links[i][1].id != 0, "client %d has its old link closed", i, func(p *position) { p.hangUp(i, 1) })
		add(true, "station %d restarts", i, func(p *position) { p.restart(i) })
	}
	// Less than a TTL, and more than a station's lease and a TTL together.
	for _, seconds := range []int{1, 9} {
		add(true, "%d s pass", seconds, func(p *position) { p.wait(seconds) })
	}
	return all
}
