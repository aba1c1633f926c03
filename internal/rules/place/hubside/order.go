package hubside

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/cluster"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/ruleset"
)

// Order carries out an order whose signature has been found to be an admin's. If it returns an error, nothing has changed.
// A move has only begun when it returns.
func (h Hubs) Order(admin string, order *proto.PlaceOrder) error {
	if err := place.CheckOrder(order); err != nil {
		return err
	}
	if order.Without != "" {
		return h.goOnWithout(order.Without)
	}
	table := place.Table(h.Tx)
	p := place.Exact(table, order.Prefix)
	if p == nil {
		if err := checkNew(table, order.Prefix); err != nil {
			return err
		}
	}
	if order.Gone {
		return h.takeOver(admin, p, order)
	}
	stays := p.GetSite() == order.Site
	underWay := p.GetMove() != nil && p.Move.Site == order.Site
	if !stays && !underWay {
		if err := h.checkMove(p, order); err != nil {
			return err
		}
	}
	place.SetShard(h.Tx, 0)
	h.Tx.Delete(undone.Text(order.Prefix))
	h.edit(func(table *proto.Places) {
		p := place.Exact(table, order.Prefix)
		switch {
		case stays && p == nil:
		case stays:
			h.undo(p, fault.Conflict.Errorf("%s called the move off", admin))
			p.NoCopy = order.NoCopy
		case underWay:
			p.Move.NoCopy = order.NoCopy
			p.Move.Wait = place.Wait(order)
			p.Move.Evict = order.Evict
		default:
			h.begin(table, p, order)
		}
	})
	return nil
}

// checkNew returns an error unless a prefix can join the table.
func checkNew(table *proto.Places, prefix string) error {
	for _, other := range table.Placements {
		if place.Overlap(other.Prefix, prefix) {
			return fault.Conflict.Errorf("the prefix %q overlaps %q, which is at %s; prefixes move whole, so name that one, or one that is apart from it",
				prefix, other.Prefix, place.Title(other.Site))
		}
	}
	if len(table.Placements) >= place.MaxPrefixes {
		return fault.Full.Errorf("%d prefixes are placed, which is the limit; give some back, or place a shorter one", place.MaxPrefixes)
	}
	return nil
}

// checkMove returns an error unless both logs can take part in a move. P is nil for a prefix that is not placed.
func (h Hubs) checkMove(p *proto.Placement, order *proto.PlaceOrder) error {
	// Rule 8: an unheard site may have the prefix, and would be ousted with all that it has done since the backup.
	if doubt := place.Certain(h.Tx); doubt != nil {
		return fault.Conflict.Errorf("nothing can move yet: %s", doubt.Error())
	}
	if from := p.GetSite(); from != place.Hubs {
		gone := "if it is gone for good, use --hubs --site-is-gone"
		if StateOf(h.Tx, p) == place.Lost {
			return fault.Conflict.Errorf("%s has been revoked, or has lost %s; %s", place.Title(from), p.Prefix, gone)
		}
		if !InReach(h.Tx, h.Stamp, from) {
			return fault.Conflict.Errorf("%s, which has %s, is out of reach; wait for it or, %s", place.Title(from), p.Prefix, gone)
		}
	}
	site := order.Site
	if site == place.Hubs {
		return nil
	}
	if err := names.Check("site", site); err != nil {
		return err
	}
	if err := checkStations(h.Tx, site); err != nil {
		return err
	}
	announced := func(id *proto.Identity) bool { return cluster.FindNode(h.Tx, id.Name) != nil }
	switch {
	case !InReach(h.Tx, h.Stamp, site) || !slices.ContainsFunc(identity.Stations(h.Tx, site), announced):
		return fault.Conflict.Errorf("%s is out of reach, so nothing can be placed there now; see `baton status`", place.Title(site))
	case kv.Number(h.Tx, shards.Text(site)) == 0 && kv.Number(h.Tx, lastShard) == place.Shards-1:
		return fault.Full.Errorf("%d sites have had names placed at them, which is the limit", place.Shards-1)
	}
	return nil
}

// checkStations returns an error unless a site exists, and all of its stations can have names placed at it.
func checkStations(r kv.Reader, site string) error {
	stations := identity.Stations(r, site)
	if id := identity.Find(r, site); stations == nil && id.GetSite() != "" {
		return fault.NotFound.Errorf("%s is a station of the site %s; give --site %[2]s", site, id.Site)
	}
	if stations == nil {
		return fault.NotFound.Errorf("there is no site named %q; a site has the name of its first station, as `baton status` lists it", site)
	}
	for _, id := range stations {
		if node := cluster.FindNode(r, id.Name); node != nil && node.Rules < ruleset.Placements {
			return fault.Conflict.Errorf("the station %s is too old to have names placed at it; upgrade it, and try again", id.Name)
		}
	}
	return nil
}

// begin starts a move, in place of any other that the prefix has. P is nil if it is not placed.
func (h Hubs) begin(table *proto.Places, p *proto.Placement, order *proto.PlaceOrder) {
	if p == nil {
		p = &proto.Placement{Prefix: order.Prefix}
		insert(table, p)
		place.SaveStake(h.Tx, &proto.Stake{Prefix: p.Prefix, State: proto.Stake_OPEN})
	}
	p.Move = &proto.Move{
		Id:     h.number(table),
		Site:   order.Site,
		NoCopy: order.NoCopy,
		Since:  h.Stamp,
		Wait:   place.Wait(order),
		Evict:  order.Evict,
	}
	if order.Site == place.Hubs {
		return
	}
	shard := shards.Text(order.Site)
	if kv.Number(h.Tx, shard) == 0 {
		h.noteShard(order.Site, kv.Number(h.Tx, lastShard)+1)
	}
	p.Move.Shard = uint32(kv.Number(h.Tx, shard))
}

func (h Hubs) noteShard(site string, shard uint64) {
	kv.SetNumber(h.Tx, shards.Text(site), shard)
	kv.SetNumber(h.Tx, lastShard, max(shard, kv.Number(h.Tx, lastShard)))
}

// takeOver revokes every station of a prefix's site, and goes on from the hubs' copy (rule 7).
func (h Hubs) takeOver(admin string, p *proto.Placement, order *proto.PlaceOrder) error {
	if p.GetSite() == place.Hubs {
		return fault.NotFound.Errorf("the prefix %q is not placed at any site; see `baton places`", order.Prefix)
	}
	for _, id := range identity.Stations(h.Tx, p.Site) {
		if id.Role == proto.Role_ROLE_HUB {
			return fault.Conflict.Errorf("%s is a hub too; first remove it with `baton identity revoke %[1]s --now`", p.Site)
		}
		revocation := &proto.Amendment{Name: id.Name, Body: &proto.Amendment_Revoke{Revoke: true}}
		if err := identity.Amend(h.Tx, admin, revocation); err != nil {
			return err
		}
	}
	quiet := lockhub.LongestTrust(h.Tx)
	if order.Wait != nil {
		quiet = time.Duration(*order.Wait)
	}
	h.Tx.Delete(undone.Text(order.Prefix))
	h.edit(func(table *proto.Places) { h.goOnFromCopy(table, place.Exact(table, order.Prefix), quiet) })
	return nil
}

// goOnFromCopy gives a prefix to the hubs as their copy has it.
func (h Hubs) goOnFromCopy(table *proto.Places, p *proto.Placement, quiet time.Duration) {
	h.outrunFences(p)
	p.Site = place.Hubs
	p.Epoch = h.number(table)
	p.CameBy = 0
	p.NoCopy = false
	p.Move = nil
	s := place.StakeIn(h.Tx, p.Prefix)
	h.Hush(s, quiet)
	h.Adopt(s, p.Epoch, true)
}

// outrunFences has the hubs' fences go on above those that a placement's site gave after its last round.
//
// No site uses them as fast as nanoseconds pass, so the time will usually do. The counter leaps only where it will not,
// since a restore counts on fences being behind the time.
func (h Hubs) outrunFences(p *proto.Placement) {
	const leap = 1 << 40
	now := uint64(h.Stamp)
	counter := lockhub.Counter(h.Tx)
	stoodStill := p.Epoch >= now // ever since the site got the prefix
	leaptBefore := counter > now+uint64(time.Second)
	if stoodStill || leaptBefore {
		lockhub.RaiseCounter(h.Tx, counter+leap)
	}
	lockhub.RaiseCounter(h.Tx, now)
}
