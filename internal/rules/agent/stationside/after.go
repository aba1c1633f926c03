package stationside

// This file holds an agent or a batch until those that it comes after are done. They may have their homes anywhere.
// So the rules only say what is awaited. Whoever drives them follows each, copies its results here, and reports back.

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
)

// Wait is an agent or a batch whose end some of an owner's legs wait for.
type Wait struct {
	Owner, ID string
	// Results says that they need what it makes, too.
	Results bool
}

// WaitChange says that a Wait has begun, or else that nothing waits for it any more.
type WaitChange struct {
	Wait
	Begun bool
}

// awaited returns the ids that a held leg still waits for.
func awaited(leg *proto.AgentLeg) (ids []string) {
	for i, id := range leg.Home.After {
		if i < len(leg.After) && !leg.After[i].State.Final() {
			ids = append(ids, id)
		}
	}
	return ids
}

func (t *trip) waitFor(id string) Wait {
	return Wait{Owner: t.Owner, ID: id, Results: !t.plan.GetIgnoreResults()}
}

func (d *Dock) hold(t *trip) {
	for _, id := range awaited(t.AgentLeg) {
		wait := t.waitFor(id)
		if d.waiters[wait] == nil {
			d.effects.Waits = append(d.effects.Waits, WaitChange{wait, true})
		}
		addTo(d.waiters, wait, t.Id)
	}
}

// unhold reverses hold. It does nothing to a leg that is not held.
func (d *Dock) unhold(t *trip) {
	for _, id := range awaited(t.AgentLeg) {
		wait := t.waitFor(id)
		delete(d.waiters[wait], t.Id)
		if len(d.waiters[wait]) == 0 {
			d.drop(wait)
		}
	}
}

func (d *Dock) drop(wait Wait) {
	if d.waiters[wait] != nil {
		delete(d.waiters, wait)
		d.effects.Waits = append(d.effects.Waits, WaitChange{wait, false})
	}
}

func (d *Dock) dropWaits() {
	byName := func(a, b Wait) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Owner, b.Owner)) }
	for _, wait := range slices.SortedFunc(maps.Keys(d.waiters), byName) {
		d.drop(wait)
	}
}

// Ending is how an awaited agent or batch ended.
type Ending struct {
	// Owner is its own, if that is known.
	Owner string
	// Outcome has its state and, if it is done and they were wanted, its output and files. Those must be stored here.
	Outcome *proto.AgentOutcome
	// Failure, if set, is why its end or its results cannot be had.
	Failure error
}

// Ended tells the legs that wait for an agent how that has ended.
func (d *Dock) Ended(tx kv.Txn, now int64, wait Wait, ending Ending) {
	ids := slices.Sorted(maps.Keys(d.waiters[wait]))
	d.drop(wait)
	for _, id := range ids {
		t := loadTrip(tx, id)
		if t == nil {
			return
		}
		if err := t.pass(tx, now, wait.ID, ending); err != nil {
			t.fail(proto.AgentState_AGENT_STATE_CANCELLED, fault.Cancelled.Errorf("%s", err.Error()))
		}
		if t.Outcome == nil && len(awaited(t.AgentLeg)) == 0 {
			t.Arrived = d.arrival(now) // it has not been waiting for a slot
			d.launch(tx, now, t)
			continue
		}
		d.proceed(tx, now, t)
	}
}

// pass takes a held leg past one of the agents that it comes after, or says why it must be cancelled.
func (t *trip) pass(tx kv.Txn, now int64, id string, ending Ending) error {
	outcome := ending.Outcome
	switch {
	case ending.Failure != nil:
		return fault.Cancelled.Errorf("it was to run after %s, but %w", id, ending.Failure)
	case !t.mayRead(ending.Owner):
		return fault.Cancelled.Errorf("it was to run after %s, which is not %s's", id, t.Owner)
	case outcome.State != proto.AgentState_AGENT_STATE_DONE:
		return fault.Cancelled.Errorf("it was to run after %s, which ended as %s: %.1000s", id, agent.StateName(outcome.State), agent.Explain(outcome))
	}
	after := slices.Clone(t.After)
	for i := range after {
		if t.Home.After[i] == id {
			after[i] = outcome
		}
	}
	unfinished := func(o *proto.AgentOutcome) bool { return !o.State.Final() }
	if !slices.ContainsFunc(after, unfinished) && t.plan.Input.GetSize() == 0 {
		input, err := joinOutputs(tx, now, after)
		if err != nil {
			return err
		}
		t.Input = input
	}
	t.After = after
	t.Code = append(agent.CodeOf(t.plan, t.plan.Steps), agent.AfterBlobs(t.AgentLeg)...)
	return nil
}

// mayRead reports whether a leg's signer may see the results of an owner's agents.
// The agent's home goes by the name alone, and would take an admin's narrowed key for the admin.
func (t *trip) mayRead(owner string) bool {
	if owner == "" || owner == t.Owner {
		return true
	}
	signer, _, err := identity.Signer(agent.Endorsed(t.body.Owner), t.body.Plan, 0)
	return err == nil && signer.Role == proto.Role_ROLE_ADMIN
}

// joinOutputs returns the outputs of some agents, one after another.
func joinOutputs(tx kv.Txn, now int64, outcomes []*proto.AgentOutcome) (*proto.Blob, error) {
	var joined []byte
	for _, outcome := range outcomes {
		if uint64(len(joined))+outcome.Output.GetSize() > agent.MaxState {
			return nil, TooManyResults()
		}
		joined = append(joined, blob.Value(tx, outcome.Output)...)
	}
	return blob.Keep(tx, now, joined)
}

// TooManyResults is the error for results that cannot all be given to a later agent.
func TooManyResults() error {
	return fault.TooLarge.Errorf("the results to pass on are over %d MiB of output, %d files or %d MiB of files; "+
		"keep them in a worker's --dir, or run it with --ignore-results", agent.MaxState>>20, agent.MaxFiles, agent.MaxFileBytes>>20)
}
