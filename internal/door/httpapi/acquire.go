package httpapi

// A hold or a wait is a client of its own, with a lease of its own, and is recorded in the log. That client's name follows
// from the request and its Idempotency-Key, and later from the hold's id. So any station can take it over with an attach,
// and no station need remember it. A lock that changes hands quickly takes a faster way, in brisk.go.

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

const (
	// lastWords is how long the hubs have to confirm that a hold or a wait is over.
	lastWords = 5 * time.Second
	// pulsePatience is how long the station has to show that a wait is still served, before a poll says so.
	pulsePatience = time.Second
)

// These end a wait that has gone on for as long as its caller said.
var (
	errWaitOver = errors.New("the wait is over")
	errPollOver = errors.New("the poll is over")
)

// turn is one request for locks, from its arrival to its answer.
type turn struct {
	*call
	ask     acquisition
	id      holdID
	attempt *attempt
	// waiting ends with the call, or with errWaitOver or errPollOver.
	waiting context.Context
	// These are set if it waits for a brisk lock.
	slot *attachment
	kind slotKind
}

func acquire(c *call, ask acquisition) (holdJSON, error) {
	t, err := c.newTurn(ask)
	if err != nil {
		return holdJSON{}, err
	}
	c.watchdog.Stop() // a wait for a lock may be long, and is no sign of an outage
	err = t.take()
	switch {
	case errors.Is(err, errPollOver):
		c.status = http.StatusAccepted
		return holdJSON{Names: t.id.names, Waiting: true}, nil
	case errors.Is(err, errWaitOver):
		return holdJSON{}, fault.Busy.Errorf("%s was not granted within %v; ask again, or wait longer", strings.Join(t.id.names, ","), time.Duration(*t.ask.Wait))
	case err != nil:
		return holdJSON{}, err
	}
	c.status = http.StatusCreated
	if t.ask.Owner != "" {
		return holdJSON{Names: t.id.held(), Fence: t.id.fence, Owner: t.ask.Owner}, nil
	}
	return holdOf(t.id), nil
}

func (c *call) newTurn(ask acquisition) (*turn, error) {
	if err := ask.normalise(); err != nil {
		return nil, err
	}
	c.about = ask.locks()[0]
	// The station would refuse it too, but only once the hubs answer.
	if err := c.key.Allow(identity.Lock, ask.locks()...); err != nil {
		return nil, err
	}
	key, err := c.idempotencyKey()
	if err != nil {
		return nil, err
	}
	t := &turn{call: c, ask: ask, id: holdID{names: ask.locks(), ttl: ask.ttl()}, waiting: c.ctx}
	if ask.Owner != "" { // the hubs know a kept request by its owner
		key = ""
	}
	t.attempt = &attempt{name: attemptName{string(c.key.Creds.Seed), key}, terms: ask.terms()}
	t.id.nonce = t.attempt.nonce(c.key.Creds)

	if limit, cause := ask.limit(); cause != nil {
		var cancel context.CancelFunc
		t.waiting, cancel = context.WithTimeoutCause(c.ctx, limit, cause)
		c.cleanup = append(c.cleanup, cancel)
	}
	return t, nil
}

// take waits for the locks, and fills in the turn's id.
func (t *turn) take() error {
	done, err := t.join()
	if err != nil {
		return err
	}
	defer done()

	if lent := t.attempt.lent; lent != nil { // this is a retry, and the first answer was lost
		t.watchdog.Reset(patience)
		err := t.renew(*lent)
		t.watchdog.Stop()
		if !errors.Is(err, fault.Lost) {
			t.id = *lent
			return err
		}
		t.attempt.lent = nil
	}
	if !t.attempt.recorded {
		if who := t.key.Creds.Name; !t.api.holds.hasRoom(who) {
			return fault.Full.Errorf("%s has %d holds at this station, which is the limit; release some first", who, maxHolds)
		}
		if err := t.borrow(); !errors.Is(err, errNotBrisk) {
			return err
		}
	}
	t.attempt.recorded = true
	for moving := time.Now(); ; {
		// A log that does not decide these names has done nothing, and the station's table will soon say which does.
		err := t.record()
		if errors.Is(err, errNowBrisk) {
			if err = t.waitOnSlot(); errors.Is(err, errNotBrisk) {
				continue
			}
		}
		if !fault.IsElsewhere(err) {
			return err
		}
		if t.ask.Try && time.Since(moving) > place.TryPatience {
			return place.StillMoving(t.id.names, err)
		}
		if !bell.Sleep(t.waiting, place.MovePause) {
			return context.Cause(t.waiting)
		}
	}
}

// record has the log queue the request, or resumes the wait or the hold that it has for it already.
func (t *turn) record() error {
	hearing, cancel := t.hearing()
	defer cancel()
	message := &proto.LockAttach{Instance: t.id.instance(), Ttl: int64(t.id.ttl), Waits: []*proto.LockRequest{t.request(theRequest)}}
	at, err := t.api.attach(hearing, t.key.Creds, t.id.names, message)
	if err != nil {
		t.hangUp(at)
		return err
	}

	// Until it is settled, nothing may be withdrawn: it may be a hold that a caller was told of at another station.
	s, err := at.await(hearing, standing.settled)
	if err == nil && s.denial.GetPass() != nil { // rule 14
		r := t.request(theRequest)
		r.Pass = s.denial.Pass
		at.ask(r)
	}
	if err == nil && t.ask.Try {
		s, err = at.await(hearing, standing.decided)
	} else if err == nil {
		s, err = t.awaitRecorded(at)
	}
	if errors.Is(err, errPollOver) {
		s, err = t.checkPulse(at)
	}

	switch {
	case err == nil && s.denial != nil:
		at.leave()
		return cmp.Or(fault.Decode(s.denial.Error), errDetached)
	case err == nil:
		t.granted(at, s.grant)
	case errors.Is(err, errWaitOver):
		return t.withdraw(at)
	case errors.Is(err, errPollOver) && t.ask.Owner == "":
		// The link stays, so that the wait is not skipped before the next poll.
	default:
		t.hangUp(at)
	}
	return err
}

// hearing returns a context for as long as the hubs may take to queue the request, or to answer a try.
// If the caller has set no limit, that is through any outage.
func (t *turn) hearing() (context.Context, context.CancelFunc) {
	limit, cause := t.ask.limit()
	switch {
	case t.ask.Poll != nil:
		limit = time.Duration(*t.ask.Poll)
	case t.ask.Try:
		limit = patience
	case cause != nil:
		limit = max(limit, lastWords)
	default:
		return t.ctx, func() {}
	}
	return context.WithTimeoutCause(t.ctx, limit, errNoAnswer)
}

// request returns the turn as the lock rules take it, with how long it has waited by now.
func (t *turn) request(id uint64) *proto.LockRequest {
	r := t.ask.request()
	r.Id = id
	r.Waited = int64(time.Since(t.attempt.began))
	return r
}

// checkPulse ends a poll. It returns errPollOver only if the wait is being served, so that a caller at a station which is
// cut off goes to another.
func (t *turn) checkPulse(at *attachment) (standing, error) {
	ctx, cancel := context.WithTimeoutCause(t.ctx, pulsePatience, errNoAnswer)
	defer cancel()
	beat := at.beat()
	s, err := at.await(ctx, func(s standing) bool { return s.decided() || s.answered >= beat })
	if err == nil && !s.decided() {
		err = errPollOver
	}
	return s, err
}

func (t *turn) granted(at *attachment, grant *proto.LockGrant) {
	t.id.fence = grant.Fence
	if len(t.ask.Any) > 0 {
		t.id.pick = slices.Index(t.id.names, grant.Name) + 1
	}
	switch {
	case t.ask.Owner != "": // the hold owes the lease nothing
		at.leave()
	case t.ctx.Err() != nil:
		t.hangUp(at)
	default:
		at.beat() // so that the hold lasts a TTL from now
		t.attempt.alive = true
		t.api.holds.put(t.key.Creds.Name, &hold{id: t.id, at: at, attempt: t.attempt, granted: time.Now()})
	}
}

// hangUp ends a request that has no outcome. Only one that can be resumed leaves anything behind.
func (t *turn) hangUp(at *attachment) {
	if t.attempt.name.key != "" || t.ask.Owner != "" {
		at.close()
	} else {
		at.leave()
	}
}

// withdraw gives up a wait that is over, and returns why.
func (t *turn) withdraw(at *attachment) error {
	defer at.leave()
	if t.ask.Owner != "" {
		// A kept hold never expires, so its caller must learn whether the hubs have confirmed that it left nothing behind.
		ctx, cancel := context.WithTimeout(t.ctx, lastWords)
		defer cancel()
		at.release(&proto.LockRelease{Owner: t.ask.Owner, Name: t.id.names[0], Any: t.ask.Any})
		if _, err := at.await(ctx, func(s standing) bool { return s.denial != nil }); err != nil {
			return fault.Unavailable.Errorf("the hubs have not confirmed that the request was withdrawn; ask again or unlock, as the owner %s may hold it", t.ask.Owner)
		}
	} else if _, err := t.checkPulse(at); err != nil && !errors.Is(err, errPollOver) {
		return err // it was not the lock's holders that kept it from being granted
	}
	return cmp.Or(at.hindrance.Quiet(), errWaitOver)
}

// abandon ends the wait or the hold that an earlier request with this Idempotency-Key and this body left behind.
func abandon(c *call, ask acquisition) (none, error) {
	t, err := c.newTurn(ask)
	if err != nil {
		return none{}, err
	}
	if t.attempt.name.key == "" {
		return none{}, fault.Invalid.Errorf("give the Idempotency-Key of the request to withdraw; for one that has an owner, unlock instead")
	}
	t.waiting = c.ctx
	done, err := t.join()
	if err != nil {
		return none{}, err
	}
	defer done()
	defer c.api.attempts.forget(t.attempt)
	if lent := t.attempt.lent; lent != nil {
		_, err := c.release(*lent)
		return none{}, err
	}
	at, err := c.api.attach(c.ctx, c.key.Creds, t.id.names, &proto.LockAttach{Instance: t.id.instance(), Ttl: int64(lock.MinTTL)})
	at.leave() // the attach itself has released all that it did not list (rule 13)
	return none{}, err
}
