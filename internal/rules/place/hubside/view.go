package hubside

import (
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/place"
)

// StateOf returns a placement's state, as users see it.
func StateOf(r kv.Reader, p *proto.Placement) string {
	if p.Site == place.Hubs {
		if p.Move != nil {
			return place.Moving
		}
		return place.Opening
	}
	s := stakeAt(r, p.Site, p.Prefix)
	has := s != nil && s.Epoch == p.Epoch && s.State != proto.Stake_LEFT && !s.Outdated
	// A report may be from before the move, since it does not travel with the shipments, and can be committed late.
	arriving := !has && !hasLeft(s, p) && reportOf(r, p.Site).GetKnows() < p.Epoch
	switch {
	case !identity.IsSite(r, p.Site) || (!has && !arriving):
		return place.Lost
	case p.Move != nil:
		return place.Moving
	case arriving || s.State != proto.Stake_OPEN || s.Quiet != 0 || (s.Share == proto.Stake_OUTLINE) != p.NoCopy:
		return place.Opening
	}
	return place.Placed
}

// List describes the placements at the log's time now; with a prefix, only that one. Only sites know how far copies are behind.
func List(r kv.Reader, now int64, prefix string) *proto.PlaceList {
	table := place.Table(r)
	list := &proto.PlaceList{Undone: kv.Load[proto.Error](r, undone.Text(prefix))}
	list.Unheard = unheard(r, table)
	for _, p := range table.Placements {
		if prefix != "" && p.Prefix != prefix {
			continue
		}
		list.Views = append(list.Views, &proto.PlaceView{
			Placement: p,
			State:     StateOf(r, p),
			InReach:   p.Site == place.Hubs || InReach(r, now, p.Site),
			Copied:    place.StakeIn(r, p.Prefix).GetCopy().GetTime(),
		})
	}
	return list
}

// CheckRemoval refuses to remove in good order a station without which its site could not serve its names.
func CheckRemoval(r kv.Reader, now int64, station *proto.Identity) error {
	site := identity.SiteOf(station)
	var prefixes []string
	for _, p := range place.Table(r).Placements {
		if p.Site == site || p.Move.GetSite() == site {
			prefixes = append(prefixes, p.Prefix)
		}
	}
	if len(prefixes) == 0 {
		return nil
	}
	if hasHeirs, err := checkMajority(r, now, station); hasHeirs {
		return err
	}
	return fault.Conflict.Errorf("names are placed at %s (%s); first move them with `baton place`, or add --now to leave them without a site",
		site, strings.Join(prefixes, ", "))
}
