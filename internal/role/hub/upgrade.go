package hub

import (
	"context"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/identity"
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
		auction.CountSizes(tx)
	}
	return nil
}

// requireRules refuses an order that some hub is too old to understand, before it enters the log.
func (h *hub) requireRules(ctx context.Context, signed *proto.Signed) error {
	order := new(proto.Order)
	if proto.Unmarshal(signed.GetPayload(), order) != nil || (order.GetGroup() == nil && order.GetAuction() == nil) {
		return nil //nolint:nilerr // whatever else is wrong with it is found with its signature
	}
	return h.read(ctx, func(r kv.Reader) error { return ruleset.Require(r, 2, "an admin's change to a group or an auction") })
}
