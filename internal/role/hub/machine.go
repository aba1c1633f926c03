package hub

import (
	"context"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/rules/cluster"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/lock/hubside"
	"github.com/baton/baton/internal/rules/reboot"
	"github.com/baton/baton/internal/rules/ruleset"
)

// Apply implements consensus.Machine. It must give the same state on every hub.
// A command's result is a value for its proposer, or an error if the command was refused.
func (h *hub) Apply(tx kv.Txn, stamp int64, commands [][]byte) ([]any, error) {
	results := make([]any, len(commands))
	locks := hubside.Begin(tx, stamp)
	for i, data := range commands {
		var command proto.Command
		if err := proto.Unmarshal(data, &command); err != nil {
			return nil, fault.Damaged.Errorf("the log in %s has a damaged command: %w", h.Data, err)
		}
		switch body := command.Body.(type) {
		case *proto.Command_Lock:
			var err error
			if results[i], err = locks.Apply(body.Lock); err != nil {
				return nil, err
			}
		case *proto.Command_Group:
			results[i] = h.groups.apply(tx, stamp, body.Group)
		case *proto.Command_Auction:
			results[i] = h.auctions.apply(tx, stamp, body.Auction)
		case *proto.Command_Blob:
			results[i] = h.agents.applyBlob(tx, stamp, body.Blob)
		case *proto.Command_Agent:
			results[i] = h.agents.apply(tx, stamp, body.Agent)
		case *proto.Command_Enrol:
			results[i] = h.applyEnrol(tx, stamp, body.Enrol)
		case *proto.Command_Order:
			results[i] = cluster.Obey(tx, stamp, h.self.Pin, body.Order, func(order *proto.Order) error {
				return h.obey(tx, stamp, locks, body.Order, order)
			})
		case *proto.Command_Uphold:
			identity.Uphold(tx, body.Uphold.Identities)
			h.identitiesTouched = true
		case *proto.Command_Announce:
			cluster.Announce(tx, body.Announce)
		case *proto.Command_RaiseRules:
			if err := raiseRules(tx, body.RaiseRules); err != nil {
				return nil, err
			}
			h.identitiesTouched = true
		default: // skipping it would leave this hub with a state of its own
			return nil, fault.Invalid.Errorf("the log has a command that this baton does not know; run a newer baton")
		}
	}
	h.locks.applied(locks.End())
	return results, nil
}

func (h *hub) applyEnrol(tx kv.Txn, stamp int64, e *proto.Enrol) any {
	id, err := identity.Enrol(tx, stamp, h.self.Pin, e)
	if err != nil {
		return err
	}
	h.identitiesTouched = true
	return id
}

func (h *hub) obey(tx kv.Txn, stamp int64, locks *hubside.Entry, signed *proto.Signed, order *proto.Order) error {
	admin := signed.Signer
	switch body := order.Body.(type) {
	case *proto.Order_CreateToken:
		return identity.CreateToken(tx, stamp, body.CreateToken)
	case *proto.Order_CreateConsoleToken:
		return identity.CreateConsoleToken(tx, stamp, admin, body.CreateConsoleToken)
	case *proto.Order_WithdrawToken:
		return identity.WithdrawToken(tx, body.WithdrawToken)
	case *proto.Order_Force:
		return locks.Force(body.Force, admin)
	case *proto.Order_SetLimit:
		return locks.SetLimit(body.SetLimit)
	case *proto.Order_Amend:
		h.identitiesTouched = true
		return identity.Amend(tx, admin, body.Amend)
	case *proto.Order_Key:
		h.identitiesTouched = true
		return identity.ChangeKeys(tx, stamp, admin, body.Key)
	case *proto.Order_SetFleetlock:
		h.identitiesTouched = true
		return reboot.Set(tx, body.SetFleetlock)
	case *proto.Order_Group:
		return h.groups.obey(tx, stamp, admin, body.Group)
	case *proto.Order_Auction:
		return h.auctions.obey(tx, stamp, signed, body.Auction)
	default:
		return wire.Unexpected()
	}
}

// Committed implements consensus.Machine.
func (h *hub) Committed() {
	if h.identitiesTouched {
		h.identitiesTouched = false
		h.identitiesChanged.Ring()
	}
	h.locks.committed()
	h.groups.committed()
	h.agents.committed()
}

// Restored implements consensus.Machine.
func (h *hub) Restored() error {
	if err := h.checkRules(); err != nil {
		return err
	}
	h.identitiesChanged.Ring()
	h.locks.restored()
	h.groups.restored()
	h.agents.restored()
	return nil
}

func (h *hub) checkRules() error {
	return h.db.State().View(func(r kv.Reader) error { return ruleset.Check(ruleset.InForce(r)) })
}

// hubPatience bounds a request that needs a majority. It is shorter than a station's, so that this hub's reason is heard.
const hubPatience = 8 * time.Second

// propose commits a command and returns its result.
func (h *hub) propose(ctx context.Context, class consensus.Class, command *proto.Command) (any, error) {
	data, err := proto.Marshal(command)
	if err != nil {
		return nil, fault.Invalid.Errorf("the command cannot be encoded: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	result, err := h.consensus.Propose(ctx, class, data)
	if err != nil {
		return nil, h.noMajority(err)
	}
	if refusal, refused := result.(error); refused {
		return nil, refusal
	}
	return result, nil
}

// read runs view on a state that includes everything committed before the call.
func (h *hub) read(ctx context.Context, view func(kv.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	if err := h.consensus.Read(ctx); err != nil {
		return h.noMajority(err)
	}
	return h.db.State().View(view)
}

func (h *hub) noMajority(cause error) error {
	if code := fault.CodeOf(cause); code != fault.Internal && code != fault.Unavailable {
		return cause
	}
	if full := h.consensus.Room(); full != nil {
		return fault.Unavailable.Errorf("a majority of the hubs did not answer, and %w", full)
	}
	if h.db.Stalled() {
		return fault.Unavailable.Errorf("the disk of the hub %s is full; free some space there, or use another hub", h.self.Name)
	}
	return fault.Unavailable.Errorf("the hub %s cannot reach a majority of the hubs; check them, and the links between them", h.self.Name)
}
