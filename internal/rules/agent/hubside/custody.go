// Package hubside holds the hubs' rules for agents: which dock has each leg that is away from home,
// a mailbox of parcels for each dock, and what each dock publishes. Package agent defines those words.
// It writes the keys under "custody/" and pins blobs, through the transaction that it is given, and reads the
// identities and the version of the rules. It does no I/O, and its only time is the log's.
//
// Invariants: a dock's parcels take effect once each, in their order. A leg with no record here is in its home's
// custody. Custody changes only by a move from the holder, or when the holder is given up; it never times out.
// A leg's home is the dock in its id, until that dock is removed and bequeaths it to another.
package hubside

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

var (
	holders   = kv.Table("custody/h") // leg → AgentCustody
	mailboxes = kv.Table("custody/b") // site → AgentMailbox
	parcels   = kv.Table("custody/p") // site, number → AgentParcel
	sites     = kv.Table("custody/s") // site → AgentSite
	lastSite  = kv.Table("custody/r") // the latest revision in sites
)

// Changes says who has news.
type Changes struct {
	Mail  []string
	Sites bool
	// LostSchedules are those whose owners have yet to be told.
	LostSchedules []*proto.AgentScheduleStatus
}

// entry is the application of one command.
type entry struct {
	tx  kv.Txn
	now int64
	*Changes
}

// Apply carries out a command, and adds to changes. After an error, the same command can be tried again.
func Apply(tx kv.Txn, now int64, c *proto.AgentCommand, changes *Changes) error {
	e := entry{tx, now, changes}
	box := mailbox(tx, c.Site)
	if c.Abandon {
		if due(tx, box) {
			e.forward(box)
			e.abandon(c.Site, "was removed from the cluster")
			e.change(c.Site, func(b *proto.AgentMailbox) { b.Abandoned = true })
		}
		return nil
	}
	if err := e.recognise(box, c); err != nil {
		return err
	}
	e.discard(c.Site, c.Taken)
	// A publication names the revision that it replaces, so that a late copy cannot undo a newer one.
	if c.Publish != nil && c.Publish.Revision >= Offer(tx, c.Site).GetRevision() {
		e.publish(c.Site, proto.Clone(c.Publish))
	}
	for _, p := range c.Parcels {
		if p.Number <= mailbox(tx, c.Site).Sent { // a repeat
			continue
		}
		if err := e.pass(c.Site, proto.Clone(p)); err != nil {
			return err
		}
		e.change(c.Site, func(b *proto.AgentMailbox) { b.Sent = p.Number })
	}
	return nil
}

// recognise makes the sender of a command the dock of its site, whose mailbox this was before the command.
//
// A dock is known by a random number that lasts as long as its data directory. So a new number means that the site
// has lost the legs that it held. The old dock is refused from then on, since their homes have been told so.
func (e entry) recognise(box *proto.AgentMailbox, c *proto.AgentCommand) error {
	if slices.Contains(box.FormerDocks, c.Dock) || c.Dock == 0 {
		return fault.Conflict.Errorf("the station %s has had another data directory since this one; use that, or enrol it afresh", c.Site)
	}
	if box.Dock != 0 && box.Dock != c.Dock {
		e.abandon(c.Site, "lost its data directory")
		e.change(c.Site, func(b *proto.AgentMailbox) {
			b.FormerDocks = append(b.FormerDocks, b.Dock)
			b.Sent = 0
		})
	}
	if box.Dock != c.Dock || box.Abandoned {
		e.change(c.Site, func(b *proto.AgentMailbox) {
			b.Dock = c.Dock
			b.Abandoned = false
		})
		e.Mail = append(e.Mail, c.Site)
	}
	return nil
}

// pass takes one parcel from a dock. One that the dock had no right to send is dropped.
func (e entry) pass(from string, p *proto.AgentParcel) error {
	move := p.GetMove()
	notice := p.GetNotice()
	query := p.GetQuery()
	bequest := p.GetBequest()
	id := cmp.Or(move.GetLeg().GetId(), notice.GetId(), query.GetId(), bequest.GetLeg().GetId())
	held := e.custodyOf(id, from)
	home := homeOf(held)
	switch {
	case aboutSchedules(p) && ruleset.Has(e.tx, 2):
		e.noteSchedules(from, p)
	case query != nil && ruleset.Has(e.tx, 2):
		e.answer(from, held, query)
	case bequest != nil && (from == home || bequest.Leg == nil) && ruleset.Has(e.tx, 2):
		return e.bequeath(from, p)
	case notice != nil && from == home && held.Holder != home:
		held.Notice = notice
		kv.Save(e.tx, holders.Text(id), held)
		e.deliver(held.Holder, p)
	case move != nil && from == held.Holder && move.Leg.Hop > held.Hop:
		return e.move(held, home, p)
	}
	return nil
}

// custodyOf returns the record of a leg that a dock speaks of. If there is none, the leg is at its home.
func (e entry) custodyOf(id, from string) *proto.AgentCustody {
	if held := kv.Load[proto.AgentCustody](e.tx, holders.Text(id)); held != nil {
		return held
	}
	home, _ := agent.Home(id) // "" if the id is malformed, which is no sender's name
	if e.tx.Get(inherited.Text(from).Text(home)) != nil {
		return &proto.AgentCustody{Id: id, Holder: from, Heir: from}
	}
	return &proto.AgentCustody{Id: id, Holder: home}
}

// homeOf returns the dock that keeps a leg's result.
func homeOf(held *proto.AgentCustody) string {
	home, _ := agent.Home(held.Id)
	return cmp.Or(held.Heir, home)
}

// checkLuggage returns an error unless the hubs have every blob that a parcel refers to.
func (e entry) checkLuggage(p *proto.AgentParcel) error {
	for _, b := range agent.Luggage(p) {
		if !blob.Has(e.tx, b) {
			return fault.NotFound.Errorf("the hubs lack the blob %x; upload it again", b.GetHash())
		}
	}
	return nil
}

// move passes custody of a leg to the dock that its holder names.
func (e entry) move(held *proto.AgentCustody, home string, p *proto.AgentParcel) error {
	if err := e.checkLuggage(p); err != nil {
		return err
	}
	move := p.GetMove()
	if first, _ := agent.Home(held.Id); move.To == first { // other docks know a leg's home only from its id
		move.To = home
	} else if id := identity.Find(e.tx, move.To); id.GetRevoked() { // its sender had yet to hear
		move.To = cmp.Or(e.standIn(id), move.To)
	}
	// A leg that cannot go on goes home, which always has room for its own. So no mailbox holds up another.
	var refusal error
	switch {
	case move.To == home:
	case names.Check("site", move.To) != nil || !agent.IsSite(identity.Find(e.tx, move.To)):
		refusal = agent.NoSite(move.To)
	case mailbox(e.tx, move.To).Waiting >= agent.MaxQueued:
		refusal = fault.Full.Errorf("%d agents are on their way to %s, which is the limit; check that station", agent.MaxQueued, move.To)
	}
	if refusal != nil {
		move.To = home
		move.Body = nil
		move.Leg.Code = nil
		move.Leg.Outcome = agent.Failure(proto.AgentState_AGENT_STATE_FAILED, refusal)
	}
	e.deliver(move.To, p)
	if move.To == home {
		e.tx.Delete(holders.Text(held.Id))
		return nil
	}
	if held.Holder != home {
		sighting := &proto.AgentSighting{Leg: agent.Glimpse(move.Leg), Site: move.To}
		e.deliver(home, &proto.AgentParcel{Body: &proto.AgentParcel_Sighting{Sighting: sighting}})
	}
	if held.Notice != nil { // the last holder may have let the leg go before it heard
		e.deliver(move.To, &proto.AgentParcel{Body: &proto.AgentParcel_Notice{Notice: held.Notice}})
	}
	held.Holder = move.To
	held.Hop = move.Leg.Hop
	kv.Save(e.tx, holders.Text(held.Id), held)
	return nil
}

// standIn returns another station of a revoked one's site, or "". That passes a leg on if it has no worker for it.
func (e entry) standIn(revoked *proto.Identity) (name string) {
	for _, station := range identity.Stations(e.tx, identity.SiteOf(revoked)) {
		name = station.Name
		if offer := Offer(e.tx, name); offer != nil && !offer.Silent {
			break
		}
	}
	return name
}

// abandon tells the home of each leg that a site holds that it is lost, and gives up the site's schedules.
func (e entry) abandon(site, why string) {
	e.discard(site, mailbox(e.tx, site).Last)
	e.publish(site, new(proto.AgentSite))
	e.loseSchedules(site, why)
	for held := range kv.Records[proto.AgentCustody](e.tx, holders, holders.End()) {
		home := homeOf(held)
		if home == "" || held.Holder != site {
			continue
		}
		reason := fault.Lost.Errorf("the station %s %s while it had the agent; run it again", site, why)
		lost := &proto.AgentLeg{Id: held.Id, Hop: held.Hop + 1, Outcome: agent.Failure(proto.AgentState_AGENT_STATE_LOST, reason)}
		e.deliver(home, &proto.AgentParcel{Body: &proto.AgentParcel_Move_{Move: &proto.AgentParcel_Move{To: home, Leg: lost}}})
		e.tx.Delete(holders.Text(held.Id))
	}
}

// due reports whether a mailbox's site has left the cluster, and is yet to be abandoned.
func due(r kv.Reader, box *proto.AgentMailbox) bool {
	return !box.Abandoned && !agent.IsSite(identity.Find(r, box.Site))
}

// Removed returns the sites that have left the cluster, and are yet to be abandoned.
func Removed(r kv.Reader) (names []string) {
	for box := range kv.Records[proto.AgentMailbox](r, mailboxes, mailboxes.End()) {
		if due(r, box) {
			names = append(names, box.Site)
		}
	}
	return names
}
