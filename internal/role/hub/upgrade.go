package hub

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/cluster"
	grouphub "github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/reboot"
	"github.com/baton/baton/internal/rules/ruleset"
)

// raiseRules puts a version of the rules in force, and brings the state into the form that those rules expect.
// Every hub does so at the same entry of the log.
func raiseRules(tx kv.Txn, version uint32) error {
	before := ruleset.InForce(tx)
	if err := ruleset.Raise(tx, version); err != nil {
		return err
	}
	if before < 2 && version >= 2 {
		identity.GrantSend(tx, reboot.Holder(tx))
		auction.Upgrade(tx)
		grouphub.IndexLists(tx)
		lockhub.CountKept(tx)
	}
	return nil
}

// requireRules refuses an order that some hub is too old to understand, before it enters the log.
func (h *hub) requireRules(ctx context.Context, signed *proto.Signed) error {
	order := new(proto.Order)
	if proto.Unmarshal(signed.GetPayload(), order) != nil {
		return nil //nolint:nilerr // whatever else is wrong with it is found with its signature
	}
	what := newInVersion2(order)
	if what == "" {
		return nil
	}
	return h.replica.Read(ctx, func(r kv.Reader) error { return ruleset.Require(r, 2, what) })
}

// newInVersion2 names the part of an order that rules version 1 lacks, or returns "".
func newInVersion2(order *proto.Order) string {
	amend := order.GetAmend()
	rights := slices.Concat(order.GetCreateToken().GetRights(), order.GetKey().GetCreate().GetRights(), []string{amend.GetAllow(), amend.GetDeny()})
	switch {
	case order.GetGroup() != nil || order.GetAuction() != nil:
		return "an admin's change to a group or an auction"
	case order.GetPlace() != nil:
		return "placing names at a site"
	case order.GetCreateToken().GetSite() != "":
		return "a further station of a site"
	case order.GetCreateFleetToken() != nil:
		return "a fleet token"
	case slices.ContainsFunc(rights, identity.HasSelf):
		return "a right with " + identity.Self
	}
	return ""
}

// rulesCheckEvery bounds how long a cluster stays on older rules than all of its hubs know.
const rulesCheckEvery = 200 * time.Millisecond

// proposeNewerRules is the leader's chore of putting a newer version of the rules in force once every hub can apply it.
func (h *hub) proposeNewerRules(ctx context.Context, _ replica.Round) (time.Duration, error) {
	var hubs []string
	for _, m := range h.replica.Status().Members {
		hubs = append(hubs, m.Name)
	}
	var shared, inForce uint32
	err := h.replica.View(func(r kv.Reader) error {
		shared = cluster.SharedRules(r, hubs)
		inForce = ruleset.InForce(r)
		return nil
	})
	if err != nil {
		return 0, err
	}
	if inForce >= ruleset.Latest {
		return replica.Never, nil // a version never falls
	}
	if shared > inForce {
		_, err := h.replica.Propose(ctx, consensus.Urgent, &proto.Command{Body: &proto.Command_RaiseRules{RaiseRules: shared}})
		h.Log.Info("raising the rules version", "to", shared, "error", err)
	}
	return rulesCheckEvery, nil
}
