package hub

import (
	"github.com/baton/baton/internal/auction"
	"github.com/baton/baton/internal/fleetlock"
	"github.com/baton/baton/internal/identity"
	"github.com/baton/baton/internal/kv"
	"github.com/baton/baton/internal/ruleset"
)

// raiseRules puts a version of the rules in force, and brings the state into the form that those rules expect.
// Every hub does so at the same entry of the log.
func raiseRules(tx kv.Txn, version uint32) error {
	before := ruleset.InForce(tx)
	if err := ruleset.Raise(tx, version); err != nil {
		return err
	}
	if before < 2 && version >= 2 {
		identity.GrantSend(tx, fleetlock.Holder(tx))
		auction.CountSizes(tx)
	}
	return nil
}
