package identity

// A site is one or more stations. A station's site has the station's own name, unless its token said otherwise.
// The station inside a hub is always a site by itself.

import (
	"cmp"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/ruleset"
)

// MaxStations is the most stations that one site has.
const MaxStations = 16

// bySite also keeps the stations that have since been revoked, or have gone to another site.
var bySite = kv.Table("identity/s") // site, station → station

// SiteOf returns the site of a hub or station.
func SiteOf(id *proto.Identity) string { return cmp.Or(id.GetSite(), id.GetName()) }

// Stations returns those of a site that have not been revoked.
func Stations(r kv.Reader, site string) (stations []*proto.Identity) {
	add := func(id *proto.Identity) {
		hasStation := id.GetRole() == proto.Role_ROLE_STATION || id.GetRole() == proto.Role_ROLE_HUB
		if hasStation && !id.Revoked && SiteOf(id) == site {
			stations = append(stations, id)
		}
	}
	add(Find(r, site))
	for _, name := range r.Scan(bySite.Text(site), bySite.Text(site).End()) {
		add(Find(r, string(name)))
	}
	return stations
}

// IsSite reports whether a site has any station that has not been revoked.
func IsSite(r kv.Reader, site string) bool { return len(Stations(r, site)) > 0 }

func checkVoucherSite(v *proto.Voucher) error {
	switch {
	case v.Site == "":
		return nil
	case v.Role != proto.Role_ROLE_STATION:
		return fault.Invalid.Errorf("only a station is given a site; leave out --site for the role %s", RoleName(v.Role))
	}
	return names.Check("site", v.Site)
}

// siteFor returns the Site of the identity that a token enrols. Old is the one that it replaces, or nil.
func siteFor(r kv.Reader, v *proto.Voucher, old *proto.Identity) string {
	if v.Site == v.Name || !ruleset.Has(r, ruleset.Placements) {
		return ""
	}
	return cmp.Or(v.Site, old.GetSite())
}

// checkSite returns an error unless the identity in a stored voucher fits in among the sites.
// No name may stand for both a site and something outside that site.
func checkSite(r kv.Reader, v *proto.Voucher) error {
	site := cmp.Or(v.Site, v.Name)
	old := Find(r, v.Name)
	isCurrent := old != nil && !old.Revoked
	staysOutside := v.Role != proto.Role_ROLE_STATION || site != v.Name
	switch {
	case isCurrent && SiteOf(old) != site:
		return fault.Conflict.Errorf("%s is a station of the site %s; revoke it first, or choose another name", v.Name, SiteOf(old))
	case isCurrent:
		return nil
	case staysOutside && IsSite(r, v.Name):
		return fault.Exists.Errorf("the name %s is taken by a site; choose another", v.Name)
	case len(Stations(r, site)) >= MaxStations:
		return fault.Full.Errorf("the site %s has %d stations, which is the limit; revoke one first", site, MaxStations)
	}

	namesake := Find(r, site)
	switch {
	case namesake == nil || site == v.Name:
		return nil
	case namesake.Role != proto.Role_ROLE_STATION:
		return fault.Conflict.Errorf("%s has the role %s, so it cannot be given further stations; name another site", site, RoleName(namesake.Role))
	case namesake.Site != "" && !namesake.Revoked:
		return fault.Conflict.Errorf("%s is a station of the site %s; give --site %[2]s", site, namesake.Site)
	}
	return nil
}
