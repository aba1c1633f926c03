//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/rules/reboot"
	"github.com/baton/baton/test/faults/history"
)

// rebootPace bounds a reboot, and the pause before the next. It is short, since the hubs are seldom in reach for long.
const rebootPace = 300 * time.Millisecond

// rebooter is a machine that takes turns to reboot by FleetLock, at one station after another.
type rebooter struct {
	*cluster
	name, group, path string
	seat              string // of the station that it asks
}

func (c *cluster) startRebooters(ctx context.Context) error {
	if err := c.admin.Place(ctx, reboot.LockPrefix+history.RebootGroups[1], baton.PlaceConfig{Site: warehouse}); err != nil {
		return err
	}
	path, err := c.admin.EnableFleetLock(ctx)
	if err != nil {
		return err
	}
	for _, name := range history.Rebooters {
		for _, group := range history.RebootGroups {
			r := &rebooter{cluster: c, name: name, group: group, path: path, seat: warehouse}
			c.chores.Go(func() { r.run(c.ctx) })
		}
	}
	return nil
}

func (r *rebooter) run(ctx context.Context) {
	for turn := 1; bell.Sleep(ctx, time.Duration(float64(rand.N(rebootPace))/r.haste)); turn++ {
		id := fmt.Sprintf("%s.%s.%d", r.name, r.group, turn)
		asked := history.Now()
		if !r.insist(ctx, "pre-reboot") {
			return
		}
		r.history.Add(history.Event{
			Client: r.name, Kind: history.Held, ID: id, Asked: asked,
			Names: []string{reboot.LockPrefix + r.group}, Mode: history.Mode{Kept: true},
		})
		bell.Sleep(ctx, rand.N(rebootPace))
		r.history.Add(history.Event{Client: r.name, Kind: history.Releasing, ID: id})
		if !r.insist(ctx, "steady-state") {
			return
		}
	}
}

// insist repeats a request until it succeeds, as Zincati does. It returns false once ctx has ended.
func (r *rebooter) insist(ctx context.Context, route string) bool {
	seats := slices.Concat(r.sites, r.siblings)
	for {
		status, answer, err := r.post(ctx, r.seated(r.seat).direct, route)
		outage := err != nil || status == http.StatusServiceUnavailable
		if outage || rand.N(8) == 0 {
			r.seat = seats[rand.N(len(seats))]
		}
		switch {
		case outage, status == http.StatusLocked:
		case status == http.StatusOK:
			return true
		default:
			r.history.Add(history.Event{Client: r.name, Kind: history.Failed, Text: fmt.Sprintf("%s: %d %s", route, status, answer)})
		}
		if !bell.Sleep(ctx, rebootPace) {
			return false
		}
	}
}

func (r *rebooter) post(ctx context.Context, station, route string) (status int, answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	body := fmt.Sprintf(`{"client_params":{"id":%q,"group":%q}}`, r.name, r.group)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+station+r.path+"v1/"+route, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Fleet-Lock-Protocol", "true")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}
