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

// restored holds the epochs that a restore has lost, which are the ones between these two.
var (
	lostAfter  = kv.Table("place/lostafter")
	lostBefore = kv.Table("place/lostbefore")
)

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
		lost := s.Epoch > kv.Number(h.Tx, lostAfter) && s.Epoch < kv.Number(h.Tx, lostBefore)
		if lost && place.Decides(s) && place.CheckOrder(&proto.PlaceOrder{Prefix: s.Prefix}) == nil {
			h.takeClaim(table, report.Site, s)
		}
	}
}

// takeClaim gives a prefix to the site that got it after the backup, unless some log has had it more recently still.
// Whatever the hubs have under the prefix is older than the site's, or has parted from it, so they start a new copy.
func (h Hubs) takeClaim(table *proto.Places, site string, claim *proto.Stake) {
	overlaps := func(p *proto.Placement) bool { return place.Overlap(p.Prefix, claim.Prefix) }
	for _, p := range table.Placements {
		if overlaps(p) && p.Epoch >= claim.Epoch {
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
	table.Unheard = slices.DeleteFunc(table.Unheard, func(site string) bool { return !isSite(identity.Find(h.Tx, site)) })
	for _, p := range table.Placements {
		if p.Site == place.Hubs {
			continue
		}
		s := stakeAt(h.Tx, p.Site, p.Prefix)
		hasLeft := s.GetState() == proto.Stake_LEFT && s.Epoch >= p.Epoch
		if hasLeft && (s.Heir == place.Hubs || len(table.Unheard) == 0) {
			h.goOnFromCopy(table, p, lockhub.LongestTrust(h.Tx))
		}
	}
}

// Restore is for a state that has come from a backup. It undoes the moves that were under way, and returns the table.
// Call it once the backup's hubs have been revoked.
func (h Hubs) Restore(taken int64) *proto.Places {
	kv.SetNumber(h.Tx, lostAfter, max(uint64(taken), place.Table(h.Tx).Revision))
	kv.SetNumber(h.Tx, lostBefore, uint64(h.Stamp))
	h.edit(func(table *proto.Places) {
		table.Revision = h.number(table) // even if nothing else changes, since stations may have a later table
		table.Unheard = nil
		for id := range identity.All(h.Tx) {
			if id.Role == proto.Role_ROLE_STATION && !id.Revoked {
				table.Unheard = append(table.Unheard, id.Name)
			}
		}
		for _, p := range table.Placements {
			p.Move = nil
			p.Floor = uint64(h.Stamp) // the hubs may have had it meanwhile
		}
	})
	return place.Table(h.Tx)
}
