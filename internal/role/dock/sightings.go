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
		again, pause := d.reportHome(ctx, byHome, known)
		d.post(request{apply: func(kv.Txn, int64) {
			for _, id := range again {
				d.unreported[id] = struct{}{}
				nudge(d.sightings)
			}
		}})
		bell.Sleep(ctx, pause)
	}
}

// reportHome sends every home its sightings, all at once, and notes in known what each has now heard.
// It returns the visitors that need another report, and how long to pause before that.
func (d *Dock) reportHome(ctx context.Context, byHome map[string][]*proto.AgentSighting, known map[string]heard) (again []string, pause time.Duration) {
	var (
		reports sync.WaitGroup
		mu      sync.Mutex
	)
	pause = reportPause
	for home, sightings := range byHome {
		reports.Go(func() {
			ask := &proto.AgentAsk{Site: home, Body: &proto.AgentAsk_Sightings_{Sightings: &proto.AgentAsk_Sightings{Sightings: sightings}}}
			answer, _ := d.relay(ctx, ask) // a failure shows as an answer that is too short
			logged := answer.GetLogged()
			mu.Lock()
			defer mu.Unlock()
			for i, s := range sightings {
				if i >= len(logged) {
					again = append(again, s.Leg.Id)
					pause = reportRetry
					continue
				}
				known[s.Leg.Id] = heard{hop: s.Leg.Hop, offset: logged[i]}
				if logged[i] != s.LogOffset { // its home wants the log from another offset now
					again = append(again, s.Leg.Id)
				}
			}
		})
	}
	reports.Wait()
	return again, pause
}

// gather takes up to a frame's worth of the unreported visitors.
func (d *Dock) gather(r kv.Reader, known map[string]heard) map[string][]*proto.AgentSighting {
	byHome := map[string][]*proto.AgentSighting{}
	size := 0
	for id := range d.unreported {
		if size > agent.PostBytes {
			nudge(d.sightings)
			break
		}
		delete(d.unreported, id)
		s := d.rules.Sight(r, id, known[id].offset)
		if s == nil || s.Leg.Hop != known[id].hop { // it has left, or left and come back, so what its home had heard no longer counts
			delete(known, id)
			s = d.rules.Sight(r, id, 0)
		}
		home, err := agent.Home(id)
		if err == nil && s != nil {
			byHome[home] = append(byHome[home], s)
			size += proto.Size(s)
		}
	}
	return byHome
}

// sighted takes in reports of this dock's own legs, and answers with how much of each one's log it has.
func (d *Dock) sighted(sightings []*proto.AgentSighting) (*proto.AgentAnswer, error) {
	return whileOpen(d, func(tx kv.Txn, _ int64) (*proto.AgentAnswer, error) {
		answer := new(proto.AgentAnswer)
		for _, s := range sightings {
			answer.Logged = append(answer.Logged, d.rules.Sighted(tx, s))
		}
		return answer, nil
	})
}
