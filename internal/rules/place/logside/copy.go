package logside

// This file is the receiving end of a copy. Entries are stored as they come, where no reader looks yet. All else
// waits until the last part of its round, so the copy is always a state that its source once had (rule 9).

import (
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
)

var (
	staged = kv.Table("place/staged") // prefix, round, rank, a record's key → Item
	begun  = kv.Table("place/begun")  // prefix → the version of the newest round that has begun, until one is complete
)

const (
	// unpackStep bounds the items that one command unpacks, apart from those that readers need.
	unpackStep = 2048
	// maxCounter keeps a source's counters from using up this log's.
	maxCounter = 1<<63 - 1<<56
)

func stagedIn(s *proto.Stake) kv.Key { return staged.Text(s.Prefix).Number(s.Copy.GetRound()) }

func ranked(s *proto.Stake, rank int) kv.Key { return stagedIn(s).Bytes([]byte{byte(rank)}) }

// Inbound returns the stake in which this log keeps a copy of what another sends.
// The copy must be for that source: at the hubs an epoch, and at a site a move.
func Inbound(r kv.Reader, prefix, from string, source uint64) (*proto.Stake, error) {
	s := place.StakeIn(r, prefix)
	entitled := place.Self(r) != place.Hubs || place.Exact(place.Table(r), prefix).GetSite() == from
	if s == nil || s.State != proto.Stake_COPY || s.Provisional || !entitled {
		return nil, fault.Conflict.Errorf("%s takes no copy of %s from %s now", place.Title(place.Self(r)), prefix, place.Title(from))
	}
	own := s.Epoch
	if place.Self(r) != place.Hubs {
		own = s.Move
	}
	if source != own {
		return nil, fault.Conflict.Errorf("the copy of %s is from another epoch", s.Prefix)
	}
	if s.Copy == nil {
		s.Copy = new(proto.Copy)
	}
	return s, nil
}

// Position fills in how far this log's copy goes.
func Position(r kv.Reader, from string, asked *proto.Position) error {
	// The source matters, since a question can overtake the table that discards this copy.
	// The round would then leave out entries that are gone.
	s, err := Inbound(r, asked.Prefix, from, asked.Source)
	if err != nil {
		return err
	}
	asked.Copy = s.Copy
	for _, reach := range asked.Reaches {
		reach.Last = grouphub.Reached(r, s, reach.Group, reach.Id)
	}
	return nil
}

// receive takes a shipment, and returns the copy or a refusal. While the copy is unpacking, any shipment takes that a step further.
func (l Log) receive(ship *proto.Shipment) any {
	s, err := Inbound(l.Tx, ship.Prefix, ship.From, ship.Source)
	if err != nil {
		return err
	}
	defer place.SaveStake(l.Tx, s)
	c := s.Copy
	if c.Unpacking {
		l.unpackRest(s, unpackStep)
		return c
	}
	had := c.Source == ship.Source && ship.Version <= c.Version
	repeat := ship.Round == c.Round && ship.Part < c.Parts
	if had || repeat {
		return c
	}
	if err := l.takePart(s, ship); err != nil {
		return err
	}
	if ship.Last {
		l.complete(s, ship)
	}
	return c
}

func (l Log) takePart(s *proto.Stake, ship *proto.Shipment) error {
	c := s.Copy
	if ship.Part == 0 {
		// Even a full round leaves out the entries that the copy had, and a round that was completed since may have dropped those.
		follows := ship.Full || (c.Source == ship.Source && c.Whole == ship.Whole)
		if !follows || c.Version != ship.Base {
			return fault.Conflict.Errorf("the copy of %s is not as its source took it to be", s.Prefix)
		}
		// The entries that went ahead with a newer round may start later than an older one needs.
		if ship.Version < kv.Number(l.Tx, begun.Text(s.Prefix)) {
			return fault.Conflict.Errorf("a newer round of the copy of %s has begun", s.Prefix)
		}
		kv.SetNumber(l.Tx, begun.Text(s.Prefix), ship.Version)
		l.unstage(s)
		c.Round = ship.Round
		c.Parts = 0
	}
	if ship.Round != c.Round || ship.Part != c.Parts {
		return fault.Conflict.Errorf("a part of the copy of %s is out of turn", s.Prefix)
	}
	malformed := fault.Protocol.Errorf("the copy of %s has something that does not belong to it", s.Prefix)
	if max(ship.Fences, ship.Ids) > maxCounter {
		return malformed
	}
	for _, haul := range ship.Hauls {
		ref := group.Ref{Name: haul.Group}
		if !strings.HasPrefix(haul.Group, s.Prefix) || ref.Check() != nil || !ref.Placeable() || haul.Id > ship.Ids {
			return malformed
		}
		if err := l.Groups.TakeHaul(s, haul); err != nil {
			return err
		}
	}
	for _, item := range ship.Items {
		rank, ok := grouphub.Rank(item)
		if !ok {
			rank, ok = grouphub.RankRead, lockhub.Carries(item)
		}
		if !ok || !strings.HasPrefix(item.Name, s.Prefix) || grouphub.RecordIn(item).GetIncarnation() > ship.Ids {
			return malformed
		}
		kv.Save(l.Tx, ranked(s, rank).Bytes(item.Key), item)
	}
	c.Parts++
	return nil
}

// complete puts a round in force.
func (l Log) complete(s *proto.Stake, ship *proto.Shipment) {
	if ship.Full {
		l.Groups.Clear(s.Prefix, func(record kv.Key) bool {
			return l.Tx.Get(ranked(s, grouphub.RankRecord).Bytes(record)) != nil
		})
		lockhub.Unstow(l.Tx, s.Prefix)
		Unlist(l.Tx, s)
	}
	for item := range kv.Records[proto.Item](l.Tx, stagedIn(s), ranked(s, grouphub.RankUnread)) {
		l.unpack(s, item)
	}
	kv.Erase(l.Tx, stagedIn(s), ranked(s, grouphub.RankUnread))
	l.settleAhead(s)
	// Rule 5. The hubs may pass this round on, so they count it as a change even if only the counters are new.
	lockhub.RaiseCounter(l.Tx, ship.Fences)
	grouphub.RaiseLastID(l.Tx, ship.Ids)
	place.Touch(l.Tx, s.Prefix)

	c := s.Copy
	c.Source = ship.Source
	c.Version = ship.Version
	c.Whole = ship.Whole
	c.Fences = max(c.Fences, ship.Fences)
	c.Time = l.Stamp
	c.Generation++
	c.Unpacking = true
	l.unpackRest(s, unpackStep)
}

// unpackRest unpacks up to so many of a complete round's last items, or with -1 all of them.
func (l Log) unpackRest(s *proto.Stake, most int) {
	from := ranked(s, grouphub.RankUnread)
	for item := range kv.Records[proto.Item](l.Tx, from, from.End()) {
		if most == 0 {
			kv.Erase(l.Tx, from, from.Bytes(item.Key))
			return
		}
		most--
		l.unpack(s, item)
	}
	kv.Erase(l.Tx, from, from.End())
	s.Copy.Unpacking = false
	s.Copy.Round = 0
	s.Copy.Parts = 0
}

func (l Log) unpack(s *proto.Stake, item *proto.Item) {
	_, ofGroup := grouphub.Rank(item)
	switch {
	case ofGroup:
		l.Groups.Unpack(s, item)
	case item.Value == nil:
		l.Tx.Delete(item.Key)
	default:
		l.Tx.Set(item.Key, item.Value)
	}
	place.Note(l.Tx, s, item.Name, item.Key)
}

func (l Log) unstage(s *proto.Stake) {
	if s.Copy.GetRound() != 0 {
		kv.Erase(l.Tx, stagedIn(s), stagedIn(s).End())
	}
}

// DropRound leaves a copy at its last complete round. The caller saves s, or forgets it.
func (l Log) DropRound(s *proto.Stake) {
	if s.Copy.GetUnpacking() {
		l.unpackRest(s, -1)
	}
	l.unstage(s)
	l.settleAhead(s)
}

func (l Log) settleAhead(s *proto.Stake) {
	l.Groups.SettleAhead(s)
	l.Tx.Delete(begun.Text(s.Prefix))
}
