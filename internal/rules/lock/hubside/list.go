package hubside

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// pageSize is roughly how many locks, parties or records one listing has.
const pageSize = 500

// Page is part of a list of locks, as far as the hubs know it. Only stations know of lent holds and of silences.
type Page struct {
	*proto.LockQuery_Listing
	// Surveys are what to ask each run. Give each answer to Add, and then call Sort.
	Surveys []*proto.LockQuery_Survey

	stations map[uint64]string
}

// List returns the next page of the locks that allow accepts. Now is the time of day.
func List(r kv.Reader, q *proto.LockQuery_List, allow func(name string) bool, now int64) *Page {
	p := &Page{LockQuery_Listing: new(proto.LockQuery_Listing), stations: map[uint64]string{}}
	if q.Forced {
		p.listForced(r, q, allow)
		return p
	}
	surveys := map[uint64]*proto.LockQuery_Survey{}
	survey := func(run uint64) *proto.LockQuery_Survey {
		if surveys[run] == nil {
			surveys[run] = &proto.LockQuery_Survey{Run: run}
			p.stations[run] = FindRun(r, run).GetStation()
		}
		return surveys[run]
	}
	from, to := span(locks, q, locks.Text(q.After).End())
	seen := 0
	for l := range kv.Records[proto.LockState](r, from, to) {
		if !allow(l.Name) {
			continue
		}
		if l.Limit != 0 {
			p.Limits = append(p.Limits, &proto.LockLimit{Name: l.Name, Limit: l.Limit})
		}
		for run := range standings(l) {
			survey(run).Names = append(survey(run).Names, l.Name)
		}
		for i, place := range slices.Concat(l.Holders, l.Queue) {
			if place.Run != 0 {
				continue
			}
			party, run := describe(r, l, place, now)
			party.Reserved = party.Fence == 0 && i < len(l.Holders)
			p.Parties = append(p.Parties, party)
			if run != 0 {
				survey(run).Clients = append(survey(run).Clients, party.Client)
			}
		}
		seen++
		if seen+len(p.Parties) >= pageSize {
			p.Next = l.Name
			break
		}
	}
	for _, run := range slices.Sorted(maps.Keys(surveys)) {
		p.Surveys = append(p.Surveys, surveys[run])
	}
	return p
}

// span returns the keys of a table that have the query's prefix, from resume on.
func span(table kv.Key, q *proto.LockQuery_List, resume kv.Key) (from, to kv.Key) {
	from = table.Prefix(q.Prefix)
	if string(resume) > string(from) {
		return resume, from.End()
	}
	return from, from.End()
}

func (p *Page) listForced(r kv.Reader, q *proto.LockQuery_List, allow func(name string) bool) {
	from, to := span(forced, q, forced.Text(q.After).Number(q.AfterFence+1))
	for f := range kv.Records[proto.LockForce](r, from, to) {
		if allow(f.Name) {
			p.Forced = append(p.Forced, f)
		}
		if len(p.Forced) == pageSize {
			p.Next = f.Name
			p.NextFence = f.Fence
			return
		}
	}
}

// describe returns a claim's party, and the run at which its client is attached, or 0.
func describe(r kv.Reader, l *proto.LockState, place *proto.LockPlace, now int64) (*proto.LockParty, uint64) {
	c := cmp.Or(kv.Load[proto.LockClaim](r, claims.Number(place.Claim)), new(proto.LockClaim))
	age := now - c.Granted
	if c.Granted == 0 {
		age = queueTime(r, now) - c.Asked
	}
	party := &proto.LockParty{
		Name:     l.Name,
		Fence:    c.Fence,
		Identity: c.Identity,
		Owner:    c.Owner,
		Station:  c.Station,
		Shared:   c.Shared,
		Limit:    cmp.Or(l.Limit, c.Limit),
		Note:     c.Note,
		Age:      max(0, age),
		Silent:   -1,
		Away:     place.Away,
		Since:    c.Since,
		Any:      c.Any,
	}
	if c.Owner != "" {
		party.Silent = max(0, now-c.Seen)
	}
	for _, a := range slices.Backward(c.Askers) {
		if lease := FindLease(r, a.Client); lease.GetId() != 0 {
			// A hold that has moved with its client is not asked for again, so the claim names an older station.
			party.Client = a.Client
			party.Request = a.Request
			party.Station = FindRun(r, lease.Run).GetStation()
			return party, lease.Run
		}
	}
	return party, 0
}

// Add takes the answer to a survey; nil if the station gave none.
func (p *Page) Add(survey *proto.LockQuery_Survey, report *proto.LockQuery_Report) {
	station := p.stations[survey.Run]
	if report == nil || len(report.Silences) != len(survey.Clients) {
		for _, name := range survey.Names {
			p.Parties = append(p.Parties, &proto.LockParty{Name: name, Station: station, Silent: -1, Unknown: true})
		}
		return
	}
	type request struct {
		client string
		id     uint64
	}
	silences := map[string]int64{}
	for i, client := range survey.Clients {
		silences[client] = report.Silences[i]
	}
	recorded := map[request]bool{}
	for _, party := range p.Parties {
		recorded[request{party.Client, party.Request}] = true
		if silence, asked := silences[party.Client]; asked && silence >= 0 {
			party.Silent = silence
		}
	}
	for _, party := range report.Parties {
		party.Station = station
		if !recorded[request{party.Client, party.Request}] { // it may be on its way to the hubs
			p.Parties = append(p.Parties, party)
		}
	}
}

// Sort puts each lock's holders first, and then its waiters from oldest to newest.
func (p *Page) Sort() {
	rank := func(party *proto.LockParty) int64 {
		if party.Fence != 0 || party.Reserved || party.Unknown {
			return 0
		}
		return party.Since
	}
	slices.SortStableFunc(p.Parties, func(a, b *proto.LockParty) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Fence, b.Fence))
	})
}

// Holder returns a lock's recorded holder, or nil. Of several, it returns the first.
func Holder(r kv.Reader, name string, now int64) *proto.LockParty {
	l := findLock(r, name)
	for _, place := range l.GetHolders() {
		if party, _ := describe(r, l, place, now); party.Fence != 0 {
			return party
		}
	}
	return nil
}
