package wire

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// RelayedCalls is how many of its clients' calls a station has under way on one link to a log. Others wait their turn.
	RelayedCalls = 4096
	// LogCalls is how many calls a log takes on that link. It has room for the station's own, and for those that a
	// client gave up while the log was still at work on them.
	LogCalls = 2 * RelayedCalls
)

// Peer is a link together with the goroutines that work for it.
type Peer struct {
	*Conn
	tasks    sync.WaitGroup
	calls    atomic.Int32
	maxCalls int32
	joined   *Quota // counts this peer's calls; other peers on the link have only their bytes counted
}

// NewPeer returns a peer that answers up to maxCalls calls at once, and refuses more.
func NewPeer(conn *Conn, maxCalls int) *Peer { return &Peer{Conn: conn, maxCalls: int32(maxCalls)} }

// Go runs a task that must return once ctx, the link's context, has ended.
// It may be called by the receiver, or by another task.
func (p *Peer) Go(task func(ctx context.Context)) { p.tasks.Go(func() { task(p.ctx) }) }

// Answer replies to a call with the outcome of work, which runs as a task.
func (p *Peer) Answer(request *proto.Frame, work func(ctx context.Context) (*proto.Frame, error)) {
	release, err := p.admit(request)
	if err != nil {
		p.Reply(request, nil, err)
		return
	}
	p.owed.Add(1)
	p.Go(func(ctx context.Context) {
		answer, err := work(ctx)
		release()
		alone := p.owed.Add(-1) == 0
		p.reply(promptIf(alone), request, answer, err)
	})
}

// admit counts a call against three bounds: the calls of this peer and, under a quota, its memory and its calls.
// Release gives all of that back. After a refusal nothing is counted.
func (p *Peer) admit(request *proto.Frame) (release func(), err error) {
	if p.calls.Add(1) > p.maxCalls {
		p.calls.Add(-1)
		return nil, fault.Full.Errorf("%d requests are under way on this link, which is the limit; wait for some to finish", p.maxCalls)
	}
	if p.quota.Load() == nil {
		return func() { p.calls.Add(-1) }, nil
	}
	refund, err := p.Charge(weigh(request))
	if err != nil {
		p.calls.Add(-1)
		return nil, err
	}
	if err := p.joined.enter(); err != nil {
		refund()
		p.calls.Add(-1)
		return nil, err
	}
	return func() {
		p.calls.Add(-1)
		p.joined.leave()
		refund()
	}, nil
}

// Close ends the link and waits for its tasks. It is for the receiver to call; others use Fail.
func (p *Peer) Close() {
	p.Conn.Close()
	p.tasks.Wait()
}
