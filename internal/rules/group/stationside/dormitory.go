package stationside

import (
	"container/list"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
	"github.com/baton/baton/internal/rules/group"
)

const (
	// longestSleep is how far, by the log's time, a sleeper's cursor falls behind a busy group before it is moved up.
	longestSleep = int64(5 * time.Second)
	// rousedAtOnce is how many sleepers one block may wake for that. If all woke together, each would delay the others,
	// and the messages that are wanted would wait behind them.
	rousedAtOnce = 2
)

// Dormitory lets readers with filters sleep through the entries that they do not want. If a thousand robots each await
// their own orders, a message then costs one of them a wake, and not all. The zero value is empty.
type Dormitory struct {
	// beds starts with the one that was woken longest ago.
	beds    list.List
	byTopic topic.Index[*Bed]
	// byMember has each bed under the member whose joining and leaving wakes it, or else under anyMember.
	byMember map[string]map[*Bed]struct{}
	// now is the time of the last block.
	now int64
}

const anyMember = ""

// Bed is one reader's place in a Dormitory.
type Bed struct {
	filters []string
	member  string
	place   *list.Element
	since   int64
	asleep  bool
	woken   chan uint64
}

// Add returns a bed for a reader, which is awake. One that wants only messages is still woken by its own departure.
func (d *Dormitory) Add(reader string, filters []string, onlyMessages bool) *Bed {
	bed := &Bed{filters: filters, member: anyMember, since: d.now, woken: make(chan uint64, 1)}
	if onlyMessages {
		bed.member = reader
	}
	bed.place = d.beds.PushBack(bed)
	for _, filter := range filters {
		d.byTopic.Add(filter, bed)
	}
	if d.byMember == nil {
		d.byMember = map[string]map[*Bed]struct{}{}
	}
	if d.byMember[bed.member] == nil {
		d.byMember[bed.member] = map[*Bed]struct{}{}
	}
	d.byMember[bed.member][bed] = struct{}{}
	return bed
}

// Remove undoes Add.
func (d *Dormitory) Remove(bed *Bed) {
	d.beds.Remove(bed.place)
	for _, filter := range bed.filters {
		d.byTopic.Remove(filter, bed)
	}
	delete(d.byMember[bed.member], bed)
	if len(d.byMember[bed.member]) == 0 {
		delete(d.byMember, bed.member)
	}
}

// Sleep is for a reader that has had every block so far. The channel gives the entry at which it must look again:
// it wants none before that. It must receive from the channel before it sleeps again.
func (bed *Bed) Sleep() <-chan uint64 {
	bed.asleep = true
	return bed.woken
}

// Pass takes the group's next block, whose first new entry is at, and wakes those that may want some of it.
func (d *Dormitory) Pass(b *proto.GroupBlock, at uint64) {
	d.now = max(d.now, b.Time)
	if d.beds.Len() == 0 {
		return
	}
	wake := func(bed *Bed) { d.wake(bed, at) }
	switch {
	case b.Kind == proto.GroupBlock_MESSAGE:
		for _, label := range b.Labels {
			d.byTopic.Find(label.Topic, wake)
		}
	case group.ChangesMembers(b):
		for bed := range d.byMember[anyMember] {
			wake(bed)
		}
		for bed := range d.byMember[b.Sender] {
			wake(bed)
		}
	default:
		d.WakeAll(at)
	}
	for range rousedAtOnce {
		if bed := d.longestAsleep(); d.now-bed.since >= longestSleep {
			wake(bed)
		}
	}
}

// WakeAll has every sleeper look again from an entry.
func (d *Dormitory) WakeAll(at uint64) {
	for range d.beds.Len() {
		d.wake(d.longestAsleep(), at)
	}
}

func (d *Dormitory) longestAsleep() *Bed { return d.beds.Front().Value.(*Bed) }

func (d *Dormitory) wake(bed *Bed, at uint64) {
	d.beds.MoveToBack(bed.place)
	bed.since = d.now
	if bed.asleep {
		bed.asleep = false
		bed.woken <- at
	}
}
