package hubside

// This file takes sites' reports. After a restore, those are also how the hubs learn what the backup lacks (rule 8).

import (
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
)

// A restore has lost the epochs between lostAfter and the table's Restored.
var lostAfter = kv.Table("place/lostafter")

// IsNews reports whether a report would change anything.
func IsNews(r kv.Reader, report *proto.SiteReport) bool {
	if slices.Contains(place.Table(r).Unheard, report.Site) {
		return true
	}
	last := reportOf(r, report.Site)
	if last == nil {
		last = &proto.SiteReport{Site: report.Site}
	}
	return !proto.Equal(last, report)
}

func (h Hubs) takeReport(table *proto.Places, report *proto.SiteReport) {
	kv.Save(h.Tx, reports.Text(report.Site), report)
	i := slices.Index(table.Unheard, report.Site)
	if i < 0 {
		return
	}
	table.Unheard = slices.Delete(table.Unheard, i, i+1)
	if report.Shard != 0 && report.Shard < place.Shards {
		h.noteShard(report.Site, uint64(report.Shard))
	}
	for _, s := range report.Stakes {
		lost := s.Epoch > kv.Number(h.Tx, lostAfter) && s.Epoch < table.Restored
		if lost && place.Decides(s) && place.CheckOrder(&proto.PlaceOrder{Prefix: s.Prefix}) == nil {
			h.takeClaim(table, report.Site, s)
		}
	}
}

// takeClaim gives a prefix to the site that got it after the backup, unless another has had it more recently still.
// Whatever the hubs have under the prefix is older than the site's, or has parted from it, so they start a new copy.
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
		place.DeleteStake(h.Tx, s)
		lockhub.Unstow(h.Tx, p.Prefix)
		h.Groups.Resume(p.Prefix)
	}
	table.Placements = slices.DeleteFunc(table.Placements, overlaps)

	place.SetShard(h.Tx, 0)
	s := &proto.Stake{Prefix: claim.Prefix, Epoch: claim.Epoch}
	h.Close(s, proto.Stake_COPY)
	h.Locks.Evict(s.Prefix)
	h.Locks.Release(s.Prefix)
	h.Groups.Discard(s.Prefix)
	insert(table, &proto.Placement{
		Prefix: claim.Prefix,
		Epoch:  claim.Epoch,
		Site:   site,
		NoCopy: claim.Share == proto.Stake_OUTLINE,
		Floor:  lockhub.Counter(h.Tx),
	})
}

// takeBackForgotten goes on from the copy of each prefix that left its site after the backup, and that no other site has.
// It first stops waiting for the sites that have been revoked.
func (h Hubs) takeBackForgotten(table *proto.Places) {
	table.Unheard = unheard(h.Tx, table)
	for _, p := range table.Placements {
		if p.Site == place.Hubs {
			continue
		}
		s := stakeAt(h.Tx, p.Site, p.Prefix)
		if hasLeft(s, p) && (s.Heir == place.Hubs || len(table.Unheard) == 0) {
			h.goOnFromCopy(table, p, lockhub.LongestTrust(h.Tx))
		}
	}
}

// hasLeft reports whether a site's stake, which may be nil, says that it has handed on what a placement gives it.
func hasLeft(s *proto.Stake, p *proto.Placement) bool {
	return s.GetState() == proto.Stake_LEFT && s.Epoch >= p.Epoch
}

// unheard returns the sites that have neither linked since a restore, nor been revoked.
func unheard(r kv.Reader, table *proto.Places) []string {
	return slices.DeleteFunc(slices.Clone(table.Unheard), func(site string) bool { return !identity.IsSite(r, site) })
}

// Restore is for a state that has come from a backup. It undoes the moves that were under way, and returns the table.
// Call it once the backup's hubs have been revoked.
func (h Hubs) Restore(taken int64) *proto.Places {
	h.edit(func(table *proto.Places) {
		if len(table.Unheard) == 0 { // otherwise the backup also lacks what an earlier restore had lost
			kv.SetNumber(h.Tx, lostAfter, max(uint64(taken)-1, table.Revision))
		}
		table.Revision = h.number(table) // even if nothing else changes, since stations may have a later table
		table.Restored = table.Revision
		table.Unheard = nil
		for id := range identity.All(h.Tx) {
			if site := identity.SiteOf(id); id.Role == proto.Role_ROLE_STATION && !id.Revoked && !slices.Contains(table.Unheard, site) {
				table.Unheard = append(table.Unheard, site)
			}
		}
		for _, p := range table.Placements {
			p.Move = nil
			p.Floor = uint64(h.Stamp) // the hubs may have had it meanwhile
		}
	})
	return place.Table(h.Tx)
}
