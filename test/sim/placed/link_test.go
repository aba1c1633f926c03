package placed

// This file models a station's dealings with the hubs, after station/places_poll.go, hub/places.go and places/ship.go.

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/hubside"
	"github.com/baton/baton/internal/rules/place/logside"
)

const (
	// pollLife is how often a station repeats a report that has not changed.
	pollLife = 20 * time.Second
	// drainAlone is how long a site waits for the hubs before it gives a move up.
	drainAlone = 5 * time.Second
)

// link is one pair of links between a site and a hub.
type link struct {
	site   *log
	broken bool
	// The hub has the state lagging until caughtUp.
	lagging  *kv.Memory
	caughtUp time.Duration
}

func (k *link) alive() bool { return k != nil && !k.broken }

func (k *link) end() {
	if k != nil {
		k.broken = true
	}
}

// revoked reports whether the hubs refuse a site's station, as they also do one that their backup lacked.
func (w *world) revoked(site *log) bool {
	id := identity.Find(w.hubs.state, site.name)
	return id == nil || id.Revoked
}

// cross is the way over the WAN, which is sometimes slow.
func (p *process) cross() {
	if p.stormy() && p.oneIn(40) {
		p.idle(2 * time.Second)
	}
	p.idle(30 * time.Millisecond)
}

func (p *process) keepLinked(site *log) {
	for linked := p.now; ; p.idle(time.Second) {
		switch {
		case site.link.alive():
			linked = p.now
		case p.now < site.cutUntil || !p.up(p.hubs):
			if p.now-linked > drainAlone {
				p.giveUp(site)
			}
		case p.revoked(site):
			p.apply(site, p.placeCommand(site, &proto.PlaceCommand{Body: &proto.PlaceCommand_Oust{Oust: true}}))
		default:
			p.connect(site)
		}
	}
}

// giveUp tries every stake that is moving. A station tries only those that are draining, but one may be sealed by the time of the commit.
func (p *process) giveUp(site *log) {
	for _, s := range slices.Collect(place.Stakes(site.state)) {
		if s.Move != 0 {
			mark := &proto.PlaceCommand_Mark{Prefix: s.Prefix, Number: s.Move}
			p.propose(site, &proto.PlaceCommand{Body: &proto.PlaceCommand_GiveUp{GiveUp: mark}})
		}
	}
}

func (w *world) connect(site *log) {
	k := &link{site: site, lagging: w.hubs.older}
	if w.stormy() && w.oneIn(3) {
		k.caughtUp = w.now + w.upTo(time.Second)
	}
	site.link = k
	w.spawn(k.alive, func(p *process) { p.renew(site) })
	w.spawn(k.alive, func(p *process) { p.poll(k) })
	w.spawn(k.alive, func(p *process) { p.ship(k, w.hubs, site) })
}

// renew keeps the station's lease at the hubs, by which they know that it is in reach.
func (p *process) renew(site *log) {
	var run uint64
	for r := range lockhub.Runs(p.hubs.state) {
		if r.Station == site.name {
			run = r.Id
		}
	}
	for run == 0 {
		result, _ := p.commit(p.hubs, lockCommand(&proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: site.name}}))
		run, _ = result.(uint64)
	}
	for ; ; p.sleep(2 * time.Second) {
		p.commit(p.hubs, renewal(run, p.now, ^uint64(0)))
	}
}

func renewal(run uint64, sent time.Duration, fed uint64) command {
	renew := &proto.LockCommand_Renew{Sent: int64(sent), Fed: fed}
	return lockCommand(&proto.LockCommand{Run: run, Body: &proto.LockCommand_Renew_{Renew: renew}})
}

// poll takes the site's reports to the hubs, and their tables back.
func (p *process) poll(k *link) {
	var (
		told    *proto.SiteReport
		toldAt  time.Duration
		known   uint64
		sending bool
		// compareAt is when the site next compares its tally.
		compareAt time.Duration
	)
	for ; ; p.idle(300 * time.Millisecond) {
		report := logside.Report(k.site.state)
		report.Site = k.site.name
		if proto.Equal(told, report) && place.Table(p.hubs.state).Revision <= known && p.now-toldAt < pollLife {
			continue
		}
		told = nil
		p.cross()
		sent := proto.Clone(report)
		if known == 0 {
			sent.Seen = place.Seen(k.site.table)
		}
		if hubside.IsNews(p.hubs.state, sent) {
			if _, ok := p.propose(p.hubs, &proto.PlaceCommand{Body: &proto.PlaceCommand_Report{Report: sent}}); !ok {
				continue
			}
		}
		table := place.Table(p.hubs.state)
		tally := hubside.Tally(p.hubs.state, k.site.name)
		p.cross()
		if p.now >= compareAt || !logside.HasCompared(k.site.state, tally) {
			if _, ok := p.propose(k.site, &proto.PlaceCommand{Body: &proto.PlaceCommand_Tally{Tally: tally}}); !ok {
				continue
			}
			compareAt = p.now + pollLife/2
		}
		if table.Revision > known {
			k.site.table = table
			if _, ok := p.propose(k.site, &proto.PlaceCommand{Body: &proto.PlaceCommand_Follow{Follow: table}}); !ok {
				continue
			}
			known = table.Revision
		}
		told, toldAt = report, p.now
		if !sending {
			sending = true
			p.spawn(k.alive, func(p *process) { p.ship(k, k.site, p.hubs) })
			p.spawn(k.alive, func(p *process) { p.post(k.site) })
		}
	}
}

// post brings the hubs a site's letters.
func (p *process) post(site *log) {
	for ; ; p.idle(2 * time.Second) {
		page := grouphub.Letters(site.state)
		if len(page) == 0 {
			continue
		}
		p.cross()
		letters := &proto.Letters{Site: site.name, Letters: page}
		if _, ok := p.propose(p.hubs, &proto.PlaceCommand{Body: &proto.PlaceCommand_Letters{Letters: letters}}); ok {
			p.cross()
			p.propose(site, &proto.PlaceCommand{Body: &proto.PlaceCommand_Posted{Posted: page[len(page)-1].Number}})
		}
	}
}

// route is a prefix under one source.
type route struct {
	prefix string
	source uint64
}

// progress is what the other log has said of its copy, on one link.
type progress struct {
	copied  *proto.Copy
	reached map[uint64]uint64
}

// shipper sends one log's rounds to another.
type shipper struct {
	*process
	from, to *log
	known    map[route]*progress
}

func (p *process) ship(k *link, from, to *log) {
	sh := shipper{p, from, to, map[route]*progress{}}
	for ; ; p.idle(500 * time.Millisecond) {
		state := from.state
		if from == p.hubs && p.now < k.caughtUp {
			state = k.lagging
		}
		var due []*proto.Stake
		for s := range logside.Outbound(state, to.name) {
			unasked := sh.known[route{s.Prefix, logside.Source(state, s)}] == nil
			if unasked || s.Confirmed < place.Version(state, s.Prefix) || (s.Move != 0 && s.Ahead != s.Move) {
				due = append(due, s)
			}
		}
		if len(due) > 0 {
			state = state.Clone() // a round is read from one state, however long it takes
		}
		for _, s := range due {
			if c := sh.round(state, s); c != nil {
				p.propose(from, &proto.PlaceCommand{Body: &proto.PlaceCommand_Confirmation{Confirmation: c}})
			}
		}
	}
}

// round sends a state, and returns the confirmation if the other log has taken it.
func (sh shipper) round(state *kv.Memory, s *proto.Stake) *proto.Confirmation {
	key := route{s.Prefix, logside.Source(state, s)}
	theirs := sh.known[key]
	delete(sh.known, key)
	if theirs == nil {
		position := &proto.Position{Prefix: key.prefix, Source: key.source}
		if !sh.ask(position) {
			return nil
		}
		theirs = &progress{position.Copy, map[uint64]uint64{}}
		if sh.from != sh.hubs && theirs.copied.Source == key.source && theirs.copied.Version > place.Version(state, s.Prefix) {
			sh.fail("copy", "the hubs' copy of %s is ahead of %v, whose station would stop", s.Prefix, sh.from)
		}
	}
	round := logside.Plan(state, s, theirs.copied, sh.Uint64()|1)
	c := round.Confirmation()
	sh.notePlan(key, c.Version, state)
	if !theirs.copied.Whole {
		clear(theirs.reached)
	}
	if !sh.askReaches(key, round.Reaches, theirs) || !sh.send(round, theirs) {
		return nil
	}
	if theirs.copied.Source != c.Source || theirs.copied.Version < c.Version {
		return nil
	}
	for _, reach := range c.Reaches {
		theirs.reached[reach.Id] = reach.Last
	}
	if !sh.oneIn(4) { // it was brisk
		c.Ahead = s.Move
	}
	sh.known[key] = theirs
	return c
}

func (sh shipper) ask(question *proto.Position) (answered bool) {
	sh.cross()
	err := logside.Position(sh.to.state, sh.from.name, question)
	sh.cross()
	return err == nil
}

func (sh shipper) askReaches(key route, reaches []*proto.Reach, theirs *progress) (answered bool) {
	question := &proto.Position{Prefix: key.prefix, Source: key.source}
	for _, reach := range reaches {
		if _, known := theirs.reached[reach.Id]; !known {
			question.Reaches = append(question.Reaches, proto.Clone(reach))
		}
	}
	if len(question.Reaches) > 0 && !sh.ask(question) {
		return false
	}
	for _, reach := range question.Reaches {
		theirs.reached[reach.Id] = reach.Last
	}
	return true
}

// send sends every part, since a real link has them all on their way before the first answer. It reports whether all were taken.
func (sh shipper) send(round *logside.Round, theirs *progress) (taken bool) {
	size := 1 << 16
	if sh.stormy() && sh.oneIn(2) {
		size = 200 << sh.IntN(3)
	}
	parts := slices.Collect(round.Shipments(size, func(id uint64) uint64 { return theirs.reached[id] }))
	if len(parts) > 1 {
		sh.took("round of several parts")
	}
	sh.cross()
	taken = true
	for _, part := range parts {
		part.From = sh.from.name
		result, answered := sh.propose(sh.to, &proto.PlaceCommand{Body: &proto.PlaceCommand_Shipment{Shipment: part}})
		copied, ok := result.(*proto.Copy)
		if answered && !ok {
			sh.took("shipment refused")
		}
		theirs.copied = copied
		taken = taken && answered && ok
	}
	sh.cross()
	return taken
}
