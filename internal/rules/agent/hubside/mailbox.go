package hubside

// This file keeps each dock's mailbox: the parcels that wait for it, and the other news that it has yet to fetch.

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

// endorsementPage identities fit in a frame beside the parcels, even if each has as many rights as it may.
const endorsementPage = 16

func mailbox(r kv.Reader, site string) *proto.AgentMailbox {
	return cmp.Or(kv.Load[proto.AgentMailbox](r, mailboxes.Text(site)), &proto.AgentMailbox{Site: site})
}

// change loads a site's mailbox, changes it, and saves it.
func (e entry) change(site string, change func(*proto.AgentMailbox)) {
	box := mailbox(e.tx, site)
	change(box)
	kv.Save(e.tx, mailboxes.Text(site), box)
}

// next returns a number above last. It follows the log's time, so that docks miss nothing after a restore from a backup.
func (e entry) next(last uint64) uint64 { return max(last+1, uint64(e.now)) }

// deliver numbers a parcel and puts it in a site's mailbox, unless that site has gone for good.
func (e entry) deliver(to string, p *proto.AgentParcel) {
	e.change(to, func(box *proto.AgentMailbox) {
		if box.Abandoned && !agent.IsSite(identity.Find(e.tx, to)) {
			return
		}
		box.Last = e.next(box.Last)
		box.Waiting++
		box.Abandoned = false
		p.Number = box.Last
		e.Mail = append(e.Mail, to)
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

func (e entry) publish(name string, site *proto.AgentSite) {
	site.Name = name
	site.Revision = e.next(kv.Number(e.tx, lastSite))
	e.Sites = true
	kv.SetNumber(e.tx, lastSite, site.Revision)
	kv.Save(e.tx, sites.Text(name), site)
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
	if at.WantsPast {
		box := mailbox(r, site)
		// The mailbox still has the last dock's number, until this one's first command has been committed.
		others := slices.DeleteFunc(append(box.FormerDocks, box.Dock), func(dock uint64) bool { return dock == 0 || dock == at.Dock })
		mail.Past = &proto.AgentPast{Docks: others}
	}
	// Parcels come after identities, so that a dock judges a visitor by its owner's latest rights.
	upToDate := len(mail.Identities) == 0 && len(mail.Sites) == 0
	if !at.Glance && upToDate && mailbox(r, site).Dock == at.Dock {
		mail.Parcels = agent.Batch(r, parcels.Text(site).Number(at.Mail+1), parcels.Text(site).End())
	}
	return mail, nil
}

// Offer returns what a site last published, or nil.
func Offer(r kv.Reader, site string) *proto.AgentSite {
	return kv.Load[proto.AgentSite](r, sites.Text(site))
}
