package hubside

// This file keeps the name of each schedule, so that one which goes with its station's disk is not simply forgotten.
// The hubs run none, and learn of them from the docks' parcels. Those are dropped before rules version 2.

import (
	"fmt"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

var schedules = kv.Table("custody/t") // id → AgentScheduleStatus, whose site is the dock that lists it

func aboutSchedules(p *proto.AgentParcel) bool {
	switch p.Body.(type) {
	case *proto.AgentParcel_Listed, *proto.AgentParcel_Unlisted:
		return true
	default:
		return false
	}
}

// noteSchedules takes a dock's word for which schedules it lists.
func (e entry) noteSchedules(site string, p *proto.AgentParcel) {
	switch listed := p.GetListed(); {
	case listed != nil:
		if _, err := agent.Home(listed.Id); err == nil {
			listed.Site = site
			kv.Save(e.tx, schedules.Text(listed.Id), listed)
		}
	case p.GetUnlisted() == "":
		for _, s := range schedulesAt(e.tx, site) {
			e.tx.Delete(schedules.Text(s.Id))
		}
	default:
		key := schedules.Text(p.GetUnlisted())
		if kv.Load[proto.AgentScheduleStatus](e.tx, key).GetSite() == site {
			e.tx.Delete(key)
		}
	}
}

func schedulesAt(r kv.Reader, site string) (found []*proto.AgentScheduleStatus) {
	for s := range kv.Records[proto.AgentScheduleStatus](r, schedules, schedules.End()) {
		if s.Site == site {
			found = append(found, s)
		}
	}
	return found
}

// inheritSchedule notes that a schedule has passed to an heir. It does nothing with the id of any other leg.
func (e entry) inheritSchedule(heir, id string) {
	if s := kv.Load[proto.AgentScheduleStatus](e.tx, schedules.Text(id)); s != nil {
		s.Site = heir
		kv.Save(e.tx, schedules.Text(id), s)
	}
}

// loseSchedules has a dock list a site's schedules as lost, until their owners add them again or remove them.
func (e entry) loseSchedules(site, why string) {
	all := schedulesAt(e.tx, site)
	if len(all) == 0 {
		return
	}
	lister := listerFor(e.tx, site)
	day := time.Unix(0, e.now).UTC().Format(time.DateOnly)
	for _, s := range all {
		if !s.Lost {
			s.Lost = true
			s.Stopped = fmt.Sprintf("the station %s %s, and the schedule has been lost since %s or before; add it again, or remove it", site, why, day)
			e.LostSchedules = append(e.LostSchedules, proto.Clone(s))
		}
		s.Site = lister
		kv.Save(e.tx, schedules.Text(s.Id), s)
		e.deliver(lister, &proto.AgentParcel{Body: &proto.AgentParcel_Listed{Listed: s}})
	}
}

// listerFor returns the dock that is to list a site's lost schedules: its own new one, or if it has left the cluster, a hub's.
func listerFor(r kv.Reader, site string) string {
	if agent.IsSite(identity.Find(r, site)) {
		return site
	}
	for id := range identity.All(r) {
		if id.Role == proto.Role_ROLE_HUB && agent.IsSite(id) {
			return id.Name
		}
	}
	return site
}
