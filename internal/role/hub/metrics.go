package hub

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/metrics"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	placehub "github.com/baton/baton/internal/rules/place/hubside"
)

// report adds a hub's figures to those of the station inside.
func (h *hub) report(r metrics.Report) {
	status := h.replica.Status()
	voters := 0
	for _, m := range status.Members {
		if m.Voter {
			voters++
		}
	}
	r.Flag("consensus_has_leader", "Whether this hub knows of a leader.", status.Leader != 0)
	r.Flag("consensus_is_leader", "Whether this hub leads.", status.Leader == h.member.ID)
	r.Gauge("consensus_term", "The term, which rises with each election.", int(status.Term))
	r.Gauge("consensus_committed_index", "The last entry that this hub knows to be committed, and has synced. A sole hub may still be syncing it.", int(max(status.Committed, status.Applied)))
	r.Gauge("consensus_applied_index", "The last entry that this hub has applied.", int(status.Applied))
	r.Gauge("consensus_voters", "Hubs that vote.", voters)
	r.Gauge("consensus_learners", "Hubs that are catching up before they vote.", len(status.Members)-voters)

	r.Gauge("hub_stations", "Stations that are linked to this hub, with the one inside it.", len(h.stations.all()))
	r.Counter("hub_group_entries_total", "Entries of groups, inboxes and auctions that this hub has applied.", h.groups.Appended())

	err := h.replica.View(func(state kv.Reader) error {
		loans, holders, waiters := hubside.Census(state)
		r.Gauge("hub_lock_loans", "Locks that are lent to stations, in the whole cluster.", loans)
		r.Gauge("hub_lock_holders", "Recorded holds, one for each lock, in the whole cluster.", holders)
		r.Gauge("hub_lock_waiters", "Recorded waits, in the whole cluster.", waiters)
		r.Flag("hub_locks_delayed", "Whether grants are held back after a restore.", hubside.Quiet(state))
		reportPlaces(r, placehub.List(state, h.replica.Time(), ""))
		return nil
	})
	if err != nil {
		r.Fail(err)
	}
}

func reportPlaces(r metrics.Report, list *proto.PlaceList) {
	r.Gauge("hub_sites_unheard", "Sites that have not linked since a restore.", len(list.Unheard))
	for _, view := range list.Views {
		labels := []string{"prefix", view.Placement.Prefix, "site", view.Placement.Site}
		r.Flag("hub_place_in_reach", "Whether the site of a placed prefix is in reach of the hubs.", view.InReach, labels...)
		r.Flag("hub_place_in_force", "Whether a prefix is placed, and neither moving, opening nor lost.", view.State == place.Placed, labels...)
		r.Gauge("hub_place_copied_seconds", "The Unix time at which the hubs' copy of a prefix last changed.", int(view.Copied/1e9), labels...)
	}
}
