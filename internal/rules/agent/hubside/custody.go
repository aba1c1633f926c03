// Package hubside holds the hubs' rules for agents: which dock has each leg that is away from home,
// a mailbox of parcels for each dock, and what each dock publishes.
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

// endorsementPage identities fit in a frame beside the parcels, even if each has as many rights as it may.
const endorsementPage = 16

var (
	holders   = kv.Table("custody/h") // leg → AgentCustody
	mailboxes = kv.Table("custody/b") // site → AgentMailbox
	parcels   = kv.Table("custody/p") // site, number → AgentParcel
	sites     = kv.Table("custody/s") // site → AgentSite
	lastSite  = kv.Table("custody/r") // the latest revision in sites
)

// Changes says which docks have news.
type Changes struct {
	Mail  []string
	Sites bool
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
	switch {
	case c.Abandon:
		if due(tx, box) {
			e.forward(box)
			e.abandon(c.Site, "was removed from the cluster")
			e.change(c.Site, func(b *proto.AgentMailbox) { b.Abandoned = true })
		}
		return nil
	case slices.Contains(box.FormerDocks, c.Dock) || c.Dock == 0:
		return fault.Conflict.Errorf("the station %s has had another data directory since this one; use that, or enrol it afresh", c.Site)
	case box.Dock != 0 && box.Dock != c.Dock:
		e.abandon(c.Site, "lost its data directory")
		e.change(c.Site, func(b *proto.AgentMailbox) { b.FormerDocks, b.Sent = append(b.FormerDocks, b.Dock), 0 })
	}
	if box.Dock != c.Dock || box.Abandoned {
		e.change(c.Site, func(b *proto.AgentMailbox) { b.Dock, b.Abandoned = c.Dock, false })
		e.Mail = append(e.Mail, c.Site)
	}
	e.discard(c.Site, c.Taken)
	if c.Publish != nil && c.Publish.Revision >= kv.Load[proto.AgentSite](tx, sites.Text(c.Site)).GetRevision() {
		e.publish(c.Site, proto.Clone(c.Publish))
	}
	for _, p := range c.Parcels {
		if p.Number > mailbox(tx, c.Site).Sent {
			if err := e.pass(c.Site, proto.Clone(p)); err != nil {
				return err
			}
			e.change(c.Site, func(b *proto.AgentMailbox) { b.Sent = p.Number })
		}
	}
	return nil
}

func mailbox(r kv.Reader, site string) *proto.AgentMailbox {
	return cmp.Or(kv.Load[proto.AgentMailbox](r, mailboxes.Text(site)), &proto.AgentMailbox{Site: site})
}

func (e entry) change(site string, change func(*proto.AgentMailbox)) {
	box := mailbox(e.tx, site)
	change(box)
	kv.Save(e.tx, mailboxes.Text(site), box)
}

// next returns a number above last. It follows the log's time, so that docks miss nothing after a restore from a backup.
func (e entry) next(last uint64) uint64 { return max(last+1, uint64(e.now)) }

func (e entry) publish(name string, site *proto.AgentSite) {
	site.Name, site.Revision, e.Sites = name, e.next(kv.Number(e.tx, lastSite)), true
	kv.SetNumber(e.tx, lastSite, site.Revision)
	kv.Save(e.tx, sites.Text(name), site)
}

// pass takes one parcel from a dock. One that the dock had no right to send is dropped.
func (e entry) pass(from string, p *proto.AgentParcel) error {
	move, notice, query, bequest := p.GetMove(), p.GetNotice(), p.GetQuery(), p.GetBequest()
	id := cmp.Or(move.GetLeg().GetId(), notice.GetId(), query.GetId(), bequest.GetLeg().GetId())
	held := e.custodyOf(id, from)
	home := homeOf(held)
	switch {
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

func (e entry) checkLuggage(p *proto.AgentParcel) error {
	for _, b := range agent.Luggage(p) {
		if !blob.Has(e.tx, b) {
			return fault.NotFound.Errorf("the hubs lack the blob %x; upload it again", b.GetHash())
		}
	}
	return nil
}

func (e entry) move(held *proto.AgentCustody, home string, p *proto.AgentParcel) error {
	if err := e.checkLuggage(p); err != nil {
		return err
	}
	move := p.GetMove()
	if first, _ := agent.Home(held.Id); move.To == first { // other docks know a leg's home only from its id
		move.To = home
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
		move.To, move.Body, move.Leg.Code = home, nil, nil
		move.Leg.Outcome = agent.Failure(proto.AgentState_AGENT_STATE_FAILED, refusal)
	}
	e.deliver(move.To, p)
	if move.To == home {
		e.tx.Delete(holders.Text(held.Id))
		return nil
	}
	if held.Holder != home {
		e.deliver(home, &proto.AgentParcel{Body: &proto.AgentParcel_Sighting{Sighting: &proto.AgentSighting{Leg: agent.Glimpse(move.Leg), Site: move.To}}})
	}
	if held.Notice != nil { // the last holder may have let the leg go before it heard
		e.deliver(move.To, &proto.AgentParcel{Body: &proto.AgentParcel_Notice{Notice: held.Notice}})
	}
	held.Holder, held.Hop = move.To, move.Leg.Hop
	kv.Save(e.tx, holders.Text(held.Id), held)
	return nil
}

func (e entry) deliver(to string, p *proto.AgentParcel) {
	e.change(to, func(box *proto.AgentMailbox) {
		if box.Abandoned && !agent.IsSite(identity.Find(e.tx, to)) {
			return
		}
		box.Last, box.Waiting, box.Abandoned = e.next(box.Last), box.Waiting+1, false
		p.Number, e.Mail = box.Last, append(e.Mail, to)
		agent.Pin(e.tx, p)
		kv.Save(e.tx, parcels.Text(to).Number(p.Number), p)
	})
}

// discard removes a dock's parcels up to a number.
func (e entry) discard(site string, upTo uint64) {
	var removed uint64
	for p := range kv.Records[proto.AgentParcel](e.tx, parcels.Text(site), parcels.Text(site).Number(upTo).End()) {
		agent.Unpin(e.tx, e.now, p)
		e.tx.Delete(parcels.Text(site).Number(p.Number))
		removed++
	}
	if removed > 0 {
		e.change(site, func(b *proto.AgentMailbox) { b.Waiting -= removed })
	}
}

// abandon tells the home of each leg that a site holds that it is lost.
func (e entry) abandon(site, why string) {
	e.discard(site, mailbox(e.tx, site).Last)
	e.publish(site, new(proto.AgentSite))
	for held := range kv.Records[proto.AgentCustody](e.tx, holders, holders.End()) {
		if home := homeOf(held); home != "" && held.Holder == site {
			lost := agent.Failure(proto.AgentState_AGENT_STATE_LOST, fault.Lost.Errorf("the station %s %s while it had the agent; run it again", site, why))
			e.deliver(home, &proto.AgentParcel{Body: &proto.AgentParcel_Move_{Move: &proto.AgentParcel_Move{
				To: home, Leg: &proto.AgentLeg{Id: held.Id, Hop: held.Hop + 1, Outcome: lost},
			}}})
			e.tx.Delete(holders.Text(held.Id))
		}
	}
}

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

// Mail returns some of what a site's dock has not had.
func Mail(r kv.Reader, site string, at *proto.AgentCursor) (*proto.AgentMail, error) {
	mail := new(proto.AgentMail)
	for _, id := range identity.Since(r, at.Identities, endorsementPage) {
		e, err := agent.Endorse(identity.LoadAuthority(r), id)
		if err != nil {
			return nil, err
		}
		mail.Identities = append(mail.Identities, e)
	}
	if kv.Number(r, lastSite) > at.Sites {
		for s := range kv.Records[proto.AgentSite](r, sites, sites.End()) {
			if s.Revision > at.Sites {
				mail.Sites = append(mail.Sites, s)
			}
		}
		slices.SortFunc(mail.Sites, func(a, b *proto.AgentSite) int { return cmp.Compare(a.Revision, b.Revision) })
	}
	// Parcels come after identities, so that a dock judges a visitor by its owner's latest rights.
	if !at.Glance && len(mail.Identities)+len(mail.Sites) == 0 && mailbox(r, site).Dock == at.Dock {
		mail.Parcels = agent.Batch(r, parcels.Text(site).Number(at.Mail+1), parcels.Text(site).End())
	}
	return mail, nil
}
