package stationside

// A step is for a site, and a site may have several stations, each with a dock. This file chooses among them.

import (
	"hash/crc32"
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

// furtherStations has those whose site has another name than their own. It keeps the revoked ones, which ids still name.
var furtherStations = kv.Table("agent/m") // station → site

func (d *Dock) recoverStations(r kv.Reader) {
	d.further = map[string]string{}
	for key, site := range r.Scan(furtherStations, furtherStations.End()) {
		d.further[string(key[len(furtherStations):len(key)-1])] = string(site)
	}
	d.findSiblings(r)
}

// noteStation records the site of an identity that the hubs have endorsed.
func (d *Dock) noteStation(tx kv.Txn, id *proto.Identity) {
	if id.Site != "" {
		d.further[id.Name] = id.Site
		tx.Set(furtherStations.Text(id.Name), []byte(id.Site))
	}
	// The name of a revoked station may since have been given to a site, or to some other identity.
	if name := identity.SiteOf(id); !id.Revoked && d.further[name] != "" {
		delete(d.further, name)
		tx.Delete(furtherStations.Text(name))
	}
}

// findSiblings is for when the stations, or what they offer, may have changed.
func (d *Dock) findSiblings(r kv.Reader) {
	d.siblings = slices.DeleteFunc(d.stationsOf(r, d.siteOf(d.site)), func(name string) bool { return name == d.site })
	if len(d.siblings) > 0 {
		maps.Copy(d.stranded, d.unplaced)
	}
}

// siteOf returns the site that a name stands for, which is a station's or else the name itself.
func (d *Dock) siteOf(name string) string {
	if site, ok := d.further[name]; ok {
		return site
	}
	return name
}

// isHere reports whether a name stands for this dock's site.
func (d *Dock) isHere(name string) bool { return d.siteOf(name) == d.siteOf(d.site) }

// stationsOf returns those of a site that have not been revoked, in order.
func (d *Dock) stationsOf(r kv.Reader, site string) []string {
	stations := []string{site}
	for name, its := range d.further {
		if its == site {
			stations = append(stations, name)
		}
	}
	slices.Sort(stations)
	return slices.DeleteFunc(stations, func(name string) bool {
		id := agent.Endorsed(FindEndorsement(r, name))
		return !agent.IsSite(id) || identity.SiteOf(id) != site
	})
}

// unknownSite is the error for a site that the dock has not heard of. Endorsements come oldest first, so a dock that
// lacks its own has yet to hear of all that there was when it enrolled.
func (d *Dock) unknownSite(r kv.Reader, site string) error {
	if FindEndorsement(r, d.site) == nil {
		return fault.Unavailable.Errorf("the station %s has yet to hear from the hubs which sites there are; check it with `baton status`", d.site)
	}
	return agent.NoSite(site)
}

// checkSites returns an error unless the dock knows every site that a plan names.
func (d *Dock) checkSites(r kv.Reader, plan *proto.AgentPlan) error {
	for _, step := range plan.Steps {
		switch site := d.siteOf(step.Site); {
		case site == "" || step.Site == d.siteOf(d.site):
		case len(d.stationsOf(r, site)) == 0:
			return d.unknownSite(r, step.Site)
		case site != step.Site:
			return fault.Invalid.Errorf("%s is a station of the site %s; give --site %[2]s, and a --label for particular workers", step.Site, site)
		}
	}
	return nil
}

// dockFor returns the one of some stations that should have a leg, or else its site, which the hubs will refuse.
// One that the hubs hear from comes first, and then one with a worker that suits. Equals share the legs, by their ids.
func (d *Dock) dockFor(t *trip, stations []string) string {
	step := t.step()
	wanted := needs(step.Labels, []string{step.Service}, step.Dirs)
	for _, fits := range []func(*proto.AgentSite) bool{
		func(s *proto.AgentSite) bool { return canTake(s, wanted) },
		func(s *proto.AgentSite) bool { return s != nil && !s.Silent },
		func(*proto.AgentSite) bool { return true },
	} {
		best := slices.DeleteFunc(slices.Clone(stations), func(name string) bool { return !fits(d.sites[name]) })
		if len(best) > 0 {
			return best[crc32.ChecksumIEEE([]byte(t.Id))%uint32(len(best))]
		}
	}
	return t.Site
}

func canTake(s *proto.AgentSite, wanted []string) bool {
	return s.GetOpen() && !s.Silent && meets(offered(s), wanted)
}

// destination returns the dock for a leg whose step is at another site.
func (d *Dock) destination(r kv.Reader, t *trip) string {
	if len(d.further) == 0 {
		return t.Site
	}
	return d.dockFor(t, d.stationsFor(r, t))
}

// stationsFor returns those at a leg's site, but for one from which this dock has inherited the leg, since that is leaving.
func (d *Dock) stationsFor(r kv.Reader, t *trip) []string {
	first := agent.HomeOf(t.Id)
	isLeaving := func(name string) bool { return name == first && first != d.site && t.Home != nil }
	return slices.DeleteFunc(d.stationsOf(r, d.siteOf(t.Site)), isLeaving)
}

// PassOn sends each leg that no worker here suits to another station of the site that has one. Call it before each Flush.
// Parcels go by way of the hubs. So unless they are in reach it keeps the legs, for a worker that may yet come here,
// and reports whether it should be called again soon.
func (d *Dock) PassOn(tx kv.Txn, now int64, hubsInReach bool) (again bool) {
	if len(d.siblings) == 0 || d.closing {
		clear(d.stranded)
		return false
	}
	if !hubsInReach {
		return len(d.stranded) > 0
	}
	for _, id := range slices.Sorted(maps.Keys(d.stranded)) {
		a := d.stranded[id]
		delete(d.stranded, id)
		able := func(name string) bool { return canTake(d.sites[name], a.needs) }
		if !slices.ContainsFunc(d.siblings, able) {
			continue
		}
		t := loadTrip(tx, id)
		if t == nil {
			return false
		}
		if to := d.dockFor(t, d.stationsFor(tx, t)); to != d.site && able(to) {
			d.dequeue(a)
			d.changed(id)
			d.depart(tx, now, t, to)
		}
	}
	return false
}
