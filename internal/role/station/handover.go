package station

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
)

// sendAwayPatience bounds the wait for the hubs to take back the batons. Any that are left end with the lease.
const sendAwayPatience = time.Second

// answerHandOver serves a hub that is about to remove this station, or that looks for an heir to another.
func (s *Station) answerHandOver(hub *wire.Peer, f *proto.Frame) {
	hub.Answer(f, func(ctx context.Context) (*proto.Frame, error) {
		var (
			ready bool
			err   error
		)
		if heir := f.GetIdentity().GetHandOver().Heir; heir != "" {
			ready, err = s.handOver(ctx, heir)
		} else if s.leaving.Err() == nil {
			ready, err = s.agents.dock.CanInherit()
		}
		return (&proto.IdentityFrame{Body: &proto.IdentityFrame_Ready{Ready: ready}}).Frame(), err
	})
}

// handOver reports whether the hubs have all that only this station had. The hub asks until they do.
func (s *Station) handOver(ctx context.Context, heir string) (done bool, err error) {
	s.agents.sendAway.Do(func() {
		s.Log.Info("this station is being removed; handing over its stored messages and agents")
		ctx, cancel := context.WithTimeout(ctx, sendAwayPatience)
		defer cancel()
		s.Leave(ctx)
	})
	done, err = s.agents.dock.HandOver(heir)
	return done && s.groups.spool.size.Load() == 0, err
}
