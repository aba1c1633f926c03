package stationside

import (
	"maps"

	"github.com/baton/baton/internal/base/proto"
)

// Census counts a dock's legs and workers.
type Census struct {
	Queued, Running, Away int
	// Ended counts, since Recover, the agents that have their home here.
	Ended                map[proto.AgentState]uint64
	Workers, Slots, Busy int
}

// Census takes time in proportion to the legs that are here.
func (d *Dock) Census() Census {
	c := Census{Away: len(d.absent) - len(d.batches), Ended: maps.Clone(d.endings), Workers: len(d.workers)}
	for _, a := range d.agents {
		if a.started {
			c.Running++
		} else {
			c.Queued++
		}
	}
	for _, b := range d.batches {
		c.Queued += int(b.unstarted())
	}
	for _, w := range d.Workers() {
		c.Busy += int(w.Running)
		if !w.Offer.Draining {
			c.Slots += int(w.Offer.Slots)
		}
	}
	return c
}

func (d *Dock) countEnding(state proto.AgentState) {
	if d.endings == nil {
		d.endings = map[proto.AgentState]uint64{}
	}
	d.endings[state]++
}
