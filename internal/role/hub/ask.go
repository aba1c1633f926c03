package hub

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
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
		for _, other := range h.otherHubs() {
			ask(other.Name, 2*patience+h.replica.ReachTime(), func(ctx context.Context) (*proto.Frame, error) {
				return h.callHub(ctx, other, question)
			})
		}
	}
	calls.Wait()
	return answers
}

// askOtherHubs makes a call to every other hub at once, and returns the first answer that is not an error.
func (h *hub) askOtherHubs(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		calls  sync.WaitGroup
		answer atomic.Pointer[proto.Frame]
	)
	for _, other := range h.otherHubs() {
		calls.Go(func() {
			reply, err := h.callHub(ctx, other, f)
			if err == nil {
				answer.Store(reply)
				cancel()
			}
		})
	}
	calls.Wait()
	if answer.Load() == nil {
		return nil, fault.Unavailable.Errorf("no other hub could answer")
	}
	return answer.Load(), nil
}

func (h *hub) otherHubs() []consensus.Member {
	isSelf := func(m consensus.Member) bool { return m.ID == h.member.ID }
	return slices.DeleteFunc(h.replica.Status().Members, isSelf)
}

// callHub makes one call to another hub, on a link of its own.
func (h *hub) callHub(ctx context.Context, to consensus.Member, f *proto.Frame) (*proto.Frame, error) {
	conn, err := wire.Dial(ctx, to.Address, wire.PeerRoute, h.dialConfig(to))
	if err != nil {
		return nil, err
	}
	return conn.CallOnce(ctx, f)
}
