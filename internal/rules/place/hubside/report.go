package hubside

// This file takes sites' reports.

import (
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/place"
)

var tallies = kv.Table("place/tallies") // site → the highest that it has reported since it has had names

// IsNews reports whether a report would change anything.
func IsNews(r kv.Reader, report *proto.SiteReport) bool {
	if slices.Contains(place.Table(r).Unheard, report.Site) {
		return true
	}
	last := reportOf(r, report.Site)
	if last == nil {
		last = &proto.SiteReport{Site: report.Site}
	}
	return !proto.Equal(last, asKept(report))
}

// IsRoutine reports whether a report has at most a new tally. Every site sends those all the time, so they must not
// cost a look at every placement.
func IsRoutine(r kv.Reader, report *proto.SiteReport) bool {
	last := reportOf(r, report.GetSite())
	if last == nil {
		return false
	}
	same := proto.Clone(report)
	same.Tally = last.Tally
	return !IsNews(r, same)
}

// asKept leaves out of a report what matters only in the first after a restore.
func asKept(report *proto.SiteReport) *proto.SiteReport {
	kept := proto.Clone(report)
	kept.Seen = nil
	return kept
}

func (h Hubs) takeReport(table *proto.Places, report *proto.SiteReport) {
	kv.Save(h.Tx, reports.Text(report.Site), asKept(report))
	if slices.Contains(table.Unheard, report.Site) {
		h.hear(table, report)
	}
	if place.Concerns(table, report.Site) && report.Tally > Tally(h.Tx, report.Site) {
		kv.SetNumber(h.Tx, tallies.Text(report.Site), report.Tally)
	}
}

// Tally returns what a site's log compares its own with, to find out whether it is an old copy (rule 12).
func Tally(r kv.Reader, site string) uint64 { return kv.Number(r, tallies.Text(site)) }

// forgetTallies is for the sites that a change to the table has left with no names. Any log will do for their next.
func (h Hubs) forgetTallies(before, after *proto.Places) {
	for _, seen := range place.Seen(before) {
		if !place.Concerns(after, seen.Site) {
			h.Tx.Delete(tallies.Text(seen.Site))
		}
	}
}
