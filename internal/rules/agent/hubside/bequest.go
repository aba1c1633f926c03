package hubside

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

// maxSuccessions bounds the search for an heir, since two sites that leave at once may name each other.
const maxSuccessions = 1024

var inherited = kv.Table("custody/i") // site, the home in the ids of legs that it has inherited → 1

// bequeath passes a leg from its home, which is leaving the cluster, to its heir. A bequest of no leg only names the heir.
func (e entry) bequeath(home string, p *proto.AgentParcel) error {
	if err := e.checkLuggage(p); err != nil {
		return err
	}
	heir := p.GetBequest().Heir
	if names.Check("site", heir) != nil || heir == home {
		return nil //nolint:nilerr // the parcel is dropped, or it would hold up the outbox for ever
	}
	heir = Successor(e.tx, heir)
	var last uint64
	if p.GetBequest().Leg != nil {
		e.inherit(heir, p)
		last = mailbox(e.tx, heir).Last
	}
	e.change(home, func(box *proto.AgentMailbox) {
		box.Heir = heir
		box.HeirDisks = uint64(len(mailbox(e.tx, heir).FormerDocks))
		box.LastBequest = last
	})
	return nil
}

// inherit makes a dock the home of the leg in a bequest.
func (e entry) inherit(heir string, p *proto.AgentParcel) {
	id := p.GetBequest().GetLeg().GetId()
	first, _ := agent.Home(id)
	kv.SetNumber(e.tx, inherited.Text(heir).Text(first), 1)
	e.inheritSchedule(heir, id)
	held := kv.Load[proto.AgentCustody](e.tx, holders.Text(id))
	switch {
	case held == nil:
	case held.Holder == heir: // it was visiting there, and so is at home now
		e.tx.Delete(holders.Text(id))
	default:
		held.Heir = heir
		kv.Save(e.tx, holders.Text(id), held)
	}
	e.deliver(heir, p)
}

// forward passes on to a removed site's heir the legs that came to that site as their home, too late to be taken.
func (e entry) forward(box *proto.AgentMailbox) {
	if box.Heir == "" {
		return
	}
	heir := Successor(e.tx, box.Heir)
	for p := range kv.Records[proto.AgentParcel](e.tx, parcels.Text(box.Site), parcels.Text(box.Site).End()) {
		if p.GetBequest() != nil {
			e.inherit(heir, p)
			continue
		}
		move := p.GetMove()
		if move == nil {
			continue
		}
		// A visitor is on record as held by that site. A leg that was coming home is not.
		held := kv.Load[proto.AgentCustody](e.tx, holders.Text(move.Leg.Id))
		if held.GetHolder() != box.Site {
			e.deliver(heir, p)
		}
	}
}

// Successor returns the site that answers for a site's agents. That is the site itself, unless it has handed them over and gone.
func Successor(r kv.Reader, site string) string {
	for range maxSuccessions {
		heir := mailbox(r, site).Heir
		if heir == "" || agent.IsSite(identity.Find(r, site)) {
			break
		}
		site = heir
	}
	return site
}

// AwaitedHeir returns the dock that has yet to take some of what a site has bequeathed, or "".
func AwaitedHeir(r kv.Reader, site string) string {
	box := mailbox(r, site)
	if box.Heir == "" || r.Get(parcels.Text(box.Heir).Number(box.LastBequest)) == nil {
		return ""
	}
	return box.Heir
}
