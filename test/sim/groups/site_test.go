package groups

// This file moves the prefix, and keeps the hubs' copy. It is brief, since the simulator of placing tries that part harder.

import (
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/place/logside"
	"github.com/baton/baton/test/sim/seeded"
)

func (w *world) startSite() {
	w.Spawn(seeded.Always, w.renew)
	w.Spawn(seeded.Always, w.attend)
	w.Spawn(func() bool { return w.stormy() && !w.frozen }, w.orderMoves)
}

// uplink is the site's link to the hubs.
func (w *world) uplink() *link { return w.east.wingTo(place.Hubs).link }

// renew keeps the station's lease at the hubs, by which they know that it is in reach, and has them tend its moves.
func (w *world) renew() {
	lockCommand := func(c *proto.LockCommand) any {
		return w.apply(w.hubs, func(rules logside.Log) any {
			result, err := rules.Locks.Apply(c)
			seeded.Must(err)
			return result
		})
	}
	run := lockCommand(&proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: siteName}}).(uint64)
	for ; ; w.Sleep(3 * time.Second) {
		if w.uplink().alive() {
			renewal := &proto.LockCommand_Renew{Sent: int64(w.Now), Fed: ^uint64(0)}
			lockCommand(&proto.LockCommand{Run: run, Body: &proto.LockCommand_Renew_{Renew: renewal}})
		}
		if hubside.Due(w.hubs.state, w.clock()) {
			w.tell(w.hubs, &proto.PlaceCommand{Body: &proto.PlaceCommand_Tend{Tend: true}})
		}
	}
}

func (w *world) orderMoves() {
	for w.Sleep(time.Millisecond); ; w.Sleep(3*time.Second + w.UpTo(12*time.Second)) {
		order := &proto.PlaceOrder{Prefix: prefix, Site: siteName}
		if w.decider(local) == w.site {
			order.Site = place.Hubs
		}
		if w.up(w.hubs) {
			refusal := w.apply(w.hubs, func(rules logside.Log) any { return hubside.Hubs{Log: rules}.Order(owner, order) })
			w.Say("order: %s to %s: %v", prefix, place.Title(order.Site), refusal)
			w.noteTable()
		}
	}
}

// noteTable follows a command that may have changed the hubs' table.
func (w *world) noteTable() {
	before := w.decider(local)
	if table := place.Table(w.hubs.state); table.Revision != w.table.Revision {
		w.table = table
	}
	if after := w.decider(local); after != before {
		w.Took("prefix moved to " + after.String())
	}
}

// tell commits a command about placements.
func (w *world) tell(l *log, c *proto.PlaceCommand) (result any, answered bool) {
	return w.commit(l, func(rules logside.Log) any {
		apply := rules.ApplyAtSite
		if l == w.hubs {
			apply = hubside.Hubs{Log: rules}.Apply
			defer w.noteTable()
		}
		result, err := apply(proto.Clone(c))
		seeded.Must(err)
		return result
	})
}

// cross is the way over a link. It reports whether that has lasted.
func (w *world) cross(k *link) bool {
	w.Sleep(w.latency())
	return k.alive()
}

// attend does all of the site's dealings with the hubs, in turn.
func (w *world) attend() {
	var (
		met  *link // the link on which the copy was last asked after
		seen int   // how many commands both logs had applied when there was last nothing to do
	)
	for ; ; w.Idle(600 * time.Millisecond) {
		k := w.uplink()
		applied := w.hubs.applied + w.site.applied
		if !k.alive() || (k == met && applied == seen) {
			continue
		}
		if w.poll(k) && w.ship(k, w.site, w.hubs, k != met) && w.ship(k, w.hubs, w.site, false) && w.post(k) {
			met, seen = k, applied
		}
	}
}

// poll takes the site's report to the hubs, and their table back. Like ship and post, it reports whether all went well.
func (w *world) poll(k *link) (ok bool) {
	report := logside.Report(w.site.state)
	report.Site = siteName
	if hubside.IsNews(w.hubs.state, report) {
		if _, ok := w.tell(w.hubs, &proto.PlaceCommand{Body: &proto.PlaceCommand_Report{Report: report}}); !ok {
			return false
		}
	}
	table := w.table
	if table.Revision <= place.Table(w.site.state).Revision {
		return true
	}
	if w.cross(k) {
		_, ok = w.tell(w.site, &proto.PlaceCommand{Body: &proto.PlaceCommand_Follow{Follow: table}})
	}
	return ok
}

// ship sends a round if one is due, or in any case if the other log's copy may have gone back.
func (w *world) ship(k *link, from, to *log, inDoubt bool) bool {
	for s := range logside.Outbound(from.state, to.name) {
		if inDoubt || s.Confirmed < place.Version(from.state, prefix) || (s.Move != 0 && s.Ahead != s.Move) {
			return w.round(k, from, to, from.state.Clone(), s) // a round is read from one state, however long it takes
		}
	}
	return true
}

func (w *world) round(k *link, from, to *log, state *kv.Memory, s *proto.Stake) bool {
	theirs := &proto.Position{Prefix: prefix, Source: logside.Source(state, s), Reaches: grouphub.Reaches(state, prefix)}
	if !w.cross(k) || logside.Position(to.state, from.name, theirs) != nil {
		return false
	}
	reached := map[uint64]uint64{}
	for _, reach := range theirs.Reaches {
		reached[reach.Id] = reach.Last
	}
	round := logside.Plan(state, s, theirs.Copy, w.Uint64()|1)
	var copied *proto.Copy
	for part := range round.Shipments(seeded.Pick(w, 400, 1<<16, 1<<16), func(id uint64) uint64 { return reached[id] }) {
		part.From = from.name
		result, _ := w.tell(to, &proto.PlaceCommand{Body: &proto.PlaceCommand_Shipment{Shipment: part}})
		if copied, _ = result.(*proto.Copy); copied == nil || !k.alive() {
			return false
		}
	}
	c := round.Confirmation()
	c.Ahead = s.Move
	if copied.Source != c.Source || copied.Version < c.Version || !w.cross(k) {
		return false
	}
	w.Say("%v has the round of version %d", to, c.Version)
	_, ok := w.tell(from, &proto.PlaceCommand{Body: &proto.PlaceCommand_Confirmation{Confirmation: c}})
	return ok
}

// post brings the hubs what the site has for inboxes.
func (w *world) post(k *link) bool {
	page := grouphub.Letters(w.site.state)
	if len(page) == 0 {
		return true
	}
	letters := &proto.Letters{Site: siteName, Letters: page}
	if _, ok := w.tell(w.hubs, &proto.PlaceCommand{Body: &proto.PlaceCommand_Letters{Letters: letters}}); !ok || !w.cross(k) {
		return false
	}
	_, ok := w.tell(w.site, &proto.PlaceCommand{Body: &proto.PlaceCommand_Posted{Posted: page[len(page)-1].Number}})
	return ok
}
