package stationside

import (
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// holdFor is how long word of unwanted entries may wait for one that is wanted.
const holdFor = int64(time.Second)

// Sieve turns a group's blocks into those of one reader. It puts gaps in place of the messages that the reader does not
// want and of those that have expired, so that every number is still accounted for.
//
// A reader of one topic in a busy group would be sent little but gaps. So one that is merely unwanted is held back,
// and grows, until there is something else to send.
type Sieve struct {
	// Due is an entry that the reader may be waiting to pass, so a gap over it is not held back.
	Due uint64
	// OnlyMessages says that the reader does not want to know who joins and leaves.
	OnlyMessages bool

	held  *proto.GroupBlock
	since int64
}

// Holding reports whether the last Sift returned nothing.
func (s *Sieve) Holding() bool { return s.held != nil }

// Sift returns what to send for the next blocks, which it does not change. Wants is nil if every message is wanted.
// Now is the log's time.
func (s *Sieve) Sift(blocks []*proto.GroupBlock, wants func(topic string) bool, now int64) []*proto.GroupBlock {
	page := make([]*proto.GroupBlock, 0, len(blocks)+1)
	if s.held != nil {
		page = append(page, s.held)
	} else {
		s.since = now
	}
	s.held = nil
	for _, b := range blocks {
		if b.Unwanted || s.OnlyMessages && group.ChangesMembers(b) {
			page = addGap(page, b.First, b.Last, unwanted)
		} else {
			page = sift(page, b, wants, now)
		}
	}
	if len(page) != 1 || !page[0].Unwanted {
		return page
	}
	gap := page[0]
	awaited := gap.First <= s.Due && s.Due <= gap.Last
	if awaited || now-s.since >= holdFor {
		return page
	}
	s.held = gap
	return nil
}

// fate is what becomes of a message at a sieve.
type fate int

const (
	delivered fate = iota
	unwanted
	expired
)

// sift adds what is left of a block to a page.
func sift(page []*proto.GroupBlock, b *proto.GroupBlock, wants func(string) bool, now int64) []*proto.GroupBlock {
	if b.Kind != proto.GroupBlock_MESSAGE || (wants == nil && len(b.Labels) == 0) {
		return append(page, b)
	}
	fateOf := func(seq uint64) fate {
		label := group.InBlock(b).Label(seq - b.First)
		switch {
		case wants != nil && !wants(label.GetTopic()):
			return unwanted
		case group.Expired(label.GetExpires(), now):
			return expired
		}
		return delivered
	}
	rest := group.InBlock(b)
	for first := b.First; first <= b.Last; {
		shared := fateOf(first)
		last := first
		for last < b.Last && fateOf(last+1) == shared {
			last++
		}
		var run group.Messages
		run, rest = rest.Split(last + 1 - first)
		switch {
		case shared != delivered:
			page = addGap(page, first, last, shared)
		case first == b.First && last == b.Last:
			page = append(page, b)
		default:
			page = append(page, group.Part(b, first, last, run))
		}
		first = last + 1
	}
	return page
}

// addGap extends the page's last gap if it is for the same reason. Only a sieve makes such gaps, so no other reader has it.
func addGap(page []*proto.GroupBlock, first, last uint64, why fate) []*proto.GroupBlock {
	gap := proto.GroupBlock{Kind: proto.GroupBlock_GAP, First: first, Last: last, Unwanted: why == unwanted}
	if why == expired {
		gap.Reason = group.ReasonExpired
	}
	if len(page) > 0 {
		before := page[len(page)-1]
		if before.Kind == gap.Kind && before.Unwanted == gap.Unwanted && before.Reason == gap.Reason {
			before.Last = last
			return page
		}
	}
	return append(page, &gap)
}
