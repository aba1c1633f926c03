package stationside

import "github.com/baton/baton/internal/rules/agent"

// pauses has the live legs that wait before a retry, and so are at no worker. The zero value is empty.
type pauses struct {
	ends    agent.Queue // by time
	byBatch map[string]int
}

func (p *pauses) add(id string, until int64) {
	if p.byBatch == nil {
		p.byBatch = map[string]int{}
	}
	batch, _ := agent.Member(id)
	p.byBatch[batch]++
	p.ends.Put(id, agent.Rank{Key: until})
}

func (p *pauses) remove(id string) {
	if !p.ends.Remove(id) {
		return
	}
	batch, _ := agent.Member(id)
	p.byBatch[batch]--
	if p.byBatch[batch] == 0 {
		delete(p.byBatch, batch)
	}
}

// endPauses gives workers the legs that have waited long enough.
func (d *Dock) endPauses(now int64) {
	for d.pauses.ends.Len() > 0 {
		id, end := d.pauses.ends.First()
		clockWentBack := end.Key-now > int64(agent.Pause(agent.MaxRetries))
		if end.Key > now && !clockWentBack {
			return
		}
		d.pauses.remove(id)
		d.place(d.agents[id])
		d.changed(id)
	}
}
