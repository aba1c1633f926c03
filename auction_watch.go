package baton

import (
	"context"
	"iter"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
)

// EventKind says what happened in an auction. Later versions may add kinds, which a reader should pass over.
type EventKind string

// The events of the auction as a whole. A start or a resumption moves every lot's closing time.
const (
	EventStarted EventKind = "started"
	EventPaused  EventKind = "paused"
	EventResumed EventKind = "resumed"
	EventClosed  EventKind = "closed"
	// EventCatalogue stands for more than 100 lots that were added or changed at once. Read them with [Auction.Lots].
	EventCatalogue EventKind = "catalogue"
	// EventOwner says that an admin has given the auction a new owner, whom [Auction.Info] names.
	EventOwner EventKind = "owner"
	// EventCheckout says that the premium, the tax or the way to pay has changed. [Auction.Info] has them.
	EventCheckout EventKind = "checkout"
)

// The events of one lot.
const (
	EventAdded  EventKind = "added"
	EventEdited EventKind = "edited"
	EventBid    EventKind = "bid"
	// EventVoided may change the result of a lot that has closed, or reopen one that was bought outright.
	EventVoided    EventKind = "voided"
	EventExtended  EventKind = "extended"
	EventLotClosed EventKind = "lot_closed"
	EventWithdrawn EventKind = "withdrawn"
	// EventReopened takes back a lot's result, or its withdrawal.
	EventReopened EventKind = "reopened"
	// EventCalled names the lot that the auctioneer is selling now. It has no lot if there is none.
	EventCalled EventKind = "called"
	// EventMerged comes for each lot that a merge of two paddles changes, and then once with only the Paddle that stays.
	EventMerged EventKind = "merged"
)

// AuctionEvent is one thing that all members learn, in the same order.
type AuctionEvent struct {
	// Seq rises, and skips the places at which bidders joined or left.
	Seq  uint64
	Time time.Time
	Kind EventKind
	// Standing is for the events of one lot, and Lot for one that was added or edited.
	Standing Standing
	Lot      Lot
	// Bid is the id of the bid that was made or voided. In an English auction, Paddle says whose it is.
	Bid, Paddle uint64
	// Call is for [EventCalled].
	Call LotCall
}

// Watch yields the auction's events to a member, each once, through any outage, and ends when the auction closes.
// With no options it starts at the next event; From(1) gives them all. An error is the last thing that it yields.
func (a *Auction) Watch(ctx context.Context, options ...ReadOption) iter.Seq2[AuctionEvent, error] {
	return func(yield func(AuctionEvent, error) bool) {
		s, err := a.look(ctx, &proto.AuctionFrame_Look{NoLots: true})
		if err == nil && s.Seat == nil {
			err = auction.NotJoined(a.client.Name(), a.name)
		}
		if err != nil {
			yield(AuctionEvent{}, err)
			return
		}
		defaults := []ReadOption{From(s.NextSeq)}
		if s.Info.State == proto.AuctionInfo_CLOSED {
			defaults = append(defaults, NoFollow())
		}
		events := a.client.hosted(auction.Realm, a.name)
		for entry, err := range events.Entries(ctx, append(defaults, options...)...) {
			if err != nil {
				yield(AuctionEvent{}, err)
				return
			}
			if entry.Kind != KindMessage { // a bidder joined or left
				continue
			}
			event, err := a.event(ctx, entry, s.Seat.Staff)
			wanted := yield(event, err)
			if !wanted || err != nil || event.Kind == EventClosed {
				return
			}
		}
	}
}

// event decodes an entry. Every member reads the same ones, so they name no guest: for staff, it asks who the winner is.
func (a *Auction) event(ctx context.Context, entry Entry, staff bool) (AuctionEvent, error) {
	e := new(proto.AuctionEvent)
	if err := proto.Unmarshal(entry.Data, e); err != nil {
		return AuctionEvent{}, fault.Protocol.Errorf("event %d of the auction %q is malformed: %w", entry.Seq, a.name, err)
	}
	st := e.Standing
	winnerUnnamed := st.GetStatus() == proto.AuctionStanding_SOLD && st.Winner == "" && !st.Pledge
	if staff && winnerUnnamed {
		seats, _, err := a.seats(ctx, &proto.AuctionFrame_Seats{From: st.Leader, Limit: 1})
		if err != nil {
			return AuctionEvent{}, err
		}
		for _, seat := range seats {
			st.Winner = auction.Label(seat)
		}
	}
	call := CallNone
	if called := e.Block.GetCall(); called != proto.AuctionBlock_NONE {
		call = LotCall(auction.Word(called))
	}
	return AuctionEvent{
		Seq:      entry.Seq,
		Time:     entry.Time,
		Kind:     EventKind(auction.Word(e.Kind)),
		Standing: decodeStanding(e.Standing),
		Lot:      decodeLot(e.Lot),
		Bid:      e.Bid,
		Paddle:   e.Paddle,
		Call:     call,
	}, nil
}
