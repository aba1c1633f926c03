package station

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

// linger is how long a link to another site stays open with nothing to do. Until then it costs that site's uplink its pulses.
const linger = 20 * time.Second

var errIdle = fault.Unavailable.Errorf("the link is no longer in use")

// line is one of a wing's two links: whichever is in use, and for a site the means to open one when it is wanted.
type line struct {
	wire.Current
	wantedAt atomic.Pointer[time.Time]
	wanted   bell.Bell
	failed   bell.Bell // rings when a link could not be opened
	// relayed holds a token for each call that is under way for a client.
	relayed chan struct{}
}

// forward is Call for a client. A log refuses calls past its limit, so when a whole fleet asks at once, some must wait here.
func (l *line) forward(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	l.want()
	if !acquire(ctx, l.relayed) {
		return nil, context.Cause(ctx)
	}
	defer func() { <-l.relayed }()
	return l.Call(ctx, f)
}

// want has the line open, if it is not, and stay so for a while.
func (l *line) want() {
	now := time.Now()
	l.wantedAt.Store(&now)
	l.wanted.Ring()
}

func (l *line) idle() bool {
	at := l.wantedAt.Load()
	return at == nil || time.Since(*at) > linger
}

// keep holds a link for as long as the line is wanted or busy, until ctx ends. Serve returns when its link has ended.
func (l *line) keep(ctx context.Context, dial func(context.Context) (*wire.Conn, error), busy func() bool, serve func(*wire.Peer) error) {
	needed := func() bool { return busy() || !l.idle() }
	reconnect := bell.Reconnect{
		Fatal: func(cause error) bool { return errors.Is(cause, errIdle) || !needed() },
		Hold: func(ctx context.Context, up func()) error {
			conn, err := dial(ctx)
			if err != nil {
				l.failed.Ring()
				return err
			}
			up()
			link := wire.NewPeer(conn, maxHubCalls)
			defer link.Close()
			stop := context.AfterFunc(ctx, func() { link.Fail(errIdle) })
			defer stop()
			link.Go(func(ctx context.Context) {
				for bell.Sleep(ctx, linger/4) && needed() {
				}
				link.Fail(errIdle)
			})
			l.Set(conn)
			return serve(link)
		},
	}
	for ctx.Err() == nil {
		wanted := l.wanted.Next()
		if needed() {
			_ = reconnect.Run(ctx) // it ends only when the line is idle
		} else {
			bell.Wait(ctx, wanted)
		}
	}
}

// try is forward for what can do without an answer. It gives up as soon as a link could not be opened.
func (l *line) try(ctx context.Context, f *proto.Frame, patience time.Duration) (*proto.Frame, error) {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errOutOfReach)
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	failed := l.failed.Next()
	watcher.Go(func() {
		bell.Wait(ctx, failed)
		giveUp(errOutOfReach)
	})
	return l.forward(ctx, f)
}

var errOutOfReach = fault.Unavailable.Errorf("that log is out of reach")
