package dock

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

// The pauses between two rounds of reports, when all the homes answered and when one did not.
const (
	reportPause = 50 * time.Millisecond
	reportRetry = time.Second
)

// heard is how much of a visitor's log its home has, as of one of its moves.
type heard struct {
	hop    uint32
	offset uint64
}

// reportVisitors tells homes how their legs fare here, and passes on their logs, until ctx ends.
// This only spares followers a wait: a leg takes its route and its whole log along when it leaves.
func (d *Dock) reportVisitors(ctx context.Context) {
	known := map[string]heard{}
	for bell.Wait(ctx, d.sightings) {
		byHome, err := do(d, func(tx kv.Txn, _ int64) (map[string][]*proto.AgentSighting, error) { return d.gather(tx, known), nil })
		if err != nil {
			return
		}
		var (
			reports sync.WaitGroup
			mu      sync.Mutex
			again   []string
			pause   = reportPause
		)
		for home, sightings := range byHome {
			reports.Go(func() {
				answer, _ := d.relay(ctx, &proto.AgentAsk{Site: home, Body: &proto.AgentAsk_Sightings_{Sightings: &proto.AgentAsk_Sightings{Sightings: sightings}}})
				mu.Lock()
				defer mu.Unlock()
				for i, s := range sightings {
					if i >= len(answer.GetLogged()) { // it failed
						again, pause = append(again, s.Leg.Id), reportRetry
					} else if known[s.Leg.Id] = (heard{s.Leg.Hop, answer.Logged[i]}); answer.Logged[i] != s.LogOffset {
						again = append(again, s.Leg.Id)
					}
				}
			})
		}
		reports.Wait()
		d.post(request{apply: func(kv.Txn, int64) {
			for _, id := range again {
				d.unreported[id] = struct{}{}
				nudge(d.sightings)
			}
		}})
		bell.Sleep(ctx, pause)
	}
}

// gather takes up to a frame's worth of the unreported visitors.
func (d *Dock) gather(r kv.Reader, known map[string]heard) map[string][]*proto.AgentSighting {
	byHome, size := map[string][]*proto.AgentSighting{}, 0
	for id := range d.unreported {
		if size > agent.PostBytes {
			nudge(d.sightings)
			break
		}
		delete(d.unreported, id)
		s := d.rules.Sight(r, id, known[id].offset)
		if s == nil || s.Leg.Hop != known[id].hop {
			delete(known, id)
			s = d.rules.Sight(r, id, 0)
		}
		if home, err := agent.Home(id); err == nil && s != nil {
			byHome[home], size = append(byHome[home], s), size+proto.Size(s)
		}
	}
	return byHome
}

func (d *Dock) sighted(sightings []*proto.AgentSighting) (*proto.AgentAnswer, error) {
	return whileOpen(d, func(tx kv.Txn, _ int64) (*proto.AgentAnswer, error) {
		answer := new(proto.AgentAnswer)
		for _, s := range sightings {
			answer.Logged = append(answer.Logged, d.rules.Sighted(tx, s))
		}
		return answer, nil
	})
}
