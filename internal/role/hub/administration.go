package hub

import (
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/replica"
	"github.com/baton/baton/internal/rules/cluster"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/reboot"
)

// administration is the replica.Service for the cluster itself: its identities, its nodes, its version of the rules,
// and the orders that admins sign.
type administration struct{ *hub }

func (a administration) Apply(entry *replica.Entry, command *proto.Command) (any, error) {
	switch body := command.Body.(type) {
	case *proto.Command_Enrol:
		return a.applyEnrol(entry, body.Enrol), nil
	case *proto.Command_Order:
		obey := func(order *proto.Order) error { return a.obey(entry, body.Order, order) }
		outcome := cluster.Obey(entry.Tx, entry.Stamp, a.self.Pin, body.Order, obey)
		return outcome, nil
	case *proto.Command_Uphold:
		identity.Uphold(entry.Tx, body.Uphold.Identities)
		a.identitiesTouched = true
		return nil, nil
	case *proto.Command_Announce:
		cluster.Announce(entry.Tx, body.Announce)
		return nil, nil
	case *proto.Command_RaiseRules:
		a.identitiesTouched = true
		return nil, raiseRules(entry.Tx, body.RaiseRules)
	default:
		return nil, replica.ErrNotMine
	}
}

// applyEnrol returns the new identity, or the refusal.
func (a administration) applyEnrol(entry *replica.Entry, e *proto.Enrol) any {
	id, err := identity.Enrol(entry.Tx, entry.Stamp, a.self.Pin, e)
	if err != nil {
		return err
	}
	a.identitiesTouched = true
	return id
}

// obey carries out an order whose signature has been checked, or passes it to the service that it concerns.
func (a administration) obey(entry *replica.Entry, signed *proto.Signed, order *proto.Order) error {
	tx := entry.Tx
	admin := signed.Signer
	switch body := order.Body.(type) {
	case *proto.Order_CreateToken:
		return identity.CreateToken(tx, entry.Stamp, admin, body.CreateToken)
	case *proto.Order_CreateConsoleToken:
		return identity.CreateConsoleToken(tx, entry.Stamp, admin, body.CreateConsoleToken)
	case *proto.Order_CreateFleetToken:
		return identity.CreateFleetToken(tx, entry.Stamp, admin, body.CreateFleetToken)
	case *proto.Order_WithdrawToken:
		return identity.WithdrawToken(tx, body.WithdrawToken)
	case *proto.Order_Force:
		return a.locks.Rules(entry).Force(body.Force, admin)
	case *proto.Order_SetLimit:
		return a.locks.Rules(entry).SetLimit(body.SetLimit)
	case *proto.Order_Amend:
		a.identitiesTouched = true
		return identity.Amend(tx, admin, body.Amend)
	case *proto.Order_Key:
		a.identitiesTouched = true
		return identity.ChangeKeys(tx, entry.Stamp, admin, body.Key)
	case *proto.Order_SetFleetlock:
		a.identitiesTouched = true
		return reboot.Set(tx, body.SetFleetlock)
	case *proto.Order_Group:
		return a.groups.Obey(entry, admin, body.Group)
	case *proto.Order_Place:
		a.identitiesTouched = true // it may revoke a site
		return a.places.Obey(entry, admin, body.Place)
	case *proto.Order_Auction:
		return a.auctions.obey(entry, signed, body.Auction)
	default:
		return wire.Unexpected()
	}
}

func (a administration) Committed() {
	if a.identitiesTouched {
		a.identitiesTouched = false
		a.identitiesChanged.Ring()
	}
}

func (a administration) Restored() { a.identitiesChanged.Ring() }

func (a administration) Chores() []replica.Chore {
	return []replica.Chore{{Every: rulesCheckEvery, When: replica.WhileLeading, Do: a.proposeNewerRules}}
}
