// Package auction holds the rules of auctions. It does no I/O, and takes the time as an argument.
// It writes the keys under "auction/", through the transaction that it is given. On the hubs it also writes each
// auction's group, pins its blobs, and enrols and revokes its guests.
//
// An act is a signed request, such as a bid. An auction's record is a chain of steps, each an act or an event such as
// a tick of the clock. A seat is a bidder's place, and its paddle is the number by which others know that bidder.
// A lot's standing is what every member may know of its bidding now: its status, its price, and who leads.
//
// The referee is judge: one function of an auction's state and the next step of its record. The hubs reach it through
// Apply, which adds what depends on the cluster: identities, blobs, groups, and the memory of earlier answers.
// Verify reaches it with nothing but an exported record.
//
// Invariants:
//   - A step that fails has written nothing. A refused bid is not a failure: it is a step, with a verdict.
//   - Nothing is added to the record of a closed auction, and none of its results changes.
//   - No bill is stored. Each is worked out from the lots, so it cannot disagree with their results.
//   - Events and views are built from AuctionStanding, which has no maximum, reserve or sealed amount.
//   - A bid reads and writes one lot, however many the auction has.
package auction

import (
	"math"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// Rules is the latest version of the referee. Each step says which version it needs, as version.go explains.
const Rules = 2

// The limits.
const (
	// MaxLots bounds a catalogue, and the lots that are open at once.
	MaxLots = 100_000
	// MaxAmount is small enough that sums of a few amounts are exact in JavaScript too.
	MaxAmount = 1_000_000_000_000_000
	// MaxBatch is how many acts one call may carry.
	MaxBatch = 256
	// MaxAct bounds the bytes of one encoded act.
	MaxAct = 256 << 10

	maxSeats = 100_000
	// horizon bounds every duration, and how far ahead a lot may close.
	horizon = int64(10 * 365 * 24 * time.Hour)
)

// hammer is the closing time of a lot that has none, and so closes only by the auctioneer's hammer. It is later than any other.
const hammer = math.MaxInt64

var (
	states   = kv.Table("auction/a") // name → AuctionState
	contents = kv.Table("auction/c") // incarnation, then one of the parts below
	wakes    = kv.Table("auction/w") // time, incarnation → name
	links    = kv.Table("auction/l") // a link's key → AuctionLinkState
	lasting  = kv.Table("auction/o") // act → AuctionOutcome, for acts that make or end an auction
	lastTerm = kv.Table("auction/t")
)

// The parts of one auction. The referee has the first group, and the hubs add the second.
const (
	lotsPart    = "l" // number → AuctionLotState
	numbersPart = "n" // lot → number
	duePart     = "d" // time, number → nothing, for each open lot
	bidsPart    = "b" // lot's number, bid → AuctionBidView
	bidLotsPart = "i" // bid → lot's number
	amountsPart = "m" // lot's number, paddle → that bidder's latest amount
	seatsPart   = "s" // paddle → AuctionSeat
	paddlesPart = "p" // name → paddle
	invitedPart = "v" // name → nothing
	foldedPart  = "a" // name, whatever its case and spacing → paddle
	bidOnPart   = "w" // paddle, lot's number → nothing, for each lot on which that bidder has had a bid accepted
	selfBidPart = "u" // lot's number → nothing, if it closed at a price that two paddles made which have since been merged

	stepsPart       = "r" // number → AuctionStep
	outcomesPart    = "o" // act → AuctionOutcome
	blobsPart       = "f" // hash → AuctionPicture, with no type for a catalogue
	linksPart       = "k" // a link's key → nothing
	enrolledPart    = "e" // a link's key, a guest's key → identity
	contactsPart    = "c" // paddle → AuctionSeat, with what a guest gave
	voidsPart       = "x" // lot's number, paddle → the last of that bidder's bids to have been voided
	blockPart       = "g" // → AuctionBlock
	paymentsPart    = "y" // paddle, payment → AuctionPayment
	lastPaymentPart = "z" // → the id of the last payment
	collectedPart   = "t" // lot's number → the paddle that took it away
)

// view reads one auction.
//
// Its times, such as a lot's Due, are on the auction's own clock, which counts from Origin. So a pause moves every
// lot's time by moving Origin alone. Bidding is over for each lot that is due at or before Settled, even if no tick has
// closed it yet. No open lot is due before Wake.
type view struct {
	*proto.AuctionState
	r kv.Reader
}

func (v view) part(name string) kv.Key { return contents.Number(v.Info.Incarnation).Prefix(name) }

func (v view) terms() *proto.AuctionTerms { return v.Info.Terms }

func (v view) english() bool { return v.terms().Kind == proto.AuctionTerms_ENGLISH }

func (v view) reverse() bool { return v.terms().Kind == proto.AuctionTerms_REVERSE }

// ascending reports whether a lot has a leader and a price that all can see.
func (v view) ascending(l *lot) bool { return v.english() && !pledged(l) }

// sealed reports whether a lot's bids are secret until it closes.
func (v view) sealed(l *lot) bool { return !v.english() && !pledged(l) }

func (v view) closed() bool { return v.Info.State == proto.AuctionInfo_CLOSED }

// ending reports whether the whole auction has been told to close. Ticks finish what is too much for that one step.
func (v view) ending() bool { return v.Settled == hammer }

func (v view) started() bool { return v.Info.State != proto.AuctionInfo_READY }

// money returns an amount for a message.
func (v view) money(amount int64) string {
	return Format(amount, int(v.terms().Decimals)) + " " + v.terms().Currency
}

func (v view) errClosed() error {
	return fault.Conflict.Errorf("the auction %q is closed, and that is final; create another", v.Info.Name)
}

// lot is a loaded lot.
type lot = proto.AuctionLotState

func (v view) lotAt(number uint64) *lot { return kv.Load[lot](v.r, v.part(lotsPart).Number(number)) }

func (v view) lot(id string) (*lot, error) {
	number := kv.Number(v.r, v.part(numbersPart).Text(id))
	if l := v.lotAt(number); l != nil {
		return l, nil
	}
	return nil, fault.NotFound.Errorf("the auction %q has no lot %q; see `baton auction lots`", v.Info.Name, id)
}

// open reports whether a lot's bidding can still change.
func (v view) open(l *lot) bool { return l.Status == proto.AuctionStanding_OPEN && l.Due > v.Settled }

func (v view) openLot(id string) (*lot, error) {
	l, err := v.lot(id)
	if err == nil && !v.open(l) {
		err = fault.Conflict.Errorf("lot %q is no longer open; add it again as a new lot", id)
	}
	return l, err
}

// standing returns all that members are told of a lot's bidding.
func (v view) standing(l *lot) *proto.AuctionStanding {
	st := &proto.AuctionStanding{Lot: l.Lot.Id, Number: l.Number, Version: l.Version, Status: l.Status, Bids: l.Bids}
	if l.Due != hammer && v.Origin != 0 {
		st.Closes = v.Origin + l.Due
	}
	if l.Status == proto.AuctionStanding_OPEN {
		st.NextBid = v.nextBid(l)
	}
	st.Pledge = pledged(l)
	if !v.sealed(l) || l.Status == proto.AuctionStanding_SOLD {
		st.Price = l.Price
		st.Leader = l.Leader
	}
	st.BelowReserve = v.english() && l.Maximum < l.Lot.Reserve
	if l.Status == proto.AuctionStanding_SOLD {
		if winner := v.seatAt(l.Leader); winner.GetKind() == proto.AuctionSeat_USER {
			st.Winner = winner.GetName()
		}
	}
	return st
}

// public returns a lot as a bidder may see it.
func public(l *proto.AuctionLot) *proto.AuctionLot {
	return &proto.AuctionLot{
		Id:           l.Id,
		Title:        l.Title,
		Description:  l.Description,
		Pictures:     l.Pictures,
		LowEstimate:  l.LowEstimate,
		HighEstimate: l.HighEstimate,
		Start:        l.Start,
		BuyNow:       l.BuyNow,
		Pledges:      l.Pledges,
	}
}

// find returns an auction. An incarnation of 0 matches any.
func find(r kv.Reader, name string, incarnation uint64) (view, error) {
	state := kv.Load[proto.AuctionState](r, states.Text(name))
	switch {
	case state == nil:
		return view{}, fault.NotFound.Errorf("there is no auction named %q; see `baton auction list`", name)
	case incarnation != 0 && incarnation != state.Info.Incarnation:
		return view{}, fault.Conflict.Errorf("the auction %q has been deleted, and another has its name; look at it again", name)
	}
	return view{state, r}, nil
}
