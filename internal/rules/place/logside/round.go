package logside

// This file is the sending end of a copy. A round is read from one state of the source, however long it takes to send.

import (
	"bytes"
	"cmp"
	"iter"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/place"
)

// Source returns what names a stake's changes to the other log.
func Source(r kv.Reader, s *proto.Stake) uint64 {
	if place.Self(r) == place.Hubs {
		return s.Move
	}
	return s.Epoch
}

// Outbound yields the stakes that a log sends to another: a site's to the hubs, or the hubs' to the site that they move to.
func Outbound(r kv.Reader, to string) iter.Seq[*proto.Stake] {
	return func(yield func(*proto.Stake) bool) {
		atHubs := place.Self(r) == place.Hubs
		for s := range Bound(r, to) {
			sends := place.Decides(s)
			if atHubs { // what the hubs pass on from another site must be as it was there at one moment
				sends = sends || (s.Copy.GetWhole() && !s.Copy.Unpacking)
			}
			if sends && s.Share != proto.Stake_NOTHING && !yield(s) {
				return
			}
		}
	}
}

// Bound yields the stakes that may at any commit have something for another log.
func Bound(r kv.Reader, to string) iter.Seq[*proto.Stake] {
	if place.Self(r) != place.Hubs {
		return place.Stakes(r)
	}
	// The hubs ask this for every site at each change, so they read no stake but those that move there.
	return func(yield func(*proto.Stake) bool) {
		for _, p := range place.Table(r).Placements {
			if p.Move.GetSite() != to {
				continue
			}
			if s := place.StakeIn(r, p.Prefix); s.GetHeir() == to && !yield(s) {
				return
			}
		}
	}
}

// Behind returns how many entries a stake's copy lacks or, if none, how many other changes.
func Behind(r kv.Reader, s *proto.Stake) (entries uint64) {
	for reach := range grouphub.Uncopied(r, s) {
		entries += reach.Last + 1 - reach.First
	}
	return cmp.Or(entries, place.Version(r, s.Prefix)-s.Confirmed)
}

// Round is what one state of a log has for another's copy.
type Round struct {
	r    kv.Reader
	head *proto.Shipment
	// copiedFences is how far the source's fences had got in the last round that the copy took.
	copiedFences uint64
	// Reaches are the groups whose records are in the round, with the entries that each has here.
	Reaches []*proto.Reach
	// unconfirmed are those, and any others that the copy has without this log knowing.
	unconfirmed []*proto.Reach
}

// Plan returns the round that brings a copy up to r. Id must be one that no other round has had.
func Plan(r kv.Reader, s *proto.Stake, theirs *proto.Copy, id uint64) *Round {
	head := &proto.Shipment{
		Prefix:  s.Prefix,
		Source:  Source(r, s),
		Round:   id,
		Base:    theirs.GetVersion(),
		Version: place.Version(r, s.Prefix),
		Whole:   s.Share == proto.Stake_WHOLE,
		Fences:  lockhub.Counter(r),
		Ids:     grouphub.LastID(r),
	}
	head.Full = theirs.GetSource() != head.Source || theirs.GetWhole() != head.Whole || head.Base < s.Forgotten
	round := &Round{r: r, head: head, copiedFences: theirs.GetFences()}
	if head.Full {
		round.Reaches = grouphub.Reaches(r, s.Prefix)
	} else {
		round.Reaches = changedReaches(r, s.Prefix, head.Base)
	}

	// The copy may have taken a round whose confirmation was lost. This one must then confirm that one's groups too.
	switch {
	case head.Full || s.Confirmed >= head.Base:
		round.unconfirmed = round.Reaches
	case s.Confirmed < s.Forgotten:
		round.unconfirmed = grouphub.Reaches(r, s.Prefix)
	default:
		round.unconfirmed = changedReaches(r, s.Prefix, s.Confirmed)
	}
	return round
}

// changedReaches returns the groups under a prefix whose records have changed after a version.
func changedReaches(r kv.Reader, prefix string, after uint64) (reaches []*proto.Reach) {
	for item := range place.Changes(r, prefix, after) {
		if !grouphub.IsRecord(item) {
			continue
		}
		item.Value = r.Get(item.Key)
		if g := grouphub.RecordIn(item); g != nil {
			reaches = append(reaches, &proto.Reach{Group: item.Name, Id: g.Id, First: g.First, Last: g.Last})
		}
	}
	return reaches
}

func (d *Round) items() iter.Seq[*proto.Item] {
	if d.head.Full {
		return d.allItems
	}
	return d.changedItems
}

func (d *Round) allItems(yield func(*proto.Item) bool) {
	prefix := d.head.Prefix
	for _, source := range []iter.Seq[*proto.Item]{grouphub.Items(d.r, prefix, d.head.Whole), lockhub.Items(d.r, prefix)} {
		for item := range source {
			if !yield(item) {
				return
			}
		}
	}
}

func (d *Round) changedItems(yield func(*proto.Item) bool) {
	for item := range place.Changes(d.r, d.head.Prefix, d.head.Base) {
		item.Value = d.r.Get(item.Key)
		cameAndWent := item.Value == nil && lockhub.GrantedAfter(item, d.copiedFences)
		if !cameAndWent && !yield(item) {
			return
		}
	}
}

// Shipments yields the round in parts of about size bytes. Reached returns the newest entry of a group that the copy has, or 0.
func (d *Round) Shipments(size int, reached func(id uint64) uint64) iter.Seq[*proto.Shipment] {
	return func(yield func(*proto.Shipment) bool) {
		p := packer{head: d.head, size: size, yield: yield, part: proto.Clone(d.head)}
		for _, reach := range d.Reaches {
			if !p.addHaul(d.r, reach, reached(reach.Id)) {
				return
			}
		}
		for item := range d.items() {
			if !p.addItem(item) {
				return
			}
		}
		p.part.Last = true
		yield(p.part)
	}
}

// Confirmation returns the source's command for when the other log has taken the round.
func (d *Round) Confirmation() *proto.Confirmation {
	c := &proto.Confirmation{Prefix: d.head.Prefix, Source: d.head.Source, Version: d.head.Version}
	if d.head.Whole {
		c.Reaches = d.unconfirmed
	}
	return c
}

// packer fills shipments. Its methods report whether more are wanted.
type packer struct {
	head   *proto.Shipment
	size   int
	yield  func(*proto.Shipment) bool
	part   *proto.Shipment
	filled int
}

// makeRoom passes the part on if it is full, and counts so many more bytes.
func (p *packer) makeRoom(bytes int) bool {
	if p.filled > 0 && p.filled+bytes > p.size {
		next := proto.Clone(p.head)
		next.Part = p.part.Part + 1
		if !p.yield(p.part) {
			return false
		}
		p.part = next
		p.filled = 0
	}
	p.filled += bytes
	return true
}

func (p *packer) addHaul(r kv.Reader, reach *proto.Reach, reached uint64) bool {
	var in *proto.Shipment // the part that has this group's latest haul
	haul := func() *proto.Shipment_Haul {
		if in != p.part {
			in = p.part
			in.Hauls = append(in.Hauls, &proto.Shipment_Haul{Group: reach.Group, Id: reach.Id})
		}
		return in.Hauls[len(in.Hauls)-1]
	}
	if reached == 0 { // the group may be new there
		if !p.makeRoom(len(reach.Group) + 16) {
			return false
		}
		haul()
	}
	if !p.head.Whole {
		return true
	}
	lacking := &proto.Reach{Id: reach.Id, First: max(reach.First, reached+1), Last: reach.Last}
	for block := range grouphub.Blocks(r, lacking) {
		if !p.makeRoom(len(block)) {
			return false
		}
		h := haul()
		h.Blocks = append(h.Blocks, bytes.Clone(block))
	}
	return true
}

func (p *packer) addItem(item *proto.Item) bool {
	if !p.head.Whole {
		grouphub.EmptyRecord(item)
	}
	if !p.makeRoom(proto.Size(item)) {
		return false
	}
	p.part.Items = append(p.part.Items, item)
	return true
}

// confirm notes that the other log has a round, so that its changes need be listed no longer.
func (l Log) confirm(c *proto.Confirmation) {
	s := place.StakeIn(l.Tx, c.Prefix)
	if s == nil || Source(l.Tx, s) != c.Source || c.Version < s.Confirmed {
		return
	}
	s.Confirmed = c.Version
	if c.Ahead != 0 {
		s.Ahead = c.Ahead
	}
	place.Forget(l.Tx, s, c.Version)
	place.SaveStake(l.Tx, s)
	if place.Self(l.Tx) != place.Hubs {
		l.Groups.NoteCopied(c.Reaches)
	}
}
