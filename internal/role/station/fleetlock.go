package station

import (
	"context"
	"crypto/subtle"
	"errors"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/clientside"
	"github.com/baton/baton/internal/rules/reboot"
)

// FleetLock takes or gives back a machine's kept hold. It is a client of this station for the length of one request.
func (s *Station) FleetLock(ctx context.Context, secret string, take bool, name, owner string) error {
	machine, ours := wire.Pipe()
	defer machine.Close()
	peer := wire.NewPeer(ours, 0)
	defer peer.Close()
	c, err := s.directory.admit(ctx, peer, reboot.Identity, func(key []byte) bool {
		return subtle.ConstantTimeCompare(key, reboot.Hash(secret)) == 1
	})
	if errors.Is(err, fault.Unidentified) {
		return fault.Unidentified.Errorf("FleetLock is off, or this is not its current URL; an admin gets one with `baton fleetlock enable`")
	}
	if err != nil {
		return err
	}
	defer s.directory.leave(c)
	if !take {
		return s.unlock(ctx, &proto.LockUnlock{Identity: reboot.Identity, Owner: owner, Names: []string{name}})
	}

	ctx, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { machine.Fail(s.hindrance.Explain(s.noHubs())) })()
	locks := s.locks.clientLinked(c)
	defer locks.Close()
	return askOnce(machine, locks, &proto.LockRequest{Names: []string{name}, Owner: owner, Try: true})
}

// askOnce makes one kept request as any client would, so that no late copy can retake a slot that was given back.
// It gives its messages to locks, and reads the answers from link. They come too soon to need a heartbeat.
func askOnce(link *wire.Conn, locks wire.Handler, r *proto.LockRequest) error {
	var clock lock.Clock
	rules := clientside.New(identity.RandomNumber(), lock.DefaultTTL)
	flush := func() []clientside.Event {
		effects := rules.Take()
		for _, up := range effects.Sends {
			locks.Handle(up.Frame())
		}
		return effects.Events
	}
	rules.Linked(clock.At(time.Now()))
	_, err := rules.Lock(clock.At(time.Now()), r)
	for err == nil {
		if events := flush(); len(events) > 0 {
			outcome := events[0].Err
			rules.Leave(clock.At(time.Now()))
			flush()
			return outcome
		}
		var f *proto.Frame
		if f, err = link.Receive(); err == nil && f.GetLockDown() != nil {
			rules.Receive(clock.At(time.Now()), f.GetLockDown())
		}
	}
	return err
}

func (s *Station) unlock(ctx context.Context, unlock *proto.LockUnlock) error {
	reply, err := s.askHubs(ctx, &s.uplink.control, (&proto.LockQuery{Body: &proto.LockQuery_Basis{}}).Frame())
	if err == nil {
		unlock.Basis = reply.GetLockQuery().GetBasis()
		_, err = s.askHubs(ctx, &s.uplink.control, (&proto.LockQuery{Body: &proto.LockQuery_Unlock{Unlock: unlock}}).Frame())
	}
	return err
}
