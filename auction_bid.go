package baton

import (
	"context"
	"iter"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
)

// Bid is an offer for a lot.
type Bid struct {
	Lot string
	// Amount is, in an English auction, the most that the bidder will pay: the referee bids for them up to it.
	Amount int64
	// Exact bids the whole amount at once, as in a sale room.
	Exact bool
	// For lets the owner or a clerk enter a floor or absentee bid. It is a paddle number, as in 41 or #41, or any name.
	// Case and spacing in a name do not matter. A number that is not plainly one paddle, such as 2,000, is an error.
	For string
	// Key, if set, makes the same bid count once, however often it is made with the same credentials.
	Key string
}

// encode returns an error if the bid is malformed.
func (b Bid) encode() (*proto.AuctionAct_Bid, error) {
	bidder, err := auction.ReadBidder(b.For)
	if err != nil {
		return nil, err
	}
	offer := &proto.AuctionAct_Bid{Lot: b.Lot, Amount: b.Amount, Exact: b.Exact, Bidder: bidder}
	return offer, auction.CheckBid(offer)
}

// BidOutcome is the referee's answer to a bid.
type BidOutcome string

// The outcomes.
const (
	// BidLeading and BidOutbid are for accepted bids in an English auction.
	BidLeading BidOutcome = auction.Leading
	BidOutbid  BidOutcome = auction.Outbid
	// BidAccepted is all that the sealed kinds say, and is the answer to a pledge.
	BidAccepted BidOutcome = auction.Accepted
	BidRefused  BidOutcome = auction.Refused
)

// Verdict is a bid's one definite answer.
type Verdict struct {
	// ID is the bid's place in the record. It is 0 for a bid that came after the whole auction had closed.
	ID      uint64
	Outcome BidOutcome
	// Reason is why it was refused: "too_low", "too_high", "not_raised", "closed", "withdrawn", "not_started",
	// "paused", "unknown_lot", "removed", "not_offered" or "ambiguous".
	Reason string
	// Message says it in words.
	Message string
	Paddle  uint64
	// Standing is that of the lot just after the bid.
	Standing Standing
	// Duplicate says that the bid had arrived before, and that this is the answer that it got then.
	Duplicate bool
	// Receipt is a hub's signed word that the bid has that ID, to keep in a file for [VerifyAuction].
	Receipt []byte
}

func verdictOf(o *proto.AuctionOutcome) (v Verdict, err error) {
	if o.Error != nil {
		return Verdict{}, fault.Decode(o.Error)
	}
	if o.Verdict == nil {
		return Verdict{}, errNoOutcome
	}
	v = Verdict{
		ID:        o.Step,
		Outcome:   BidOutcome(o.Verdict.Outcome),
		Reason:    o.Verdict.Reason,
		Message:   o.Message,
		Paddle:    o.Verdict.Paddle,
		Standing:  decodeStanding(o.Standing),
		Duplicate: o.Duplicate,
	}
	if o.Receipt != nil {
		v.Receipt, err = auction.FormatReceipt(o.Receipt)
	}
	return v, err
}

// Bid signs a bid and waits for its verdict. A refusal is a verdict, not an error.
// If ctx ends first, the bid may still stand; to be able to ask again, use Sign and Submit.
func (a *Auction) Bid(ctx context.Context, bid Bid) (Verdict, error) {
	signed, err := a.Sign(ctx, bid)
	if err != nil {
		return Verdict{}, err
	}
	return a.Submit(ctx, signed)
}

// SignedBid is a bid that can be kept, and submitted any number of times by its signer. It counts once.
// It shows its amount, so keep it as secret as that.
type SignedBid []byte

// Sign signs a bid for this auction alone, and does not send it.
func (a *Auction) Sign(ctx context.Context, bid Bid) (SignedBid, error) {
	signed, err := a.signBid(ctx, bid)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(signed)
}

func (a *Auction) signBid(ctx context.Context, bid Bid) (*proto.Signed, error) {
	offer, err := bid.encode()
	if err != nil {
		return nil, err
	}
	nonce := a.client.creds().Nonce(auction.ForAct, bid.Key, auction.NonceBytes)
	return a.sign(ctx, &proto.AuctionAct{Nonce: nonce, Body: &proto.AuctionAct_Bid_{Bid: offer}})
}

// Submit sends a signed bid and waits for its verdict, which is the same every time.
func (a *Auction) Submit(ctx context.Context, bid SignedBid) (Verdict, error) {
	signed := new(proto.Signed)
	act := new(proto.AuctionAct)
	wellFormed := proto.Unmarshal(bid, signed) == nil && proto.Unmarshal(signed.Payload, act) == nil
	if !wellFormed || act.GetBid() == nil || act.Auction != a.name {
		return Verdict{}, fault.Invalid.Errorf("that is not a bid that was signed for the auction %q", a.name)
	}
	outcome, err := a.submit(ctx, signed)
	if err != nil {
		return Verdict{}, err
	}
	return verdictOf(outcome)
}

// BidAll makes many bids, in order, and yields a verdict for each. If any is malformed, it makes none.
// It sends up to 256 at a time, so those may stand even if the loop is left. An error is the last thing that it yields.
func (a *Auction) BidAll(ctx context.Context, bids []Bid) iter.Seq2[Verdict, error] {
	return func(yield func(Verdict, error) bool) {
		for i, bid := range bids {
			if _, err := bid.encode(); err != nil {
				yield(Verdict{}, fault.CodeOf(err).Errorf("bid %d: %w", i+1, err))
				return
			}
		}
		for batch := range slices.Chunk(bids, auction.MaxBatch) {
			outcomes, err := a.submitBatch(ctx, batch)
			if err != nil {
				yield(Verdict{}, err)
				return
			}
			for _, outcome := range outcomes {
				verdict, err := verdictOf(outcome)
				wanted := yield(verdict, err)
				if !wanted || err != nil {
					return
				}
			}
		}
	}
}

func (a *Auction) submitBatch(ctx context.Context, bids []Bid) ([]*proto.AuctionOutcome, error) {
	batch := new(proto.AuctionFrame_Batch)
	for _, bid := range bids {
		signed, err := a.signBid(ctx, bid)
		if err != nil {
			return nil, err
		}
		batch.Acts = append(batch.Acts, signed)
	}
	reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_Batch_{Batch: batch}})
	outcomes := reply.GetOutcomes().GetOutcomes()
	if err == nil && len(outcomes) != len(bids) {
		err = errNoOutcome
	}
	return outcomes, inDoubt(ctx, err)
}
