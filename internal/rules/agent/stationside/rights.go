package stationside

// This file holds accepted work to what its owner may do now, by the latest that the dock has heard from the hubs.
// Once the owner may not run a plan, no further attempt of it starts. One that is running goes on.

import (
	"bytes"
	"maps"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/identity"
)

// latestEndorsement returns that of a body's owner. The one in the body may be older than a change of its key or rights.
func latestEndorsement(r kv.Reader, body *proto.AgentBody) *proto.Endorsement {
	latest := FindEndorsement(r, body.Plan.Signer)
	if agent.Endorsed(latest).Revision > agent.Endorsed(body.Owner).Revision {
		return latest
	}
	return body.Owner
}

// stillAllowed returns an error unless the signer of a plan may run it at the time now.
func stillAllowed(r kv.Reader, body *proto.AgentBody, plan *proto.AgentPlan, now int64) error {
	return allowedAs(agent.Endorsed(latestEndorsement(r, body)), body, plan, now)
}

func allowedAs(owner *proto.Identity, body *proto.AgentBody, plan *proto.AgentPlan, now int64) error {
	if err := identity.Current(owner, body.Plan.Signer, agent.Endorsed(body.Owner).Key); err != nil {
		return err
	}
	signer, _, err := identity.Signer(owner, body.Plan, now)
	if err != nil {
		return err
	}
	return agent.Allow(signer, plan)
}

// mayGoOn is allowedAs for a leg, which may outlive the expiry of the bearer key that it was accepted with.
func (t *trip) mayGoOn(owner *proto.Identity, now int64) error {
	// The hubs drop an expired key when its identity makes another. That is no revocation, so the key is put back here.
	key := identity.FindBearerKey(agent.Endorsed(t.body.Owner), t.body.Plan.Bearer)
	if key != nil && identity.Expiry(key) <= now {
		owner.BearerKeys = append(owner.BearerKeys, key)
	}
	return allowedAs(owner, t.body, t.plan, 0) // no key has expired at the time 0
}

// barred returns an error if a leg that this dock has taken may start nothing more.
func (t *trip) barred(r kv.Reader, now int64) error {
	latest := latestEndorsement(r, t.body)
	if latest == t.body.Owner { // it was checked against this one when it came
		return nil
	}
	owner := agent.Endorsed(latest)
	if owner.Suspended { // a restore does that to every admin, and it is not yet a judgement on this one
		return nil
	}
	if err := t.mayGoOn(owner, now); err != nil {
		return fault.Denied.Errorf("%s may no longer run it: %s", t.Owner, err.Error())
	}
	return nil
}

// takesAway reports whether a change to an identity may forbid something that it allowed before.
func takesAway(was, is *proto.Identity) bool {
	lostRight := func(right string) bool { return !slices.Contains(is.Rights, right) }
	lostKey := func(old *proto.BearerKey) bool {
		return !slices.ContainsFunc(is.BearerKeys, func(k *proto.BearerKey) bool { return proto.Equal(k, old) })
	}
	replaced := is.Role != was.Role || !bytes.Equal(is.Key, was.Key)
	return is.Revoked || replaced || slices.ContainsFunc(was.Rights, lostRight) || slices.ContainsFunc(was.BearerKeys, lostKey)
}

// endBarred ends those legs of some owners that are barred, and that wait for a slot, a lock, a retry or other agents.
// Any other leg is checked when it next proceeds, and a batch when it next wakes a member.
func (d *Dock) endBarred(tx kv.Txn, now int64, owners map[string]bool) {
	if len(owners) == 0 {
		return
	}
	waiting := map[string]bool{}
	for id, a := range d.agents {
		if owners[a.Owner] && !a.started {
			waiting[id] = true
		}
	}
	for wait, held := range d.waiters {
		if owners[wait.Owner] {
			maps.Copy(waiting, held)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(waiting)) {
		t := loadTrip(tx, id)
		if t == nil {
			return
		}
		err := t.barred(tx, now)
		if err == nil {
			continue
		}
		if a := d.agents[id]; a != nil {
			d.stop(a)
		}
		t.fail(proto.AgentState_AGENT_STATE_FAILED, err)
		d.proceed(tx, now, t)
	}
}
