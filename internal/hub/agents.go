package hub

import (
	"context"

	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/wire"
)

// agents is the hub's side of that service. Docks keep the agents; the hubs keep the blobs that cross between sites.
type agents struct {
	hub *hub
	// proposing is held by the one blob command that this hub has on its way into the log.
	proposing chan struct{}
}

// newAgents is called before the hub's consensus has started.
func newAgents(h *hub) *agents { return &agents{hub: h, proposing: make(chan struct{}, 1)} }

// run does the service's own work once the hub votes. An error stops the hub.
func (x *agents) run(ctx context.Context) error { return x.sweepBlobs(ctx) }

// stationLinked is called for each bulk link, before its first frame.
func (x *agents) stationLinked(link *stationLink) wire.Handler {
	return agentLink{x, link.name, wire.NewPeer(link.Conn, maxTransfers)}
}

// committed has nothing to do, since nobody waits for a blob to appear.
func (x *agents) committed() {}

// restored has nothing to do, since nothing is kept outside the state.
func (x *agents) restored() {}

type agentLink struct {
	agents  *agents
	station string
	*wire.Peer
}

func (l agentLink) Handle(f *proto.Frame) {
	if f.GetBlob() == nil {
		l.Reply(f, nil, wire.Unexpected())
		return
	}
	l.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		return l.agents.answerBlob(ctx, l.station, f.GetBlob())
	})
}
