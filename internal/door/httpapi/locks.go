package httpapi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/door/shape"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock"
)

var lockRoutes = []route{
	{method: http.MethodGet, path: "/v1/locks", service: identity.Lock, quota: requests, query: []string{"prefix"}, handler: answers(listLocks)},
	{method: http.MethodPost, path: "/v1/holds", service: identity.Lock, quota: streams, handler: answers(acquire)},
	{method: http.MethodPost, path: "/v1/holds/withdraw", service: identity.Lock, quota: requests, handler: answers(abandon)},
	{method: http.MethodPost, path: "/v1/holds/{id}/renew", service: identity.Lock, handler: answers(renew)},
	{method: http.MethodDelete, path: "/v1/holds/{id}", service: identity.Lock, handler: answers(release)},
	{method: http.MethodPost, path: "/v1/unlock", service: identity.Lock, quota: requests, handler: answers(unlock)},
	{method: http.MethodGet, path: "/v1/elections/{name}", service: identity.Lock, quota: streams, query: []string{"known", "wait"}, handler: answers(showLeader)},
}

// minPoll keeps a caller from filling the log with attaches.
const minPoll = 100 * time.Millisecond

type acquisition struct {
	Names    []string       `json:"names"`
	Any      []string       `json:"any"`
	TTL      *shape.Seconds `json:"ttl"`
	Wait     *shape.Seconds `json:"wait"`
	Try      bool           `json:"try"`
	Shared   bool           `json:"shared"`
	Limit    int            `json:"limit"`
	Priority int            `json:"priority"`
	Owner    string         `json:"owner"`
	Value    string         `json:"value"`
	Poll     *shape.Seconds `json:"poll"`
	Waited   shape.Seconds  `json:"waited"`
}

// normalise fills in the defaults, and checks the request. Two ways to write one request then have the same terms.
func (ask *acquisition) normalise() error {
	switch {
	case ask.Try && ask.Wait != nil && *ask.Wait > 0:
		return fault.Invalid.Errorf(`a try does not wait; give "try" or "wait", not both`)
	case len(ask.Names) > 0 && len(ask.Any) > 0:
		return fault.Invalid.Errorf(`give "names" for all of some locks or "any" for one of them, not both`)
	case ask.Poll != nil && time.Duration(*ask.Poll) < minPoll:
		return fault.Invalid.Errorf(`"poll" must be at least %v`, minPoll)
	}
	if ask.Wait != nil && *ask.Wait == 0 {
		ask.Try = true
	}
	if ask.TTL == nil {
		ask.TTL = new(shape.Seconds(lock.DefaultTTL))
	}
	ask.TTL = new(shape.RoundedDown(ask.ttl()))
	ask.Names = lock.Set(ask.Names)
	ask.Any = lock.Ranked(ask.Any)
	if len(ask.Any) == 1 { // any of one lock is that lock, and can be lent
		ask.Names, ask.Any = ask.Any, nil
	}
	if err := lock.CheckRequest(ask.request()); err != nil {
		return err
	}
	return lock.CheckTTL(ask.ttl())
}

func (ask *acquisition) ttl() time.Duration { return time.Duration(*ask.TTL) }

// locks returns the names in the request, whether all of them are wanted or one.
func (ask *acquisition) locks() []string {
	if len(ask.Any) > 0 {
		return ask.Any
	}
	return ask.Names
}

// terms returns what a retry must repeat: all but how long it waits.
func (ask *acquisition) terms() string {
	return fmt.Sprintf("%q %q %d %t %d %d %q", ask.Names, ask.Any, ask.ttl(), ask.Shared, ask.Limit, ask.Priority, ask.Value)
}

// limit returns how long the request waits in a queue, and what ends it then. The cause is nil if nothing does.
func (ask *acquisition) limit() (time.Duration, error) {
	switch {
	case ask.Try:
		return 0, nil
	case ask.Poll != nil && (ask.Wait == nil || *ask.Poll < *ask.Wait):
		return time.Duration(*ask.Poll), errPollOver
	case ask.Wait != nil:
		return time.Duration(*ask.Wait), errWaitOver
	default:
		return 0, nil
	}
}

func (ask *acquisition) request() *proto.LockRequest {
	return &proto.LockRequest{
		Names: ask.Names, Any: ask.Any, Shared: ask.Shared, Try: ask.Try, Owner: ask.Owner, Note: ask.Value,
		Limit: unsigned(ask.Limit), Priority: unsigned(ask.Priority),
	}
}

// unsigned converts a number for the wire. One that does not fit becomes the largest, so that it still fails a check of its range.
func unsigned(n int) uint32 {
	if n < 0 || int64(n) > math.MaxUint32 {
		return math.MaxUint32
	}
	return uint32(n)
}

type holdJSON struct {
	ID       string        `json:"id,omitempty"`
	Names    []string      `json:"names"`
	Fence    uint64        `json:"fence,string,omitempty"`
	TTL      shape.Seconds `json:"ttl,omitempty"`
	ValidFor shape.Seconds `json:"valid_for,omitempty"`
	Owner    string        `json:"owner,omitempty"`
	Waiting  bool          `json:"waiting,omitempty"`
}

// holdOf describes a hold whose lease was started or renewed after its caller had sent the request.
func holdOf(id holdID) holdJSON {
	return holdJSON{ID: id.String(), Names: id.held(), Fence: id.fence, TTL: shape.Seconds(id.ttl), ValidFor: shape.RoundedDown(lock.Trusted(id.ttl))}
}

// holdID returns the id in the path. If it is no id, the error is malformed.
func (c *call) holdID(malformed error) (holdID, error) {
	id, ok := parseHoldID(c.r.PathValue("id"))
	if !ok {
		return id, malformed
	}
	c.about = id.held()[0]
	return id, nil
}

func renew(c *call, _ none) (holdJSON, error) {
	id, err := c.holdID(errLost)
	if err != nil {
		return holdJSON{}, err
	}
	if err := c.key.Allow(identity.Lock, id.names...); err != nil {
		return holdJSON{}, err
	}
	return holdOf(id), c.renew(id)
}

type releaseJSON struct {
	Released bool `json:"released"`
}

var errNoHoldID = fault.NotFound.Errorf("nothing was released: that is not the id of a hold; send all of the id, as it came")

func release(c *call, _ none) (releaseJSON, error) {
	id, err := c.holdID(errNoHoldID)
	if err != nil {
		return releaseJSON{}, err
	}
	if err := c.key.AllowRelease(id.names...); err != nil {
		return releaseJSON{}, err
	}
	released, err := c.release(id)
	return releaseJSON{released}, err
}

type lockList struct {
	Locks []shape.Lock `json:"locks"`
}

func listLocks(c *call, _ none) (lockList, error) {
	locks, err := c.client.Locks(c.ctx, c.r.URL.Query().Get("prefix"))
	return lockList{shape.Each(locks, shape.LockOf)}, err
}

type leaderJSON struct {
	Identity string `json:"identity,omitempty"`
	Value    string `json:"value,omitempty"`
	Fence    uint64 `json:"fence,string"`
}

// showLeader says who leads an election. With known, it first waits for a term that has another fence.
func showLeader(c *call, _ none) (leaderJSON, error) {
	known, err := parameter(c, "known", "a fence, or 0", func(text string) (uint64, bool) {
		n, err := strconv.ParseUint(text, 10, 63)
		return n, err == nil
	})
	if err != nil {
		return leaderJSON{}, err
	}
	wait, err := parameter(c, "wait", secondsHint, shape.ParseSeconds)
	if err != nil {
		return leaderJSON{}, err
	}
	election := c.client.Election(c.r.PathValue("name"))
	leader, err := election.Leader(c.ctx)
	if err == nil && known != nil && leader.Fence == *known {
		leader, err = c.nextLeader(election, leader, wait)
	}
	return leaderJSON(leader), err
}

// nextLeader returns the leader after last, or last itself once wait is over.
func (c *call) nextLeader(election *baton.Election, last baton.Leader, wait *shape.Seconds) (baton.Leader, error) {
	c.watchdog.Stop()
	ctx := c.ctx
	if wait != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(*wait))
		defer cancel()
	}
	for leader, err := range election.Observe(ctx) {
		if errors.Is(err, context.DeadlineExceeded) {
			break
		}
		if err != nil || leader != last {
			return leader, err
		}
	}
	return last, nil
}
