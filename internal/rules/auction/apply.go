package auction

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
)

// Realm is the realm of auctions' groups.
const Realm = identity.Auction

// Result is what came of a command.
type Result struct {
	// Answers are for the acts, in order.
	Answers []Answer
	// Late, if it is not 0, is the stamp at which the next act could not be decided. Have the clock reach that time,
	// and propose the rest again.
	Late int64
	// Guest is the identity that an enrolment gave, unless it failed with Err. An order fails with Err too.
	Guest *proto.Identity
	Err   error
	// IdentitiesChanged says that stations have something to learn.
	IdentitiesChanged bool
}

// Answer is an act's outcome and, for a bid that is in the record, what its receipt will say.
type Answer struct {
	Outcome *proto.AuctionOutcome
	Mark    *proto.AuctionMark
}

// Apply carries out a command of the hubs' log. Any command can be repeated.
func Apply(tx kv.Txn, stamp int64, groups *hubside.Writer, c *proto.AuctionCommand) Result {
	h := &host{tx: tx, stamp: stamp, groups: groups}
	switch body := c.Body.(type) {
	case *proto.AuctionCommand_Acts_:
		h.acts(body.Acts)
	case *proto.AuctionCommand_Enrol:
		h.Guest, h.Err = h.enrol(body.Enrol)
	case *proto.AuctionCommand_Clock_:
		h.clock(body.Clock)
	case *proto.AuctionCommand_Fill_:
		if v, err := find(tx, body.Fill.Auction, 0); err == nil {
			h.fill(v, body.Fill.Lots)
		}
	default: // skipping it would leave this hub with a state of its own
		tx.Fail(fault.Invalid.Errorf("the log has an auction command that this baton does not know; run a newer baton"))
	}
	return h.Result
}
