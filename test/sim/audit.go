package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

// state is the hubs' records, decoded. Its checks restate the invariants of package hubside, and share no code with it.
type state struct {
	reader kv.Reader
	locks  []*proto.LockState
	claims []*proto.LockClaim
}

func table[T any, M interface {
	*T
	proto.Message
}](r kv.Reader, name string) []M {
	return slices.Collect(kv.Records[T, M](r, kv.Table(name), kv.Table(name).End()))
}

func readState(r kv.Reader) state {
	return state{r, table[proto.LockState](r, "lock/n"), table[proto.LockClaim](r, "lock/c")}
}

func find[T any](list []*T, test func(*T) bool) *T {
	if i := slices.IndexFunc(list, test); i >= 0 {
		return list[i]
	}
	return nil
}

func (s state) lock(name string) *proto.LockState {
	return find(s.locks, func(l *proto.LockState) bool { return l.Name == name })
}

func (s state) claim(id uint64) *proto.LockClaim {
	return find(s.claims, func(c *proto.LockClaim) bool { return c.Id == id })
}

func (s state) audit() error {
	leases := table[proto.LockLease](s.reader, "lock/l")
	places := 0
	for _, l := range s.locks {
		if flaw := s.lockFlaw(l, leases); flaw != "" {
			return fmt.Errorf("%s: {%v}", flaw, l)
		}
		for _, p := range slices.Concat(l.Holders, l.Queue) {
			if p.Run == 0 {
				places++
			}
		}
	}
	for _, c := range s.claims {
		if flaw := s.claimFlaw(c, leases); flaw != "" {
			return fmt.Errorf("%s: {%v}", flaw, c)
		}
		if c.Any {
			places -= len(c.Names)
		} else {
			places -= min(int(c.Reserved)+1, len(c.Names))
		}
	}
	if places != 0 {
		return fmt.Errorf("%d places belong to no claim", places)
	}
	for _, lease := range leases {
		for _, ref := range lease.Claims {
			if s.claim(ref.Claim) == nil {
				return fmt.Errorf("a lease refers to a claim that is gone: {%v}", lease)
			}
		}
	}
	return nil
}

func (s state) lockFlaw(l *proto.LockState, leases []*proto.LockLease) string {
	borrows := func(lease *proto.LockLease) bool {
		return lease.Id != 0 && lease.Run == l.Loan.Run && time.Duration(lease.Ttl) <= lock.MaxLentTTL
	}
	first := find(l.Queue, func(p *proto.LockPlace) bool { return !p.Away })
	switch {
	case l.Loan != nil && len(l.Holders) > 0:
		return "a lent lock has holders"
	case l.Loan != nil && find(leases, borrows) == nil:
		return "a lock is lent to a run with no borrower"
	case l.Loan == nil && first != nil && servable(l, first) && !s.stalls(l, first):
		return "the first in the queue could be served"
	case !slices.IsSortedFunc(l.Queue, func(a, b *proto.LockPlace) int { return cmp.Compare(a.Since, b.Since) }):
		return "the queue is out of order"
	}
	return ""
}

func servable(l *proto.LockState, p *proto.LockPlace) bool {
	if len(l.Holders) == 0 || p.Run != 0 {
		return len(l.Holders) == 0
	}
	if p.Shared || l.Holders[0].Shared {
		return p.Shared && l.Holders[0].Shared
	}
	full := func(p *proto.LockPlace) bool { return len(l.Holders) >= int(cmp.Or(l.Limit, p.Limit)) }
	return !full(p) && !slices.ContainsFunc(l.Holders, full)
}

func (s state) claimFlaw(c *proto.LockClaim, leases []*proto.LockLease) string {
	its := func(p *proto.LockPlace) bool { return p.Claim == c.Id }
	for i, name := range c.Names {
		l := s.lock(name)
		if slices.ContainsFunc(l.GetHolders(), its) != (i < int(c.Reserved)) || slices.ContainsFunc(l.GetQueue(), its) != (i == int(c.Reserved) || c.Any) {
			return "a claim is out of place in " + name
		}
	}
	refers := func(lease *proto.LockLease) bool {
		return slices.ContainsFunc(lease.Claims, func(ref *proto.LockLease_Ref) bool { return ref.Claim == c.Id })
	}
	switch {
	case (c.Fence != 0) != (int(c.Reserved) == len(c.Names)):
		return "a claim must have a fence exactly when it has all of its locks"
	case c.Owner == "" && find(leases, refers) == nil:
		return "a leased claim has no lease"
	}
	return ""
}

// standings is what the feeds have said, by run and then by lock.
type standings map[uint64]map[string]*proto.LockStanding

func (all standings) note(run uint64, s *proto.LockStanding) {
	switch {
	case s == nil:
	case s.Loan == 0 && s.Queued == 0:
		delete(all[run], s.Name)
	case all[run] == nil:
		all[run] = map[string]*proto.LockStanding{s.Name: s}
	default:
		all[run][s.Name] = s
	}
}

func (s state) auditStandings(told standings) error {
	due := standings{}
	for _, l := range s.locks {
		rival := find(l.Queue, func(p *proto.LockPlace) bool { return !p.Away })
		if l.Loan != nil {
			lent := &proto.LockStanding{Name: l.Name, Loan: l.Loan.Fence, Recall: l.Loan.Recall, Rival: rival.GetSince()}
			for _, p := range l.Queue {
				if !p.Away && ((p.Try && !p.Any) || p.Unsure || (l.Limit == 0 && p.Limit > 1)) {
					lent.Probe = max(lent.Probe, p.Claim)
				}
			}
			due.note(l.Loan.Run, lent)
		}
		for _, p := range l.Queue {
			if p.Run != 0 {
				due.note(p.Run, &proto.LockStanding{Name: l.Name, Queued: p.Since})
			}
		}
	}
	for run := range hubside.Runs(s.reader) {
		same := maps.EqualFunc(told[run.Id], due[run.Id], func(a, b *proto.LockStanding) bool { return proto.Equal(a, b) })
		if !same {
			return fmt.Errorf("run %d has been told %v, and its standing is %v", run.Id, told[run.Id], due[run.Id])
		}
	}
	return nil
}
