package stationside

import (
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/topic"
)

// longestSleep is how far, by the log's time, a sleeper's cursor may fall behind a busy group.
const longestSleep = int64(5 * time.Second)

// Dormitory lets readers with filters sleep through the messages that they do not want. If a thousand robots each await
// their own orders, a message then costs one of them a wake, and not all. The zero value is empty.
type Dormitory struct {
	beds  map[*Bed]struct{}
	index topic.Index[*Bed]
	// roused is the time of the last block for which all were woken.
	roused int64
}

// Bed is one reader's place in a Dormitory.
type Bed struct {
	filters []string
	asleep  bool
	woken   chan uint64
}

// Add returns a bed for a reader, which is awake.
func (d *Dormitory) Add(filters []string) *Bed {
	bed := &Bed{filters: filters, woken: make(chan uint64, 1)}
	if d.beds == nil {
		d.beds = map[*Bed]struct{}{}
	}
	d.beds[bed] = struct{}{}
	for _, filter := range filters {
		d.index.Add(filter, bed)
	}
	return bed
}

// Remove undoes Add.
func (d *Dormitory) Remove(bed *Bed) {
	delete(d.beds, bed)
	for _, filter := range bed.filters {
		d.index.Remove(filter, bed)
	}
}

// Sleep is for a reader that has had every block so far. The channel gives the entry at which it must look again:
// it wants none before that. It must receive from the channel before it sleeps again.
func (bed *Bed) Sleep() <-chan uint64 {
	bed.asleep = true
	return bed.woken
}

func (bed *Bed) wake(at uint64) {
	if bed.asleep {
		bed.asleep = false
		bed.woken <- at
	}
}

// Pass takes the group's next block, whose first new entry is at, and wakes those that may want some of it.
func (d *Dormitory) Pass(b *proto.GroupBlock, at uint64) {
	if len(d.beds) == 0 {
		return
	}
	if b.Kind != proto.GroupBlock_MESSAGE || b.Time-d.roused >= longestSleep {
		d.roused = max(d.roused, b.Time)
		d.WakeAll(at)
		return
	}
	wake := func(bed *Bed) { bed.wake(at) }
	for _, label := range b.Labels {
		d.index.Find(label.Topic, wake)
	}
}

// WakeAll has every sleeper look again from an entry.
func (d *Dormitory) WakeAll(at uint64) {
	for bed := range d.beds {
		bed.wake(at)
	}
}
