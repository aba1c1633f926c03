package station

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"net/http"
	"time"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/fleetlock"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/lock"
	"github.com/baton/baton/internal/proto"
	"github.com/baton/baton/internal/wire"
)

func (s *Station) serveFleetLock(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(loginTimeout + 2*hubPatience)) // it fails only on a closed connection
	q, err := fleetlock.Parse(r)
	if err == nil {
		err = s.fleetLock(r.Context(), q)
	}
	fleetlock.Answer(w, err)
}

// fleetLock is a client of this station for the length of one request.
func (s *Station) fleetLock(ctx context.Context, q fleetlock.Request) error {
	machine, ours := wire.Pipe()
	defer machine.Close()
	peer := wire.NewPeer(ours, 0)
	defer peer.Close()
	c, err := s.directory.admit(ctx, peer, fleetlock.Identity, func(key []byte) bool {
		return subtle.ConstantTimeCompare(key, fleetlock.Hash(q.Secret)) == 1
	})
	if errors.Is(err, fault.Unidentified) {
		return fault.Unidentified.Errorf("FleetLock is off, or this is not its current URL; an admin gets one with `baton fleetlock enable`")
	}
	if err != nil {
		return err
	}
	defer s.directory.leave(c)
	if !q.Take {
		return s.unlock(ctx, &proto.LockUnlock{Identity: fleetlock.Identity, Owner: q.Owner, Names: []string{q.Lock}})
	}

	// A lease of its own has the hubs take the request once, so that no late copy can retake a slot that was given back.
	locks := s.locks.clientLinked(c)
	defer locks.Close()
	attach := &proto.LockAttach{Instance: binary.BigEndian.Uint64(identity.Random(8)), Number: 1, Ttl: int64(lock.DefaultTTL)}
	request := &proto.LockRequest{Id: 1, Names: []string{q.Lock}, Owner: q.Owner, Try: true}
	locks.Handle((&proto.LockUp{Body: &proto.LockUp_Attach{Attach: attach}}).Frame())
	locks.Handle((&proto.LockUp{Body: &proto.LockUp_Request{Request: request}}).Frame())
	defer locks.Handle((&proto.LockUp{Body: &proto.LockUp_Leave{Leave: true}}).Frame())

	ctx, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	defer context.AfterFunc(ctx, func() { machine.Fail(s.noHubs()) })()
	for {
		f, err := machine.Receive()
		switch down := f.GetLockDown(); {
		case err != nil:
			return err
		case down.GetGrant() != nil:
			return nil
		case down.GetDenial() != nil:
			return cmp.Or(fault.Decode(down.GetDenial().Error), error(fault.Internal))
		case down.GetDetached() != nil:
			return s.noHubs()
		}
	}
}

func (s *Station) unlock(ctx context.Context, unlock *proto.LockUnlock) error {
	reply, err := s.askHubs(ctx, &s.uplink.control, (&proto.LockQuery{Body: &proto.LockQuery_Basis{}}).Frame())
	if err == nil {
		unlock.Basis = reply.GetLockQuery().GetBasis()
		_, err = s.askHubs(ctx, &s.uplink.control, (&proto.LockQuery{Body: &proto.LockQuery_Unlock{Unlock: unlock}}).Frame())
	}
	return err
}
