// Package hubside holds the hubs' rules for placements: admins' orders, the phases of a move, and sites' reports.
// The hubs' log alone changes placements. It writes the keys under "place/", and has other rules write theirs.
// It does no I/O, and its only time is the log's. Package place defines the words used here.
//
// Invariants, after every command:
//   - No two placements overlap.
//   - The hubs have a stake in each placement's prefix, and in no other. It is a copy unless the placement is their own.
//   - A prefix changes hands only once its old log is sealed and the new one has all of it, or on an admin's word.
package hubside

import (
	"slices"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/place/logside"
)

var (
	reports   = kv.Table("place/report") // site → SiteReport
	shards    = kv.Table("place/shards") // site → the number of its log
	lastShard = kv.Table("place/lastshard")
	undone    = kv.Table("place/undone") // prefix → Error: why its last move was undone
)

// Hubs changes placements, during one entry.
type Hubs struct{ logside.Log }

// Apply applies one command. Applying it again changes nothing that matters.
// A result that is an error is a refusal. The error in err is for a command that this program does not know.
func (h Hubs) Apply(c *proto.PlaceCommand) (result any, err error) {
	switch body := c.Body.(type) {
	case *proto.PlaceCommand_Letters:
		h.Groups.Deliver(body.Letters)
		return nil, nil
	case *proto.PlaceCommand_Shipment:
		return h.Log.Apply(c)
	case *proto.PlaceCommand_Report:
		if IsRoutine(h.Tx, body.Report) {
			h.takeReport(place.Table(h.Tx), body.Report)
			return nil, nil
		}
		h.edit(func(table *proto.Places) { h.takeReport(table, body.Report) })
		return nil, nil
	case *proto.PlaceCommand_Enlist:
		return h.enlist(body.Enlist), nil
	case *proto.PlaceCommand_Tend:
	default:
		result, err = h.Log.Apply(c)
	}
	h.edit(func(*proto.Places) {})
	return result, err
}

// edit runs a change to the table, and then takes every move as far as it can go.
func (h Hubs) edit(change func(*proto.Places)) {
	before := place.Table(h.Tx)
	table := proto.Clone(before)
	change(table)
	h.catchUp(table)
	for _, p := range table.Placements {
		h.keepStake(p, table)
		for h.advance(p, table) {
			h.keepStake(p, table)
		}
	}
	// A prefix that is at the hubs, and needs no more care, is like any other name.
	table.Placements = slices.DeleteFunc(table.Placements, func(p *proto.Placement) bool {
		s := place.StakeIn(h.Tx, p.Prefix)
		ordinary := p.Site == place.Hubs && p.Move == nil && s.State == proto.Stake_OPEN && s.Quiet == 0
		if ordinary {
			place.DeleteStake(h.Tx, s)
			lockhub.Unstow(h.Tx, p.Prefix)
		}
		return ordinary
	})
	if !proto.Equal(before, table) {
		table.Revision = h.number(table)
		place.SaveTable(h.Tx, table)
		h.forgetTallies(before, table)
	}
}

// number returns a revision, an epoch or a move's id that is above all earlier ones, even those that a restore has lost.
func (h Hubs) number(table *proto.Places) uint64 { return max(table.Revision+1, uint64(h.Stamp)) }

// keepStake brings the hubs' own stake into line with a placement that has not changed hands.
func (h Hubs) keepStake(p *proto.Placement, table *proto.Places) {
	s := place.StakeIn(h.Tx, p.Prefix)
	if p.Site == place.Hubs {
		h.Obey(s, p, table)
		return
	}
	// What moves from one site to another passes through the hubs' copy.
	share := proto.Stake_NOTHING
	if p.Move.GetSite() != place.Hubs {
		share = proto.Stake_WHOLE
	}
	if s.Move != p.Move.GetId() || s.Share != share {
		s.Move = p.Move.GetId()
		s.Heir = p.Move.GetSite()
		h.Share(s, share)
		place.Touch(h.Tx, s.Prefix)
		place.SaveStake(h.Tx, s)
	}
}

// insert adds a placement to a table.
func insert(table *proto.Places, p *proto.Placement) {
	i, _ := place.Search(table, p.Prefix)
	table.Placements = slices.Insert(table.Placements, i, p)
}

// reportOf returns a site's last report, or nil.
func reportOf(r kv.Reader, site string) *proto.SiteReport {
	return kv.Load[proto.SiteReport](r, reports.Text(site))
}

// stakeAt returns a log's stake in a prefix, as far as the hubs know it, or nil.
func stakeAt(r kv.Reader, site, prefix string) *proto.Stake {
	if site == place.Hubs {
		return logside.Describe(r, place.StakeIn(r, prefix))
	}
	for _, s := range reportOf(r, site).GetStakes() {
		if s.Prefix == prefix {
			return s
		}
	}
	return nil
}
