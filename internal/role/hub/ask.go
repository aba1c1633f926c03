package hub

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// linkSet holds one link of each of the stations that are linked to this hub. The zero value is empty.
type linkSet struct {
	mu    sync.Mutex
	links map[*stationLink]struct{}
}

func (s *linkSet) add(link *stationLink) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.links == nil {
		s.links = map[*stationLink]struct{}{}
	}
	s.links[link] = struct{}{}
}

func (s *linkSet) remove(link *stationLink) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.links, link)
}

func (s *linkSet) all() []*stationLink {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.links))
}

// reach says how far a question for the stations goes.
type reach int

const (
	// thisHub is the stations that are linked to this hub. A question that came from another hub goes no further.
	thisHub reach = iota
	// allHubs is also the other hubs, each of which answers for its own stations.
	allHubs
)

// stationsAnswer is the reply of one station, or of another hub for all of its stations.
type stationsAnswer struct {
	hub   string // that those stations are linked to
	reply *proto.Frame
	err   error
}

// askStations puts a question to all stations at once, and returns when each has answered or run out of time.
// A station has patience in which to answer. Another hub has twice that, and the time that it takes to reach it.
func (h *hub) askStations(ctx context.Context, question *proto.Frame, patience time.Duration, within reach) []stationsAnswer {
	var (
		calls   sync.WaitGroup
		mu      sync.Mutex
		answers []stationsAnswer
	)
	ask := func(hub string, patience time.Duration, call func(context.Context) (*proto.Frame, error)) {
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			reply, err := call(ctx)
			mu.Lock()
			defer mu.Unlock()
			answers = append(answers, stationsAnswer{hub: hub, reply: reply, err: err})
		})
	}
	for _, link := range h.stations.all() {
		ask(h.self.Name, patience, func(ctx context.Context) (*proto.Frame, error) {
			return link.Call(ctx, question)
		})
	}
	if within == allHubs {
		for _, other := range h.peers.Others() {
			ask(other.Name, 2*patience+h.replica.ReachTime(), func(ctx context.Context) (*proto.Frame, error) {
				return h.peers.Call(ctx, other, question)
			})
		}
	}
	calls.Wait()
	return answers
}
