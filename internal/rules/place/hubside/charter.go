package hubside

// A site has one log, however many stations it has (rule 11). Each station enlists with the hubs before it founds or
// joins that log, and goes on telling them of its seat. The site's charter is their record of that.

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
)

var charters = kv.Table("place/charter") // site → Charter

func charterOf(r kv.Reader, site string) *proto.Charter {
	return cmp.Or(kv.Load[proto.Charter](r, charters.Text(site)), new(proto.Charter))
}

// Charter returns a site's log, and those of its members whose keys still count.
func Charter(r kv.Reader, site string) (log uint64, members []*proto.SiteMember) {
	c := charterOf(r, site)
	isGone := func(m *proto.SiteMember) bool {
		return identity.Current(identity.Find(r, m.Station), m.Station, m.Key) != nil
	}
	return c.Log, slices.DeleteFunc(c.Members, isGone)
}

func withKey(c *proto.Charter, key []byte) int {
	return slices.IndexFunc(c.Members, func(m *proto.SiteMember) bool { return bytes.Equal(m.Key, key) })
}

// NeedsLog reports whether a site's stations must enlist. A site of several has its log ready before any name is placed there.
func NeedsLog(r kv.Reader, site string) bool {
	return place.Concerns(place.Table(r), site) || len(identity.Stations(r, site)) > 1
}

// IsEnlisted reports whether a site's charter has a member just as it is.
func IsEnlisted(r kv.Reader, site string, m *proto.SiteMember) bool {
	c := charterOf(r, site)
	i := withKey(c, m.Key)
	if i < 0 {
		return false
	}
	recorded := c.Members[i]
	recorded.Led = m.Led
	return proto.Equal(recorded, m)
}

// enlist records a station's part in its site's log, or returns a refusal.
func (h Hubs) enlist(said *proto.SiteMember) error {
	m := proto.Clone(said)
	id := identity.Find(h.Tx, m.Station)
	if err := identity.Current(id, m.Station, m.Key); err != nil {
		return err
	}
	site := identity.SiteOf(id)
	c := charterOf(h.Tx, site)
	_, current := Charter(h.Tx, site)
	hasOthers := slices.ContainsFunc(current, func(other *proto.SiteMember) bool { return other.Station != m.Station })
	i := withKey(c, m.Key)
	fitsLog := m.Log == 0 || m.Log == c.Log
	switch {
	case i >= 0 && c.Members[i].Id == m.Id && fitsLog:
	case !hasOthers: // so no station that the hubs accept can have another log
		c = &proto.Charter{Log: cmp.Or(m.Log, m.Id)}
		i = -1
	case !fitsLog:
		return fault.Exists.Errorf("the other stations of %s have another log than the one in this data directory; "+
			"save what it has with `baton salvage`, and start %s again with an empty one and a new token", place.Title(site), m.Station)
	}

	if i < 0 {
		c.Members = append(c.Members, m)
	} else {
		m.Led = c.Members[i].Led
		if c.Members[i].Seat == proto.Seat_SEAT_LEADER {
			m.Led = h.Stamp
		}
		c.Members[i] = m
	}
	kv.Save(h.Tx, charters.Text(site), c)
	return nil
}

// GoesOnWithout reports whether a site's log is still in use, though the hubs no longer accept this station of it.
// Otherwise its names may have been taken from it, and the station must stop them being served (rule 7).
func GoesOnWithout(r kv.Reader, station *proto.Identity) bool {
	site := identity.SiteOf(station)
	if identity.Find(r, station.Name) == nil { // it was enrolled after the backup that the hubs came from
		return identity.IsSite(r, site)
	}
	_, current := Charter(r, site)
	return len(current) > 0 && withKey(charterOf(r, site), station.Key) >= 0
}

// lastHeard returns the log's time when a site was last in reach. Only the leader of its log speaks for it.
func lastHeard(r kv.Reader, now int64, site string) (stamp int64) {
	if _, current := Charter(r, site); len(current) == 0 {
		stamp = lockhub.LastHeard(r, now, site)
		for _, id := range identity.Stations(r, site) {
			stamp = max(stamp, lockhub.LastHeard(r, now, id.Name))
		}
		return stamp
	}
	c := charterOf(r, site)
	for _, m := range c.Members {
		stamp = max(stamp, m.Led)
		isFounding := m.Log == 0 && m.Id == c.Log
		if m.Seat == proto.Seat_SEAT_LEADER || isFounding {
			stamp = max(stamp, lockhub.LastHeard(r, now, m.Station))
		}
	}
	return stamp
}

// InReach reports whether the station that speaks for a site has a valid lease at the log's time now.
func InReach(r kv.Reader, now int64, site string) bool {
	return time.Duration(now-lastHeard(r, now, site)) < lock.StationLease
}

// SeatOf returns a station's part in its site's log, as far as the hubs have heard.
func SeatOf(r kv.Reader, station *proto.Identity) proto.Seat {
	c := charterOf(r, identity.SiteOf(station))
	i := withKey(c, station.Key)
	if i < 0 {
		return proto.Seat_SEAT_JOINING
	}
	m := c.Members[i]
	succeeds := func(other *proto.SiteMember) bool { return other.Term > m.Term }
	if m.Seat == proto.Seat_SEAT_LEADER && slices.ContainsFunc(c.Members, succeeds) { // it died in office
		return proto.Seat_SEAT_VOTER
	}
	return m.Seat
}

// checkMajority refuses to remove a station if the rest of its site's voters would have no majority that is up.
// It reports whether there is any other station with the log.
func checkMajority(r kv.Reader, now int64, station *proto.Identity) (hasHeirs bool, err error) {
	site := identity.SiteOf(station)
	_, members := Charter(r, site)
	members = slices.DeleteFunc(members, func(m *proto.SiteMember) bool { return m.Station == station.Name || m.Log == 0 })
	if len(members) == 0 {
		return false, nil
	}
	isLearner := func(m *proto.SiteMember) bool { return m.Seat < proto.Seat_SEAT_VOTER }
	voters := slices.DeleteFunc(slices.Clone(members), isLearner)
	if len(voters) == 0 { // a learner takes the place of the last one
		voters = members
	}
	up := lockhub.LiveStations(r, now)
	live := 0
	for _, m := range voters {
		if up[m.Station] {
			live++
		}
	}
	switch {
	case 2*live <= len(voters):
		return true, fault.Conflict.Errorf("without %s, only %d of the %d voters of %s would be up, which is no majority; "+
			"first remove those that are down, or add --now", station.Name, live, len(voters), place.Title(site))
	case isLearner(voters[0]) && !up[station.Name]:
		return true, fault.Conflict.Errorf("%s is the only voter of %s, and is down; "+
			"if it is gone for good, use `baton place --hubs --site-is-gone`", station.Name, place.Title(site))
	}
	return true, nil
}
