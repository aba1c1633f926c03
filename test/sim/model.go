package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/lock/hubside"
)

// model is what clients believe, and those facts from the log that say how many may believe it at once.
type model struct {
	*world
	histories map[string]*history
	forces    map[uint64]bool // by fence
	// renounced has each lock that an owner has unlocked, and not asked for since.
	renounced map[ownership]bool
	told      standings
	admitted  int
	state     state // as of the last command
	unseen    bool  // the hubs' state has changed since then
	untold    bool  // and since the standings were last compared
	// steadyFrom is when faults can no longer excuse the loss of a hold.
	steadyFrom time.Duration
	// disputed says that callers may disagree about a limit.
	disputed bool
	// unaudited skips the checks that read the whole state after each command.
	unaudited bool
}

type ownership struct{ owner, name string }

// history is the model of one lock.
type history struct {
	limit   uint32 // the admin's
	beliefs []*belief
	past    []*belief // all that there have been, by fence

	loans   []admission          // by fence
	holders map[uint64]admission // by claim
	fences  map[uint64]admission
}

// admission is the moment at which the hubs let a claim or a loan have a lock.
// For a set, that can be long before its grant.
type admission struct {
	order int
	fence uint64
	// The admin's limit at that moment, and the caller's own.
	override, limit uint32
}

// belief is a grant of one lock, as its client sees it.
type belief struct {
	*call
	admission admission
	unlocked  bool
}

func newModel(w *world) *model {
	return &model{
		world: w, histories: map[string]*history{}, forces: map[uint64]bool{}, renounced: map[ownership]bool{}, told: standings{}, steadyFrom: forever,
	}
}

const forever = time.Duration(1<<63 - 1)

func (m *model) history(name string) *history {
	if m.histories[name] == nil {
		m.histories[name] = &history{fences: map[uint64]admission{}}
	}
	return m.histories[name]
}

func (m *model) counter() uint64 { return hubside.Counter(m.hub.state) }

// over reports whether a belief has ended for good. A kept one outlives its process.
func (b *belief) over() bool {
	if b.request.Owner != "" {
		return b.unlocked
	}
	return b.client.dead || b.client.calls[b.ticket] == nil
}

// believed returns the holds that clients rely on now, less those that an admin has ended without their consent.
func (m *model) believed(name string) (all []*belief) {
	h := m.history(name)
	h.beliefs = slices.DeleteFunc(h.beliefs, (*belief).over)
	for _, b := range h.beliefs {
		if !m.forces[b.fence] && (b.request.Owner != "" || b.client.trusts()) {
			all = append(all, b)
		}
	}
	return all
}

func (h *history) loanOf(fence uint64) (admission, bool) {
	for _, loan := range slices.Backward(h.loans) {
		if loan.fence <= fence {
			return loan, fence-loan.fence < lock.FenceBlock
		}
	}
	return admission{}, false
}

func (m *model) granted(k *call) {
	m.checkLease(k)
	for _, name := range k.request.Names {
		h := m.history(name)
		a, lent := h.loanOf(k.fence)
		if !lent {
			a = h.fences[k.fence]
		}
		if a.order == 0 && !m.unaudited {
			m.fail("fences", "%s has fence %d for %s, which the hubs never gave out", k.client.name, k.fence, name)
		}
		m.coverGrant(k, lent)
		if owner := k.request.Owner; owner != "" {
			m.checkAskedAgain(k, name)
			m.unlocking(owner, []string{name}) // this belief replaces any older one
		}
		b := &belief{call: k, admission: a}
		h.beliefs = append(h.beliefs, b)
		m.checkExclusion(name)
		m.checkFence(name, b)
	}
}

func (m *model) coverGrant(k *call, lent bool) {
	r := k.request
	for path, taken := range map[string]bool{
		"lent grant": lent, "recorded grant": !lent, "shared grant": r.Shared, "counted grant": r.Limit > 1, "set granted": len(r.Names) > 1,
		"try granted": r.Try, "kept grant": r.Owner != "", "grant with a long TTL": k.client.ttl > lock.MaxLentTTL,
	} {
		if taken {
			m.cover(path)
		}
	}
}

// reassured notes that a client whose trust had run out has heard from a station.
func (m *model) reassured(c *client) {
	for _, k := range c.inOrder() {
		for _, name := range k.request.Names {
			if k.fence != 0 {
				m.checkExclusion(name)
			}
		}
	}
}

func (m *model) unlocking(owner string, names []string) {
	for _, name := range names {
		for _, b := range m.history(name).beliefs {
			b.unlocked = b.unlocked || b.request.Owner == owner
		}
	}
}

func (m *model) renounce(owner string, names []string, renounced bool) {
	for _, name := range names {
		if owner != "" {
			m.renounced[ownership{owner, name}] = renounced
		}
	}
	m.checkRenounced()
}

func (m *model) forced(f *proto.LockForce, err error) {
	switch {
	case err == nil:
		m.cover("hold forced")
		m.forces[f.Fence] = true
	case errors.Is(err, fault.Unavailable):
		m.cover("loan recalled")
	default:
		m.cover("force refused")
	}
	m.observe()
}

func (m *model) limited(l *proto.LockLimit) {
	m.history(l.Name).limit = l.Limit
	m.observe()
}

// applying is told of a command before it is applied, and the function that it returns is called afterwards.
func (m *model) applying(c *proto.LockCommand) (applied func()) {
	state := m.hub.state
	switch body := c.Body.(type) {
	case *proto.LockCommand_EndRun:
		existed := hubside.FindRun(state, c.Run) != nil
		return func() {
			if existed && hubside.FindRun(state, c.Run) == nil {
				m.cover("run ended by the leader")
			}
			m.observe()
		}
	case *proto.LockCommand_Expire_:
		before, loans := hubside.FindLease(state, body.Expire.Client), len(m.told[c.Run])
		return func() {
			m.observe()
			switch {
			case before.GetId() == 0:
			case hubside.FindLease(state, before.Client).GetId() != 0:
				m.cover("expiry refused")
			default:
				m.expired(before, body.Expire.Beats != 0, loans)
			}
		}
	}
	return m.observe
}

func (m *model) expired(lease *proto.LockLease, byLeader bool, standings int) {
	if byLeader {
		m.cover("expiry by the leader")
	} else {
		m.cover("expiry by a station")
	}
	if standings > 0 && hubside.FindRun(m.hub.state, lease.Run).GetBorrowers() == 0 {
		m.cover("batons reclaimed")
	}
	for _, c := range m.clients {
		if c.key == lease.Client {
			for _, k := range c.inOrder() {
				m.checkLease(k)
			}
		}
	}
}

// observe notes whom the last command has admitted, and audits the state.
func (m *model) observe() {
	if m.unaudited || !m.unseen {
		return
	}
	s := readState(m.hub.state)
	m.checkTurns(m.state, s)
	m.state, m.unseen, m.untold = s, false, true
	if err := s.audit(); err != nil && !m.HarmOnly {
		m.fail("invariant", "%v", err)
	}
	m.checkRenounced()
	for _, l := range s.locks {
		h := m.history(l.Name)
		if n := len(h.loans); l.Loan != nil && (n == 0 || h.loans[n-1].fence != l.Loan.Fence) {
			m.admitted++
			h.loans = append(h.loans, admission{order: m.admitted, fence: l.Loan.Fence, override: 1, limit: 1})
		}
		before := h.holders
		h.holders = map[uint64]admission{}
		for _, p := range l.Holders {
			a, known := before[p.Claim]
			fence := s.claim(p.Claim).GetFence()
			if !known {
				m.admitted++
				a = admission{order: m.admitted, override: h.limit, limit: p.Limit}
				if _, lent := h.loanOf(fence); lent {
					m.cover("lent hold recorded")
				}
			}
			h.holders[p.Claim], h.fences[fence] = a, a
		}
	}
	for name, h := range m.histories {
		if s.lock(name) == nil {
			h.holders = nil
		}
	}
}

// fed notes what an entry has told the runs.
func (m *model) fed(batches []*proto.FeedBatch) {
	if m.unaudited {
		return
	}
	for _, batch := range batches {
		id := batch.Run
		run := hubside.FindRun(m.hub.state, id)
		if run == nil {
			delete(m.told, id)
			continue
		}
		data, _ := hubside.Batch(m.hub.state, id, run.Fed-1)
		for _, event := range decode[proto.FeedBatch](data).Events {
			m.untold = m.untold || event.GetStanding() != nil
			m.told.note(id, event.GetStanding())
			m.coverEvent(event)
		}
	}
	if m.untold && !m.HarmOnly {
		m.untold = false
		if err := m.state.auditStandings(m.told); err != nil {
			m.fail("invariant", "%v", err)
		}
	}
}

func (m *model) coverEvent(event *proto.FeedEvent) {
	switch {
	case event.GetDenial().GetPass() != nil:
		m.cover("pass issued")
	case event.GetStale():
		m.cover("stale attach")
	case event.GetUnlendable() != "":
		m.cover("loan refused")
	case event.GetStanding().GetProbe() != 0:
		m.cover("baton probed")
	case len(event.GetAttached().GetLost()) > 0:
		m.cover("listed hold lost")
	case event.GetDetached() != nil && !event.GetDetached().Expired:
		m.cover("lease moved")
	}
}
