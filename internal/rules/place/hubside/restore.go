package hubside

// This file is how restored hubs learn of the placements that the backup lacks, and wait until they have (rule 8).

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
)

var (
	// A restore has lost the epochs between lostAfter and the table's Restored.
	lostAfter = kv.Table("place/lostafter")
	awaited   = kv.Table("place/awaited") // site → known or stranger, for each that has been unheard since the restore
)

const (
	known = 1
	// A stranger was enrolled after the backup. The hubs know of it only from another station's table.
	stranger = 2
)

// Restore is for a state that has come from a backup. It undoes the moves that were under way, and returns the table.
// Call it once the backup's hubs have been revoked. Delay is how long holders may trust a log that has stopped.
func (h Hubs) Restore(taken int64, delay time.Duration) *proto.Places {
	h.edit(func(table *proto.Places) {
		if len(table.Unheard) == 0 { // otherwise the backup also lacks what an earlier restore had lost
			kv.SetNumber(h.Tx, lostAfter, max(uint64(taken)-1, table.Revision))
		}
		table.Revision = h.number(table) // even if nothing else changes, since stations may have a later table
		table.Restored = table.Revision
		table.LockDelay = int64(delay)

		earlier := slices.DeleteFunc(table.Unheard, func(site string) bool { return !isStranger(h.Tx, site) })
		table.Unheard = nil
		kv.Erase(h.Tx, awaited, awaited.End())
		// A station that the backup shows as too old for placements may have been upgraded since.
		for id := range identity.All(h.Tx) {
			if id.Role == proto.Role_ROLE_STATION && !id.Revoked {
				h.await(table, identity.SiteOf(id), known)
			}
		}
		for _, site := range earlier {
			h.await(table, site, stranger)
		}

		for _, p := range table.Placements {
			p.Move = nil
			p.Floor = uint64(h.Stamp) // the hubs may have had it meanwhile
		}
	})
	return place.Table(h.Tx)
}

// await lists a site as unheard, unless it has been since the restore.
func (h Hubs) await(table *proto.Places, site string, kind uint64) {
	if kv.Number(h.Tx, awaited.Text(site)) != 0 {
		return
	}
	kv.SetNumber(h.Tx, awaited.Text(site), kind)
	table.Unheard = append(table.Unheard, site)
	h.Locks.Delay(0) // which lasts while any site is unheard
}

func isStranger(r kv.Reader, site string) bool { return kv.Number(r, awaited.Text(site)) == stranger }

// unheard returns the sites that the hubs wait for, less those that have been revoked just now.
func unheard(r kv.Reader, table *proto.Places) []string {
	return slices.DeleteFunc(slices.Clone(table.Unheard), func(site string) bool {
		return !identity.IsSite(r, site) && !isStranger(r, site)
	})
}

// hear takes a site's first report since the restore.
func (h Hubs) hear(table *proto.Places, report *proto.SiteReport) {
	table.Unheard = slices.DeleteFunc(table.Unheard, func(site string) bool { return site == report.Site })
	if isStranger(h.Tx, report.Site) { // it has been enrolled again, perhaps on another machine
		h.outwaitHolders(table)
	}
	if report.Shard != 0 && report.Shard < place.Shards {
		h.noteShard(report.Site, uint64(report.Shard))
	}
	lost := func(epoch uint64) bool { return epoch > kv.Number(h.Tx, lostAfter) && epoch < table.Restored }
	for _, s := range report.Stakes {
		if lost(s.Epoch) && place.Decides(s) && place.CheckOrder(&proto.PlaceOrder{Prefix: s.Prefix}) == nil {
			h.takeClaim(table, report.Site, s)
		}
	}
	for _, p := range report.Seen[:min(len(report.Seen), 2*place.MaxPrefixes)] {
		wellFormed := p.Site != place.Hubs && place.CheckOrder(&proto.PlaceOrder{Without: p.Site}) == nil
		stopped := identity.Find(h.Tx, p.Site).GetRole() == proto.Role_ROLE_HUB // as a restore requires
		if lost(p.Epoch) && wellFormed && !stopped {
			h.await(table, p.Site, stranger)
		}
	}
}

// goOnWithout stops waiting for a site, on an admin's word. If it links later, it is ousted from what the backup lacks.
func (h Hubs) goOnWithout(site string) error {
	if !slices.Contains(place.Table(h.Tx).Unheard, site) {
		return fault.NotFound.Errorf("the hubs are not waiting for a site named %q; `baton places` lists those that they wait for", site)
	}
	h.edit(func(table *proto.Places) {
		table.Unheard = slices.DeleteFunc(table.Unheard, func(other string) bool { return other == site })
		h.outwaitHolders(table)
	})
	return nil
}

// outwaitHolders is for a site that will not be heard. It may have stopped only just now, with locks granted.
func (h Hubs) outwaitHolders(table *proto.Places) { h.Locks.Delay(time.Duration(table.LockDelay)) }

// takeClaim gives a prefix to the site that got it after the backup, unless another has had it more recently still.
// A later claim may take only part of it, so the hubs keep what they have under it until every site is heard.
func (h Hubs) takeClaim(table *proto.Places, site string, claim *proto.Stake) {
	overlaps := func(p *proto.Placement) bool { return place.Overlap(p.Prefix, claim.Prefix) }
	for _, p := range table.Placements {
		// The hubs' own epoch may be newer, but then all that they have gone on from is the backup's copy.
		if overlaps(p) && p.Site != place.Hubs && p.Epoch >= claim.Epoch {
			return
		}
	}
	for _, p := range table.Placements {
		if !overlaps(p) {
			continue
		}
		// It must have come back to the hubs before the claim was given. Outside the claim, their copy is all that is left.
		if p.Site != place.Hubs {
			h.goOnFromCopy(table, p, 0)
		}
		s := place.StakeIn(h.Tx, p.Prefix)
		h.Locks.Delay(time.Duration(s.Quiet)) // its quiet must outlast it
		place.DeleteStake(h.Tx, s)
		lockhub.Unstow(h.Tx, p.Prefix)
		h.Groups.Resume(p.Prefix)
	}
	table.Placements = slices.DeleteFunc(table.Placements, overlaps)

	place.SetShard(h.Tx, 0)
	insert(table, &proto.Placement{
		Prefix: claim.Prefix,
		Epoch:  claim.Epoch,
		Site:   site,
		NoCopy: claim.Share == proto.Stake_OUTLINE,
		Floor:  lockhub.Counter(h.Tx),
	})
	h.Close(&proto.Stake{Prefix: claim.Prefix, Epoch: claim.Epoch, Provisional: true}, proto.Stake_COPY)
}

// catchUp does what has become due since the restore, by the sites that have been heard or revoked.
func (h Hubs) catchUp(table *proto.Places) {
	if left := unheard(h.Tx, table); len(left) < len(table.Unheard) {
		table.Unheard = left
		h.outwaitHolders(table)
	}
	for _, p := range table.Placements {
		if p.Site == place.Hubs {
			continue
		}
		// If the prefix left its site after the backup, and no other site has it, the hubs go on from their copy.
		s := stakeAt(h.Tx, p.Site, p.Prefix)
		if hasLeft(s, p) && (s.Heir == place.Hubs || len(table.Unheard) == 0) {
			h.goOnFromCopy(table, p, lockhub.LongestTrust(h.Tx))
		}
		if len(table.Unheard) == 0 {
			h.settleClaim(place.StakeIn(h.Tx, p.Prefix))
		}
	}
}

// settleClaim starts a new copy of a prefix that has been claimed. What the hubs had is older than the site's, or has parted from it.
func (h Hubs) settleClaim(s *proto.Stake) {
	if !s.Provisional {
		return
	}
	s.Provisional = false
	place.SaveStake(h.Tx, s)
	h.Locks.Release(s.Prefix)
	h.Groups.Discard(s.Prefix)
}

// hasLeft reports whether a site's stake, which may be nil, says that it has handed on what a placement gives it.
func hasLeft(s *proto.Stake, p *proto.Placement) bool {
	return s.GetState() == proto.Stake_LEFT && s.Epoch >= p.Epoch
}
