package groups

// This file models what a station does around its spool, after role/station/groups.go and groups_relay.go.

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/group/stationside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/logside"
	"github.com/baton/baton/test/sim/seeded"
)

type station struct {
	name string
	// life rises with each crash.
	life                int
	downUntil, cutUntil time.Duration
	table               *proto.Places
	// synced is what a power cut leaves of disk.
	disk, synced *kv.Memory
	spoolLimit   int
	spool        *stationside.Spool
	wings        []*wing
}

// wing is a station's dealings with one log.
type wing struct {
	station *station
	log     *log
	link    *link
	// batches are those that have no answer, in the order in which they came.
	batches []*batch
	recent  stationside.Recent
	watches []*watch
}

// batch comes from a client's link, or else from the spool.
type batch struct {
	send *proto.GroupSend
	from *link
	done func(*proto.GroupSent)
}

// trueClock is for batches whose times need no correction.
type trueClock struct{}

func (trueClock) Save(*proto.GroupSend) {}
func (trueClock) Load(*proto.GroupSend) {}

func (st *station) logOf(ref group.Ref) string { return place.SiteOf(st.table, ref.Name) }

func (st *station) wingTo(log string) *wing {
	if log == place.Hubs {
		return st.wings[0]
	}
	return st.wings[1]
}

// owner returns the wing for the log that decides a group.
func (st *station) owner(name string) *wing { return st.wingTo(st.logOf(group.Ref{Name: name})) }

// source returns the wing that a group is read from. For another site's that is the hubs' copy.
func (st *station) source(name string) *wing {
	if st.name != siteName {
		return st.wingTo(place.Hubs)
	}
	return st.owner(name)
}

func (w *world) foundStations() {
	for _, name := range []string{siteName, "west"} {
		st := &station{name: name, table: w.table, disk: new(kv.Memory), synced: new(kv.Memory)}
		st.spoolLimit = seeded.Pick(w, 4<<10, 1<<20, 1<<20)
		w.stations = append(w.stations, st)
	}
	w.east, w.west = w.stations[0], w.stations[1]
	for _, st := range w.stations {
		w.boot(st)
		w.Spawn(seeded.Always, func() { w.keepLinked(st) })
	}
}

// boot gives a station what it has at its start.
func (w *world) boot(st *station) {
	memory := stationside.Recent{Limit: seeded.Pick(w, 1<<10, 1<<20)}
	st.wings = []*wing{{station: st, log: w.hubs, recent: memory}, {station: st, log: w.site, recent: memory}}
	st.spool = &stationside.Spool{Station: st.name, Nonce: w.Uint64(), Limit: st.spoolLimit, LogOf: st.logOf, Clock: trueClock{}}
	seeded.Must(st.spool.Recover(st.disk))
	w.deliver(st)
}

func (w *world) reaches(g *wing) bool {
	st := g.station
	switch {
	case w.Now < st.downUntil || !w.up(g.log):
		return false
	case g.log == w.site && st == w.east:
		return true
	case g.log == w.site && w.Now < w.east.cutUntil: // the tunnel has two halves
		return false
	}
	return w.Now >= st.cutUntil && w.up(w.hubs)
}

// keepLinked mends a station's links, and has it follow the table.
func (w *world) keepLinked(st *station) {
	for ; ; w.Idle(700 * time.Millisecond) {
		for _, g := range st.wings {
			if !g.link.alive() && w.reaches(g) {
				w.relink(g)
			}
		}
		if st.table != w.table && st.wingTo(place.Hubs).link.alive() {
			w.follow(st)
		}
	}
}

// relink starts again from the oldest batch, but for those of clients that have left.
func (w *world) relink(g *wing) {
	g.link = new(link)
	g.batches = slices.DeleteFunc(g.batches, func(b *batch) bool { return b.from != nil && b.from.broken })
	for _, b := range g.batches {
		w.launch(g, b)
	}
	for _, watch := range g.watches {
		w.request(g, watch)
	}
}

// follow takes the hubs' table, and sends back the batches of groups that have gone to another log.
func (w *world) follow(st *station) {
	st.table = w.table
	for _, g := range st.wings {
		g.batches = slices.DeleteFunc(g.batches, func(b *batch) bool {
			gone := st.owner(b.send.Origin.Group) != g
			if gone {
				w.Took("batch rerouted")
				b.done(&proto.GroupSent{Resend: true})
			}
			return gone
		})
	}
	st.spool.Reroute()
	w.deliver(st)
}

// accept takes a batch from a client.
func (w *world) accept(from *line, send *proto.GroupSend) {
	st := from.station
	count, err := group.CheckSend(send)
	seeded.Must(err)
	ticket := send.Ticket
	store := send.Store
	answer := func(sent *proto.GroupSent) {
		sent.Ticket = ticket
		w.answer(from, sent)
	}
	send.Ticket = 0
	send.Store = false
	send.Routed = true
	switch {
	case w.unlucky():
		w.Took("station pushed back")
		answer(&proto.GroupSent{Resend: true})
	case store:
		answer(st.spool.Store(st.disk, stationside.Offer{Send: send, Last: send.First + count - 1, From: from}))
		st.synced = st.disk.Clone()
		w.deliver(st)
	default:
		w.relay(st.owner(send.Origin.Group), &batch{send: send, from: from.link, done: answer})
	}
}

// deliver hands the spool's batches to the relays.
func (w *world) deliver(st *station) {
	due, err := st.spool.Deliver(st.disk)
	seeded.Must(err)
	life := st.life
	for _, d := range due {
		if len(d.Send.After) > 0 {
			w.Took("spooled batch follows another instance")
		}
		settle := func(sent *proto.GroupSent) {
			if st.life != life {
				return
			}
			if sent.Resend {
				w.Took("route fell behind")
			}
			for _, listener := range st.spool.Settle(st.disk, d, sent) {
				w.answer(listener.(*line), sent)
			}
			w.deliver(st)
		}
		w.relay(st.wingTo(d.Log), &batch{send: d.Send, done: func(sent *proto.GroupSent) {
			w.After(time.Millisecond, func() { settle(sent) })
		}})
	}
}

func (w *world) relay(g *wing, b *batch) {
	g.batches = append(g.batches, b)
	if g.link.alive() {
		w.launch(g, b)
	}
}

// launch sends a batch to its log, as replica/groups/send.go does from there on.
func (w *world) launch(g *wing, b *batch) {
	k := g.link
	reply := func(sent *proto.GroupSent) {
		w.transmit(k, &k.down, func() {
			if i := slices.Index(g.batches, b); i >= 0 {
				g.batches = slices.Delete(g.batches, i, i+1)
				b.done(sent)
			}
		})
	}
	w.transmit(k, &k.up, func() {
		send := b.send
		if w.Now < g.log.fullUntil {
			if send.Report {
				w.Took("stored batch put off")
				w.After(time.Second, func() { reply(&proto.GroupSent{Resend: true}) })
				return
			}
			send = proto.Clone(send)
			grouphub.Refuse(send, fault.Full.Errorf("the disks are full"))
		}
		committed := w.propose(g.log, w.sending(g, send), func(result any) {
			sent := result.(*proto.GroupSent)
			if sent.Elsewhere {
				w.After(300*time.Millisecond, func() { reply(sent) })
				return
			}
			reply(sent)
		})
		if !committed { // the hub runs out of patience
			w.After(w.UpTo(time.Second), func() { k.end(w.Now) })
		}
	})
}

func (w *world) sending(g *wing, send *proto.GroupSend) command {
	return func(rules logside.Log) any {
		sent := rules.Groups.Send(send, nil) // under the latest rules, it leaves the batch as it is
		if w.Tracing() {
			w.Say("%v, from %s: %s: %v", g.log, g.station.name, describe(send), sent)
		}
		return sent
	}
}

// call is commit, through a wing.
func (w *world) call(g *wing, c command) (result any, answered bool) {
	k := g.link
	if !k.alive() || !w.cross(k) {
		return nil, false
	}
	result, answered = w.commit(g.log, c)
	return result, answered && w.cross(k)
}
