package stationside

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

var (
	outbox       = kv.Table("agent/o") // number → AgentParcel
	lastPosted   = kv.Table("agent/p")
	cursor       = kv.Table("agent/c") // AgentCursor
	knownSites   = kv.Table("agent/s") // name → AgentSite
	endorsements = kv.Table("agent/i") // name → Endorsement
)

// recoverPost finds how far the outbox has got, and what is known of other sites. A new dock takes random for its number.
func (d *Dock) recoverPost(tx kv.Txn, random uint64) {
	if Cursor(tx) == nil {
		kv.Save(tx, cursor, &proto.AgentCursor{Dock: random})
	}
	d.posted = kv.Number(tx, lastPosted)
	d.confirmed = d.posted
	for parcel := range kv.Records[proto.AgentParcel](tx, outbox, outbox.End()) {
		d.confirmed = parcel.Number - 1
		break
	}
	for site := range kv.Records[proto.AgentSite](tx, knownSites, knownSites.End()) {
		d.sites[site.Name] = site
	}
}

// Cursor returns what a dock has had from the hubs.
func Cursor(r kv.Reader) *proto.AgentCursor { return kv.Load[proto.AgentCursor](r, cursor) }

// FindEndorsement returns a dock's latest copy of an identity, or nil.
func FindEndorsement(r kv.Reader, name string) *proto.Endorsement {
	return kv.Load[proto.Endorsement](r, endorsements.Text(name))
}

// post numbers a parcel and puts it in the outbox, where it stays until the hubs have confirmed it.
func (d *Dock) post(tx kv.Txn, p *proto.AgentParcel) {
	d.posted++
	p.Number = d.posted
	d.effects.Post = true
	agent.Pin(tx, p)
	kv.Save(tx, outbox.Number(p.Number), p)
	kv.SetNumber(tx, lastPosted, p.Number)
}

// withdraw empties a parcel that has not been confirmed. The hubs take each number once, so either the leg stays or it had gone.
func (d *Dock) withdraw(tx kv.Txn, now int64, number uint64) {
	if p := kv.Load[proto.AgentParcel](tx, outbox.Number(number)); p != nil {
		agent.Unpin(tx, now, p)
		kv.Save(tx, outbox.Number(number), &proto.AgentParcel{Number: number})
	}
}

// Outgoing returns what there is to tell the hubs now.
func (d *Dock) Outgoing(r kv.Reader) *proto.AgentCommand {
	at := Cursor(r)
	c := &proto.AgentCommand{
		Dock:    at.GetDock(),
		Taken:   at.GetMail(),
		Parcels: agent.Batch(r, outbox.Number(d.confirmed+1), outbox.End()),
	}
	if own := d.publication(); !proto.Equal(own, d.sites[d.site]) {
		c.Publish = own
	}
	return c
}

// Confirmed records that the hubs have committed a command from Outgoing.
func (d *Dock) Confirmed(tx kv.Txn, now int64, c *proto.AgentCommand) {
	for _, sent := range c.Parcels {
		if sent.Number > d.confirmed {
			agent.Unpin(tx, now, kv.Load[proto.AgentParcel](tx, outbox.Number(sent.Number)))
			tx.Delete(outbox.Number(sent.Number))
			d.confirmed = sent.Number
		}
	}
}

// Receive takes in mail whose luggage is at hand. What it has had already, it passes over.
func (d *Dock) Receive(tx kv.Txn, now int64, mail *proto.AgentMail) {
	at := Cursor(tx)
	if at == nil { // the transaction has failed
		return
	}
	narrowed := map[string]bool{}
	for _, e := range mail.Identities {
		if id := agent.Endorsed(e); id.Revision > at.Identities {
			at.Identities = id.Revision
			if takesAway(agent.Endorsed(FindEndorsement(tx, id.Name)), id) {
				narrowed[id.Name] = true
			}
			kv.Save(tx, endorsements.Text(id.Name), e)
			d.noteStation(tx, id)
		}
	}
	for _, site := range mail.Sites {
		if site.Revision > at.Sites {
			at.Sites = site.Revision
			rememberOffer(tx, now, d.sites[site.Name])
			d.sites[site.Name] = site
			d.effects.Post = true
			kv.Save(tx, knownSites.Text(site.Name), site)
		}
	}
	if len(mail.Identities)+len(mail.Sites) > 0 {
		d.findSiblings(tx)
	}
	d.endBarred(tx, now, narrowed)
	if at.Past == nil && mail.Past != nil {
		at.Past = &proto.AgentPast{Docks: mail.Past.Docks, Heard: now}
	}
	for _, p := range mail.Parcels {
		if p.Number <= at.Mail || d.heir != "" { // the hubs pass on to the heir what this dock has not taken
			continue
		}
		at.Mail = p.Number
		d.effects.Post = true
		d.takeParcel(tx, now, p)
	}
	kv.Save(tx, cursor, at)
}

// takeParcel acts on one parcel from the dock's mailbox.
func (d *Dock) takeParcel(tx kv.Txn, now int64, p *proto.AgentParcel) {
	move := p.GetMove()
	switch {
	case p.GetNotice() != nil:
		if !d.IsHome(tx, p.GetNotice().Id) {
			d.heed(tx, now, p.GetNotice())
		}
	case p.GetRestored():
		d.queryAll(tx)
		d.relist(tx)
	case p.GetListed() != nil:
		d.keepLost(tx, p.GetListed())
	case p.GetUnknown() != nil:
		d.giveUp(tx, now, p.GetUnknown())
	case p.GetExpected() != nil:
		d.disown(tx, p.GetExpected())
	case p.GetBequest() != nil:
		d.inherit(tx, now, p.GetBequest())
	case p.GetSighting() != nil:
		d.Sighted(tx, p.GetSighting())
	case move.GetLeg() == nil:
		// It is empty, or of a kind that this release does not know.
	case d.IsHome(tx, move.Leg.Id):
		d.comeHome(tx, now, move)
	default:
		d.welcome(tx, now, move)
	}
}

// publication is what this dock's workers offer between them.
func (d *Dock) publication() *proto.AgentSite {
	site := &proto.AgentSite{Name: d.site, Revision: d.sites[d.site].GetRevision()}
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(append(a, b...)))) }
	for _, w := range d.workers {
		if o := w.offer; !o.Draining {
			site.Open = true
			site.Services = union(site.Services, o.Services)
			site.Labels = union(site.Labels, o.Labels)
			site.Dirs = union(site.Dirs, o.Dirs)
		}
	}
	return site
}

// Sites returns what each dock offers, as far as this one knows, by name.
func (d *Dock) Sites(r kv.Reader) []*proto.AgentSite {
	sites := []*proto.AgentSite{d.publication()}
	for name, site := range d.sites {
		if name != d.site && agent.IsSite(agent.Endorsed(FindEndorsement(r, name))) {
			sites = append(sites, proto.Clone(site))
		}
	}
	for _, dock := range sites {
		dock.Site = d.further[dock.Name]
	}
	slices.SortFunc(sites, func(a, b *proto.AgentSite) int { return strings.Compare(a.Name, b.Name) })
	return sites
}
