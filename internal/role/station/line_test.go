package station

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

func TestAFleetThatCallsAtOnceWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := wire.Pipe()
		defer near.OnlyCalls()()
		go func() {
			log := wire.NewPeer(far, wire.LogCalls)
			defer log.Close()
			_ = log.Serve(func(f *proto.Frame) {
				log.Answer(f, func(context.Context) (*proto.Frame, error) {
					time.Sleep(time.Second)
					return nil, nil
				})
			})
		}()
		l := &line{relayed: make(chan struct{}, wire.RelayedCalls)}
		l.Set(near)

		var (
			callers sync.WaitGroup
			refused atomic.Int64
		)
		for range wire.LogCalls + 100 {
			callers.Go(func() {
				if _, err := l.forward(t.Context(), new(proto.GroupFrame).Frame()); err != nil {
					refused.Add(1)
				}
			})
		}
		callers.Wait()
		if n := refused.Load(); n > 0 {
			t.Errorf("%d calls were refused", n)
		}
	})
}
