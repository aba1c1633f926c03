package dock

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

const (
	maxCalls     = 1024
	maxFollows   = 4096
	maxTransfers = 16
	// relayPatience is how long a request for another site may take.
	relayPatience = 10 * time.Second
)

// Answerer carries out one request about agents.
type Answerer func(context.Context, *proto.AgentAsk) (*proto.AgentAnswer, error)

// askLink answers requests on the link of a client or a hub. It never blocks the link.
// It bounds each kind of call apart, so that none can crowd out another, or another service's.
type askLink struct {
	answer                    Answerer
	calls, follows, transfers *wire.Peer
	sending                   sync.Mutex
}

func newAskLink(conn *wire.Conn, answer Answerer) *askLink {
	return &askLink{
		answer: answer, calls: wire.NewPeer(conn, maxCalls), follows: wire.NewPeer(conn, maxFollows), transfers: wire.NewPeer(conn, maxTransfers),
	}
}

// ClientLinked returns the handler of a client's agent frames, which has answer carry out each.
func ClientLinked(conn *wire.Conn, answer Answerer) wire.Handler { return newAskLink(conn, answer) }

// Ask carries out a client's request, here or at the site that it names. Another site is told only the caller's name.
func (d *Dock) Ask(ctx context.Context, caller *proto.Identity, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
	if ask.GetSightings() != nil { // only docks report those
		return nil, wire.Unexpected()
	}
	if ask.Site == "" || ask.Site == d.Site {
		return d.answer(ctx, caller, ask, nil)
	}
	ask.Caller = caller.Name
	return d.relay(ctx, ask)
}

// HubLinked returns the handler of the requests that the hubs pass on from other sites.
func (d *Dock) HubLinked(conn *wire.Conn) wire.Handler {
	return newAskLink(conn, func(ctx context.Context, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
		if sightings := ask.GetSightings(); sightings != nil {
			return d.sighted(sightings.Sightings)
		}
		e, err := d.endorsement(ctx, &proto.Identity{Name: ask.Caller})
		if err != nil {
			return nil, err
		}
		caller := agent.Endorsed(e)
		if err := identity.Current(caller, caller.Name, caller.Key); err != nil {
			return nil, err
		}
		if len(ask.Bearer) > 0 {
			if caller, err = d.throughKey(ctx, caller, ask.Bearer); err != nil {
				return nil, err
			}
		}
		return d.answer(ctx, caller, ask, time.After(relayPatience/3))
	})
}

// throughKey returns an identity with only the rights of one of its bearer keys, which may be newer than the dock's last mail.
func (d *Dock) throughKey(ctx context.Context, id *proto.Identity, key []byte) (*proto.Identity, error) {
	if identity.FindBearerKey(id, key) == nil {
		e, err := d.endorsement(ctx, &proto.Identity{Name: id.Name, Revision: id.Revision + 1})
		if err != nil {
			return nil, err
		}
		id = agent.Endorsed(e)
	}
	return identity.Through(id, key, time.Now().UnixNano())
}

// relay has the hubs pass a request to another dock.
func (d *Dock) relay(ctx context.Context, ask *proto.AgentAsk) (*proto.AgentAnswer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, relayPatience,
		fault.Unavailable.Errorf("%s cannot reach %s through the hubs; check the links, or connect to that station", d.Site, ask.Site))
	defer cancel()
	reply, err := d.Hubs(ctx, ask.Frame())
	if err != nil {
		return nil, err
	}
	answer := reply.GetAgent().GetAnswer()
	return answer, fault.Decode(answer.GetError())
}

func (l *askLink) Close() {
	l.calls.Close()
	l.follows.Close()
	l.transfers.Close()
}

func (l *askLink) Handle(f *proto.Frame) {
	ask := f.GetAgent().GetAsk()
	peer := l.calls
	switch {
	case ask == nil:
		peer.Reply(f, nil, wire.Unexpected())
		return
	case ask.GetFollow() != nil:
		peer = l.follows
	case ask.GetBlob() != nil:
		peer = l.transfers
	}
	peer.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		answer, err := l.answer(ctx, ask)
		if err != nil || answer == nil {
			return (&proto.AgentAnswer{Error: fault.Encode(err)}).Frame(), nil
		}
		// Large answers go out in turn, so that other traffic never queues behind many of them.
		l.sending.Lock()
		defer l.sending.Unlock()
		return answer.Frame(), peer.WaitForRoom(ctx)
	})
}
