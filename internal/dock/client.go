package dock

import (
	"context"
	"sync"
	"time"

	"github.com/baton/baton/internal/agent"
	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/wire"
)

const (
	maxClientCalls     = 1024
	maxClientFollows   = 4096
	maxClientTransfers = 16
	// obstaclePatience keeps a worker that is just starting, or connecting again, from being reported as missing.
	obstaclePatience = time.Second
)

// clientLink bounds each kind of call apart, so that none can crowd out another, or another service's.
type clientLink struct {
	dock                      *Dock
	caller                    func() *proto.Identity
	calls, follows, transfers *wire.Peer
	sending                   sync.Mutex
}

// ClientLinked returns the handler of a client's agent and blob frames. It never blocks the link.
// Caller returns the client's identity, with its latest rights.
func (d *Dock) ClientLinked(conn *wire.Conn, caller func() *proto.Identity) wire.Handler {
	return &clientLink{
		dock: d, caller: caller,
		calls: wire.NewPeer(conn, maxClientCalls), follows: wire.NewPeer(conn, maxClientFollows), transfers: wire.NewPeer(conn, maxClientTransfers),
	}
}

func (c *clientLink) Close() {
	c.calls.Close()
	c.follows.Close()
	c.transfers.Close()
}

func (c *clientLink) Handle(f *proto.Frame) {
	if f.GetBlob() != nil {
		c.transfers.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return c.transfer(ctx, f.GetBlob()) })
		return
	}
	switch body := f.GetAgent().GetBody().(type) {
	case *proto.AgentFrame_Submit:
		c.calls.Answer(f, func(context.Context) (*proto.Frame, error) { return c.submit(body.Submit) })
	case *proto.AgentFrame_Follow_:
		c.follows.Answer(f, func(ctx context.Context) (*proto.Frame, error) { return c.follow(ctx, body.Follow) })
	case *proto.AgentFrame_Cancel:
		c.calls.Answer(f, func(context.Context) (*proto.Frame, error) {
			return do(c.dock, func(tx kv.Txn, now int64) (*proto.Frame, error) {
				return nil, c.dock.rules.Cancel(tx, now, c.caller(), body.Cancel)
			})
		})
	default:
		c.calls.Reply(f, nil, wire.Unexpected())
	}
}

// awaitRoom lets large answers out in turn, so that lock traffic never queues behind many of them.
func (c *clientLink) awaitRoom(ctx context.Context) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.calls.WaitForRoom(ctx)
}

func (c *clientLink) transfer(ctx context.Context, f *proto.BlobFrame) (*proto.Frame, error) {
	caller := c.caller()
	if err := identity.Allow(caller, identity.Agent, agent.Wasm); err != nil {
		return nil, err
	}
	answer, err := c.dock.answerBlob(caller.Name, f)
	if err != nil {
		return nil, err
	}
	return answer, c.awaitRoom(ctx)
}

func (c *clientLink) submit(signed *proto.Signed) (*proto.Frame, error) {
	caller := c.caller()
	if err := identity.Allow(caller, identity.Agent, agent.Wasm); err != nil {
		return nil, err
	}
	if signed.GetSigner() != caller.Name {
		return nil, fault.Denied.Errorf("the agent's signature is not that of %s; only its owner may submit an agent", caller.Name)
	}
	plan, err := agent.Open(signed, caller.Key, c.dock.pin)
	if err != nil {
		return nil, err
	}
	return do(c.dock, func(tx kv.Txn, now int64) (*proto.Frame, error) {
		missing, err := c.dock.rules.Submit(tx, now, signed, caller.Key, plan)
		return (&proto.AgentFrame{Body: &proto.AgentFrame_Receipt_{Receipt: &proto.AgentFrame_Receipt{Missing: missing}}}).Frame(), err
	})
}

func (c *clientLink) follow(ctx context.Context, f *proto.AgentFrame_Follow) (*proto.Frame, error) {
	changed, remove := c.dock.followers.add(f.Attempt.GetId())
	defer remove()
	for patient := true; ; {
		news, err := do(c.dock, func(tx kv.Txn, _ int64) (*proto.AgentFrame_News, error) { return c.dock.rules.News(tx, c.caller(), f) })
		if err != nil {
			return nil, err
		}
		var overdue <-chan time.Time
		if patient && news.Obstacle != "" && news.Obstacle != f.Obstacle {
			news.Obstacle, overdue = f.Obstacle, time.After(obstaclePatience)
		}
		if news.Outcome != nil || len(news.Log) > 0 || news.Attempt != f.Attempt.GetNumber() || news.Obstacle != f.Obstacle {
			return (&proto.AgentFrame{Body: &proto.AgentFrame_News_{News: news}}).Frame(), c.awaitRoom(ctx)
		}
		select {
		case <-changed:
		case <-overdue:
			patient = false
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
