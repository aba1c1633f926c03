package logside

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
)

var (
	// left is for hubs that are restored from before a prefix left this site.
	left        = kv.Table("place/left")     // prefix → Stake
	declinedKey = kv.Table("place/declined") // the last move to this site that it could not take
)

// ApplyAtSite applies one command of a site's log. Applying it again changes nothing that matters.
// A result that is an error is a refusal. The error in err is for a command that this program does not know.
func (l Log) ApplyAtSite(c *proto.PlaceCommand) (result any, err error) {
	switch body := c.Body.(type) {
	case *proto.PlaceCommand_Follow:
		if body.Follow.Revision >= place.Table(l.Tx).Revision {
			place.SaveTable(l.Tx, body.Follow)
			l.follow(body.Follow)
		}
	case *proto.PlaceCommand_Tend:
		l.tend()
	case *proto.PlaceCommand_Identities:
		l.takeIdentities(body.Identities)
	case *proto.PlaceCommand_GiveUp:
		l.giveUp(body.GiveUp)
	case *proto.PlaceCommand_Oust:
		for s := range place.Stakes(l.Tx) {
			l.oust(s)
		}
	case *proto.PlaceCommand_Tally:
		l.compare(body.Tally)
	case *proto.PlaceCommand_Posted:
		l.Groups.Posted(body.Posted)
	default:
		return l.Apply(c)
	}
	return nil, nil
}

// Apply applies one of the commands that every log has, as ApplyAtSite does.
func (l Log) Apply(c *proto.PlaceCommand) (result any, err error) {
	switch body := c.Body.(type) {
	case *proto.PlaceCommand_Shipment:
		return l.receive(body.Shipment), nil
	case *proto.PlaceCommand_Confirmation:
		l.confirm(body.Confirmation)
	case *proto.PlaceCommand_Calm:
		l.Calm(body.Calm)
	default:
		return nil, fault.Invalid.Errorf("the log has a command for placements that this baton does not know; run a newer baton")
	}
	return nil, nil
}

// DueAtSite reports whether a site's log has anything to tend.
func DueAtSite(r kv.Reader) bool {
	for s := range place.Stakes(r) {
		if place.Overgrown(r, s.Prefix) {
			return true
		}
	}
	return EvictionDue(r)
}

func (l Log) tend() {
	for s := range place.Stakes(l.Tx) {
		if place.Overgrown(l.Tx, s.Prefix) {
			Unlist(l.Tx, s)
			place.SaveStake(l.Tx, s)
		}
	}
	if EvictionDue(l.Tx) {
		l.follow(place.Table(l.Tx))
	}
}

// follow brings a site's stakes into line with the hubs' table. Those that end come first, since a new one may overlap them.
func (l Log) follow(table *proto.Places) {
	self := place.Self(l.Tx)
	for s := range place.Stakes(l.Tx) {
		p := place.Exact(table, s.Prefix)
		if s.State == proto.Stake_COPY {
			l.followAsHeir(s, p, table)
			continue
		}
		switch {
		case s.Outdated:
		case p.GetSite() == self && p.Epoch == s.Epoch:
			if s.State == proto.Stake_OUSTED { // the hubs accept this site after all
				if table.Restored > s.Epoch { // they may have forgotten that they took the prefix
					l.outwaitLostHubs(s, table)
				}
				l.reopen(s)
			}
			lockhub.RaiseCounter(l.Tx, p.Floor)
			l.Obey(s, p, table)
		case Describe(l.Tx, s).Sent:
			kv.Save(l.Tx, left.Text(s.Prefix), &proto.Stake{Prefix: s.Prefix, State: proto.Stake_LEFT, Epoch: s.Epoch, Heir: s.Heir})
			l.Discard(s)
		default:
			l.oust(s)
		}
	}
	for _, p := range table.Placements {
		if p.Move.GetSite() == self {
			l.expect(p)
		}
	}
}

// followAsHeir is follow for a prefix that was on its way here.
func (l Log) followAsHeir(s *proto.Stake, p *proto.Placement, table *proto.Places) {
	switch {
	case p.GetMove().GetId() == s.Move:
	// Rule 6: a site opens only what it was sent by this very move. With an empty disk, it opens nothing.
	case p.GetSite() == place.Self(l.Tx) && p.CameBy == s.Move && s.Copy.GetSource() == s.Move:
		l.Tx.Delete(left.Text(s.Prefix))
		l.Adopt(s, p.Epoch, false)
		l.Obey(s, p, table)
	default:
		l.Discard(s)
	}
}

// expect makes room for a prefix that is on its way here, unless that would touch what an ousted stake keeps.
func (l Log) expect(p *proto.Placement) {
	if IsBehind(l.Tx) { // the next comparison would oust it
		kv.SetNumber(l.Tx, declinedKey, p.Move.Id)
		return
	}
	for s := range place.Stakes(l.Tx) {
		if place.Overlap(s.Prefix, p.Prefix) {
			if s.Move != p.Move.Id {
				kv.SetNumber(l.Tx, declinedKey, p.Move.Id)
			}
			return
		}
	}
	place.SetShard(l.Tx, p.Move.Shard)
	place.SaveStake(l.Tx, &proto.Stake{Prefix: p.Prefix, State: proto.Stake_COPY, Move: p.Move.Id})
}

// oust stops serving a prefix that the hubs have taken, and deletes nothing (rule 7).
func (l Log) oust(s *proto.Stake) {
	if s.State != proto.Stake_OPEN && s.State != proto.Stake_DRAINING {
		return
	}
	l.Close(s, proto.Stake_OUSTED)
	l.Hush(s, l.Locks.Evict(s.Prefix))
	place.SaveStake(l.Tx, s)
}

// giveUp reopens a prefix whose move has stalled, as in a cut. That is safe until it is sealed (rule 3).
func (l Log) giveUp(mark *proto.PlaceCommand_Mark) {
	s := place.StakeIn(l.Tx, mark.Prefix)
	if s.GetState() != proto.Stake_DRAINING || s.Move != mark.Number {
		return
	}
	table := place.Table(l.Tx)
	s.Refused = s.Move
	l.Obey(s, place.Exact(table, s.Prefix), table)
}

func (l Log) takeIdentities(news *proto.IdentityFrame_Directory) {
	for _, id := range news.Identities {
		identity.Mirror(l.Tx, id)
	}
	if news.Epoch != 0 {
		identity.Undo(l.Tx, news.Epoch)
	}
}

// Report returns what a site tells the hubs.
func Report(r kv.Reader) *proto.SiteReport {
	report := &proto.SiteReport{Declined: kv.Number(r, declinedKey), Tally: kv.Number(r, tallyKey)}
	report.Shard, _ = place.Shard(r)
	self := place.Self(r)
	for _, p := range place.Table(r).Placements {
		if p.Site == self {
			report.Knows = max(report.Knows, p.Epoch)
		}
	}
	for s := range place.Stakes(r) {
		report.Stakes = append(report.Stakes, Describe(r, s))
	}
	report.Stakes = slices.AppendSeq(report.Stakes, kv.Records[proto.Stake](r, left, left.End()))
	return report
}
