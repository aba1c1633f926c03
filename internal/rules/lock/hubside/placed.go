package hubside

// This file is what a log does to the locks under a prefix that is moving. Leases, loans and queues never move.

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/place"
)

func locksUnder(r kv.Reader, prefix string) iter.Seq[*proto.LockState] {
	from := locks.Prefix(prefix)
	return kv.Records[proto.LockState](r, from, from.End())
}

// claimsIn yields the claims of some places, as each is when its turn comes.
func claimsIn(r kv.Reader, places []*proto.LockPlace) iter.Seq[*proto.LockClaim] {
	places = slices.Clone(places)
	return func(yield func(*proto.LockClaim) bool) {
		for _, p := range places {
			c := kv.Load[proto.LockClaim](r, claims.Number(p.Claim))
			if c != nil && !yield(c) {
				return
			}
		}
	}
}

// Close recalls the loans under a prefix, and sends its waiters away. The log's stake must have stopped granting.
func (e *Entry) Close(prefix string) {
	defer e.settle()
	for stored := range locksUnder(e.tx, prefix) {
		l := e.lock(stored.Name)
		if l.Loan != nil {
			l.Loan.Recall = true
		}
		e.refuseLoans(l)
		for c := range claimsIn(e.tx, slices.Concat(l.Holders, l.Queue)) {
			if c.Fence == 0 {
				e.drop(c, place.Granting(e.tx, l.Name))
			}
		}
	}
}

// Leased yields the locks under a prefix that are lent or have a leased holder, and whether it is the latter.
func Leased(r kv.Reader, prefix string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for l := range locksUnder(r, prefix) {
			recorded := false
			for c := range claimsIn(r, l.Holders) {
				recorded = recorded || c.Owner == ""
			}
			if (recorded || l.Loan != nil) && !yield(l.Name, recorded) {
				return
			}
		}
	}
}

// Straddling returns the locks of a leased set that is held, and lies only partly under a prefix, or nil if there is none.
func Straddling(r kv.Reader, prefix string) []string {
	outside := func(name string) bool { return !strings.HasPrefix(name, prefix) }
	for l := range locksUnder(r, prefix) {
		for c := range claimsIn(r, l.Holders) {
			if c.Owner == "" && slices.ContainsFunc(c.Names, outside) {
				return c.Names
			}
		}
	}
	return nil
}

// Evict ends the recorded leased holds under a closed prefix. It returns for how long their holders may go on trusting them.
func (e *Entry) Evict(prefix string) (trust time.Duration) {
	defer e.settle()
	for l := range locksUnder(e.tx, prefix) {
		for c := range claimsIn(e.tx, l.Holders) {
			if c.Owner != "" {
				continue
			}
			for _, a := range c.Askers {
				trust = max(trust, lock.StationLease+time.Duration(e.lease(a.Client).GetTtl()))
			}
			e.drop(c, fault.Lost.Errorf("the hold on %s is lost: the names under %s have been moved", l.Name, prefix))
		}
	}
	return trust
}

// Release forgets the locks under a prefix that another log has now. A kept set keeps its other names.
// The log's stake must no longer be one that decides, so that the records for the copy stay as they are.
func (e *Entry) Release(prefix string) {
	defer e.settle()
	for stored := range locksUnder(e.tx, prefix) {
		l := e.lock(stored.Name)
		l.Limit = 0
		for c := range claimsIn(e.tx, l.Holders) {
			switch {
			case c.Owner == "":
			case len(c.Names) == 1:
				e.drop(c, nil)
			default:
				e.shrink(c, l.Name)
			}
		}
	}
}

// RaiseCounter has all later fences be above n.
func RaiseCounter(tx kv.Txn, n uint64) {
	if n > Counter(tx) {
		kv.SetNumber(tx, counterKey, n)
	}
}

// CheckWritable returns an error unless this log may change the holds on all of these locks.
func CheckWritable(r kv.Reader, set ...string) error {
	if err := checkHere(r, set...); err != nil {
		return err
	}
	return place.Certain(r)
}

// checkHere is CheckWritable for what only takes back a request. Restored hubs can do that before they know whose the locks are.
func checkHere(r kv.Reader, set ...string) error {
	for _, name := range set {
		if _, err := place.Writable(r, name); err != nil {
			return err
		}
	}
	return nil
}
