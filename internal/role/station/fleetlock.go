package station

import (
	"context"
	"crypto/subtle"
	"errors"
	"sync"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/place"
	"github.com/baton/baton/internal/rules/reboot"
)

// WithFleetLock calls use with a client's link within the process, if secret is the current one of FleetLock's URL.
// The link is that of [reboot.Identity], and serves only locks, at the log that has the named one. It is for one
// request: it fails if that log does not
// answer in time, or when ctx ends.
func (s *Station) WithFleetLock(ctx context.Context, secret, lock string, use func(*wire.Conn) error) error {
	theirs, ours := wire.Pipe()
	defer theirs.Close()
	peer := wire.NewPeer(ours, maxClientCalls)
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

	ctx, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	w := s.wing(place.SiteOf(s.places.table(), lock))
	stopWatching := context.AfterFunc(ctx, func() { theirs.Fail(w.hindrance.Explain(w.silence())) })
	defer stopWatching()

	var serving sync.WaitGroup
	serving.Go(func() { w.serveOnlyLocks(c) })
	err = use(theirs)
	// Closing sends what is still queued, such as the end of the lease. That is taken before the machine is answered.
	theirs.Close()
	serving.Wait()
	if waiting := fault.Waiting(err); waiting != nil { // the machine asks again by itself
		return waiting
	}
	if fault.IsElsewhere(err) {
		return fault.Unavailable.Errorf("the lock %s is moving between sites; ask again", lock)
	}
	return err
}

// serveOnlyLocks serves a caller until its link ends.
func (w *wing) serveOnlyLocks(c *caller) {
	locks := w.locks.clientLinked(c)
	defer locks.Close()
	_ = c.Serve(func(f *proto.Frame) { // the other end knows why it ended
		if f.GetLockUp() == nil && f.GetLockQuery() == nil {
			c.Reply(f, nil, wire.Unexpected())
			return
		}
		locks.Handle(f)
	})
}
