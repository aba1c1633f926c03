package stationside

// This file tells the hubs which schedules a dock has, and keeps word of those that went with another disk.
// A lost schedule starts nothing. It stays in the list until its owner removes it, or adds another of its name here.

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

var lostSchedules = kv.Table("agent/L") // id → AgentScheduleStatus

func (d *Dock) postListed(tx kv.Txn, s *proto.AgentScheduleStatus) {
	d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Listed{Listed: s}})
}

func (d *Dock) postUnlisted(tx kv.Txn, id string) {
	d.post(tx, &proto.AgentParcel{Body: &proto.AgentParcel_Unlisted{Unlisted: id}})
}

// entry is what the hubs keep of a schedule.
func (t *trip) entry() *proto.AgentScheduleStatus {
	return &proto.AgentScheduleStatus{Id: t.Id, Owner: t.Owner, Schedule: t.plan.Schedule}
}

// relist replaces what the hubs know of this dock's schedules, since they have come from a backup.
func (d *Dock) relist(tx kv.Txn) {
	d.postUnlisted(tx, "")
	for _, id := range d.calendar.ids() {
		if t := loadTrip(tx, id); t != nil {
			d.postListed(tx, t.entry())
		}
	}
	for s := range kv.Records[proto.AgentScheduleStatus](tx, lostSchedules, lostSchedules.End()) {
		d.postListed(tx, s)
	}
}

// keepLost takes the hubs' word that a schedule is lost, unless its owner has been quicker, and has added it again.
func (d *Dock) keepLost(tx kv.Txn, s *proto.AgentScheduleStatus) {
	switch d.calendar.find(s.Owner, s.Schedule.GetName()) {
	case "":
		kv.Save(tx, lostSchedules.Text(s.Id), s)
	case s.Id:
		if t := loadTrip(tx, s.Id); t != nil { // it is not lost after all
			d.postListed(tx, t.entry())
		}
	default:
		d.postUnlisted(tx, s.Id)
	}
}

// replaceLost forgets the lost schedules whose place a new one takes.
func (d *Dock) replaceLost(tx kv.Txn, t *trip) {
	for s := range kv.Records[proto.AgentScheduleStatus](tx, lostSchedules, lostSchedules.End()) {
		if s.Owner == t.Owner && s.Schedule.GetName() == t.plan.Schedule.Name {
			d.forgetLost(tx, s.Id)
		}
	}
}

func (d *Dock) forgetLost(tx kv.Txn, id string) {
	tx.Delete(lostSchedules.Text(id))
	d.postUnlisted(tx, id)
}

// listLost describes as many of a caller's lost schedules as fit in so many bytes.
func listLost(r kv.Reader, caller *proto.Identity, room int) (list []*proto.AgentScheduleStatus) {
	for s := range kv.Records[proto.AgentScheduleStatus](r, lostSchedules, lostSchedules.End()) {
		if !owns(caller, s.Owner) {
			continue
		}
		room -= proto.Size(s)
		if room < 0 {
			break
		}
		list = append(list, s)
	}
	return list
}
