package httpapi

// Each renewal is an attach, and so goes through the log. The caller may count on the hold for most of a TTL from when it
// asked, whatever other copies of its requests do at other stations: each attach that the log takes starts the TTL afresh.

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

const (
	// maxHolds bounds the holds that one identity has attached at a station, each of which takes a link.
	maxHolds = 256
	// probeOwner makes a listed wait a pure question. If the client has a claim under that request, the wait joins it, and is
	// told its fence (rule 13). If not, it is taken for a kept request with no pass, which changes nothing (rule 14).
	probeOwner = "probe"
)

var (
	errLost = fault.Lost.Errorf("there is no such hold: it was released, was not renewed in time, or was forced; " +
		"stop the work that it covered, and acquire again")
	errUnrecorded = fault.Unavailable.Errorf("the station that granted this hold has not had it recorded, and may be down or cut off; " +
		"try again, or count on it no longer than you were told")
	errUnconfirmed = fault.Unavailable.Errorf("the hubs have not confirmed the release; this station gives it to them when it reaches them, " +
		"unless it stops first, so send it again or at another station")
)

// hold is one that is attached at this station, which can therefore release it in one step.
type hold struct {
	id holdID
	at *attachment
	// These are set if it was granted here, and has not been renewed.
	attempt *attempt
	granted time.Time
	// loan is set while at is the slot on which the station lent it.
	loan *loan
}

// holds has each hold for as long as its attachment lasts.
type holds struct {
	mu         sync.Mutex
	byIdentity map[string]map[uint64]*hold
}

func (all *holds) hasRoom(identity string) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.byIdentity[identity]) >= maxHolds {
		all.prune(identity)
	}
	return len(all.byIdentity[identity]) < maxHolds
}

// prune forgets an identity's holds that have ended here. The mutex is held.
func (all *holds) prune(identity string) {
	theirs := all.byIdentity[identity]
	for instance, h := range theirs {
		if !h.at.standing().holds(h.id.fence) {
			delete(theirs, instance)
		}
	}
	if len(theirs) == 0 {
		delete(all.byIdentity, identity)
	}
}

func (all *holds) sweep() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for identity := range all.byIdentity {
		all.prune(identity)
	}
}

func (all *holds) put(identity string, h *hold) {
	instance := h.id.instance()
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byIdentity[identity] == nil {
		all.byIdentity[identity] = map[uint64]*hold{}
	}
	all.byIdentity[identity][instance] = h
}

// find returns the hold that has this id, or nil. With take, it forgets it too.
func (all *holds) find(identity string, id holdID, take bool) *hold {
	instance := id.instance()
	all.mu.Lock()
	defer all.mu.Unlock()
	h := all.byIdentity[identity][instance]
	if h == nil || h.id.fence != id.fence {
		return nil
	}
	if take {
		delete(all.byIdentity[identity], instance)
	}
	return h
}

// probe attaches a hold's client here, and returns the attachment if the log has that hold, or else errLost.
// With adopt, the station also has the log record the hold if it is still lent here, for the next probe to find.
func (a *API) probe(ctx context.Context, key *identity.Creds, id holdID, adopt bool) (*attachment, error) {
	names := lock.Set(id.held()) // the others of a ranked list may have moved to another log
	message := &proto.LockAttach{Instance: id.instance(), Ttl: int64(id.ttl)}
	message.Waits = []*proto.LockRequest{{Id: theRequest, Names: names, Owner: probeOwner}}
	if adopt {
		message.Holds = []*proto.LockHold{{Request: &proto.LockRequest{Id: theRequest, Names: names}, Fence: id.fence}}
	}
	for {
		at, err := a.attach(ctx, key, names, message)
		var s standing
		if err == nil {
			s, err = at.await(ctx, standing.settled)
		}
		switch {
		case errors.Is(err, errDetached) && ctx.Err() == nil:
			continue
		case err != nil:
			at.close()
			return nil, err
		case s.grant.GetFence() == id.fence && s.denial == nil:
			return at, nil
		case s.denial != nil && !adopt: // the lease has nothing
			at.leave()
		default: // the lease is about to have this hold, or has a later one under the same Idempotency-Key
			at.close()
		}
		// If this log does not decide the names, the hold may be at one that the station has yet to hear of.
		if adopt || s.grant != nil || !fault.IsElsewhere(fault.Decode(s.denial.GetError())) {
			return nil, errLost
		}
		if !bell.Sleep(ctx, place.MovePause) {
			return nil, context.Cause(ctx)
		}
	}
}

// reach is probe for a hold that may still be lent, here or at another station, and so not be in the log yet.
func (c *call) reach(id holdID) (*attachment, error) {
	var backoff bell.Backoff
	for {
		if h := c.api.holds.find(c.key.Creds.Name, id, false); h != nil && h.loan != nil {
			if err := c.api.adopt(c.ctx, c.key.Creds, h); err != nil {
				return nil, err
			}
		}
		at, err := c.api.probe(c.ctx, c.key.Creds, id, false)
		if !id.lent || !errors.Is(err, fault.Lost) {
			return at, err
		}
		if err := c.checkLent(id); err != nil {
			return nil, err
		}
		// Each probe takes the client from the station that is recording the hold, so leave that station some time.
		if !bell.Sleep(c.ctx, briefHold/4) || !backoff.Sleep(c.ctx) {
			return nil, errUnrecorded
		}
	}
}

// checkLent returns errLost unless a hold may still be lent: some station says so, or one that could has not answered.
func (c *call) checkLent(id holdID) error {
	if c.client == nil {
		if err := c.connect(requests); err != nil {
			return err
		}
	}
	locks, err := c.client.Locks(c.ctx, id.names[0])
	if err != nil {
		return err
	}
	isIt := func(p baton.LockParty) bool { return p.Fence == id.fence && p.Identity == c.key.Creds.Name }
	for _, l := range locks {
		if l.Name == id.names[0] && (len(l.Unreachable) > 0 || slices.ContainsFunc(l.Holders, isIt)) {
			return nil
		}
	}
	return errLost
}

// renew starts a hold's lease afresh.
func (c *call) renew(id holdID) error {
	at, err := c.reach(id)
	if err != nil {
		return err
	}
	all, identity := &c.api.holds, c.key.Creds.Name
	old := all.find(identity, id, true)
	if !all.hasRoom(identity) { // holds that come from other stations must not use up the links for renewals
		at.close()
		return nil
	}
	renewed := &hold{id: id, at: at}
	if old != nil {
		renewed.attempt = old.attempt
	}
	all.put(identity, renewed)
	return nil
}

// release ends a hold, and reports whether it had lasted until now.
func (c *call) release(id holdID) (bool, error) {
	var at *attachment
	if h := c.api.holds.find(c.key.Creds.Name, id, true); h != nil {
		c.api.attempts.forget(h.attempt)
		if h.loan != nil {
			return c.releaseLent(h)
		}
		if h.at.standing().holds(id.fence) {
			c.api.brisk.count(id.names, h.granted)
			at = h.at
		}
	}
	return c.releaseRecorded(id, at)
}

// releaseRecorded ends a hold's lease, and returns once the log has that. At is where the hold is attached here, or nil.
func (c *call) releaseRecorded(id holdID, at *attachment) (released bool, err error) {
	ctx, cancel := context.WithTimeoutCause(c.ctx, lastWords, errUnconfirmed)
	defer cancel()
	for {
		if at == nil {
			at, err = c.reach(id)
		}
		if errors.Is(err, fault.Lost) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		at.leave()
		s, err := at.await(ctx, func(s standing) bool { return s.expired })
		if !errors.Is(err, errDetached) {
			return err == nil && s.denial == nil, err
		}
		at = nil // a renewal has taken it over
	}
}
