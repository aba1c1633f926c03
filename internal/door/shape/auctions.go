package shape

import (
	"encoding/json"
	"time"

	"github.com/baton/baton"
)

// Auction is an auction as one identity sees it.
type Auction struct {
	Name       string            `json:"name"`
	Owner      string            `json:"owner"`
	Kind       baton.AuctionKind `json:"kind"`
	Currency   string            `json:"currency"`
	State      string            `json:"state"`
	Lots       int               `json:"lots"`
	OpenLots   int               `json:"open_lots"`
	SignedOnly bool              `json:"signed_only"`
	Premium    string            `json:"premium,omitempty"`
	Tax        string            `json:"tax,omitempty"`
	Paddle     uint64            `json:"paddle,omitempty"`
	NextSeq    uint64            `json:"next_seq,omitempty"`
	Bytes      uint64            `json:"bytes,omitempty"`
}

// AuctionOf converts an auction.
func AuctionOf(i baton.AuctionInfo) Auction {
	return Auction{
		Name: i.Name, Owner: i.Owner, Kind: i.Kind, Currency: i.Currency.Code, State: i.State, Lots: i.Lots, OpenLots: i.OpenLots,
		SignedOnly: i.SignedOnly, Paddle: i.Paddle, NextSeq: i.NextSeq, Bytes: i.Bytes,
		Premium: optionalRate(i.Checkout.Premium), Tax: optionalRate(i.Checkout.Tax),
	}
}

func optionalRate(rate baton.Percent) string {
	if rate == 0 {
		return ""
	}
	return rate.String()
}

// Standing is the bidding on a lot so far.
type Standing struct {
	Lot          string          `json:"lot"`
	Status       baton.LotStatus `json:"status"`
	Winner       string          `json:"winner,omitempty"`
	Leader       uint64          `json:"leader,omitempty"`
	Price        string          `json:"price,omitempty"`
	Bids         int             `json:"bids"`
	NextBid      string          `json:"next_bid,omitempty"`
	Closes       time.Time       `json:"closes,omitzero"`
	BelowReserve bool            `json:"below_reserve,omitempty"`
}

// standingOf returns the zero value for the zero value, so that a field which has none is left out.
func standingOf(st baton.Standing, currency baton.Currency) Standing {
	return Standing{
		Lot: st.Lot, Status: st.Status, Winner: st.Winner, Leader: st.Leader, Price: Price(st, currency), Bids: st.Bids,
		NextBid: optionalAmount(st.NextBid, currency), Closes: st.Closes.UTC(), BelowReserve: st.BelowReserve,
	}
}

// Price returns a lot's price, or "" while nobody leads or has pledged. A price of zero is a price.
func Price(st baton.Standing, currency baton.Currency) string {
	if st.Leader == 0 && st.Price == 0 {
		return ""
	}
	return currency.Format(st.Price)
}

// optionalAmount is for an amount of which 0 means none.
func optionalAmount(amount int64, currency baton.Currency) string {
	if amount == 0 {
		return ""
	}
	return currency.Format(amount)
}

// Lot is a lot, with the bidding on it.
type Lot struct {
	Standing
	Title        string   `json:"title,omitempty"`
	Description  string   `json:"description,omitempty"`
	LowEstimate  string   `json:"low_estimate,omitempty"`
	HighEstimate string   `json:"high_estimate,omitempty"`
	Start        string   `json:"start,omitempty"`
	Reserve      string   `json:"reserve,omitempty"`
	BuyNow       string   `json:"buy_now,omitempty"`
	Mine         string   `json:"mine,omitempty"`
	Pledges      []string `json:"pledges,omitempty"`
}

// LotOf converts a lot.
func LotOf(l baton.LotView, currency baton.Currency) Lot {
	lot := Lot{
		Standing:     standingOf(l.Standing, currency),
		Title:        l.Title,
		Description:  l.Description,
		LowEstimate:  optionalAmount(l.LowEstimate, currency),
		HighEstimate: optionalAmount(l.HighEstimate, currency),
		Start:        optionalAmount(l.Start, currency),
		Reserve:      optionalAmount(l.Reserve, currency),
		BuyNow:       optionalAmount(l.BuyNow, currency),
	}
	for _, amount := range l.Pledges {
		lot.Pledges = append(lot.Pledges, currency.Format(amount))
	}
	if l.HasBid {
		lot.Mine = currency.Format(l.Mine)
	}
	return lot
}

// Verdict is the answer to a bid.
type Verdict struct {
	ID        uint64           `json:"id,omitempty"`
	Lot       string           `json:"lot"`
	Bidder    string           `json:"bidder"`
	Paddle    uint64           `json:"paddle"`
	Amount    string           `json:"amount"`
	Outcome   baton.BidOutcome `json:"outcome"`
	Reason    string           `json:"reason,omitempty"`
	Message   string           `json:"message"`
	Price     string           `json:"price,omitempty"`
	Duplicate bool             `json:"duplicate"`
	Standing  Standing         `json:"standing,omitzero"`
	// Under this name, it makes a saved answer a file of receipts for `baton auction verify`.
	Receipt []byte `json:"receipt,omitempty"`
}

// VerdictOf converts the answer to a bid that the named identity has sent, for itself or for another.
func VerdictOf(v baton.Verdict, bid baton.Bid, sender string, currency baton.Currency) Verdict {
	verdict := Verdict{
		ID: v.ID, Lot: bid.Lot, Bidder: bid.For, Paddle: v.Paddle, Amount: currency.Format(bid.Amount),
		Outcome: v.Outcome, Reason: v.Reason, Message: v.Message, Price: Price(v.Standing, currency),
		Duplicate: v.Duplicate, Standing: standingOf(v.Standing, currency),
	}
	if bid.For == "" {
		verdict.Bidder = sender
	}
	// The library's receipt is itself a JSON object, whose one field is "receipt". A bid that has none leaves the field out.
	_ = json.Unmarshal(v.Receipt, &verdict)
	return verdict
}

// VerdictLine is a verdict that always has a reason, even an empty one.
type VerdictLine struct {
	// Row is the bid's row, if it came from a spreadsheet.
	Row int `json:"row,omitempty"`
	Verdict
	Reason string `json:"reason"`
}

// Line returns the command line's form.
func (v Verdict) Line(row int) VerdictLine {
	return VerdictLine{Row: row, Verdict: v, Reason: v.Reason}
}

// happening is what both forms of an event have.
type happening struct {
	Seq    uint64          `json:"seq"`
	Time   time.Time       `json:"time"`
	Kind   baton.EventKind `json:"kind"`
	Bid    uint64          `json:"bid,omitempty"`
	Paddle uint64          `json:"paddle,omitempty"`
	Call   baton.LotCall   `json:"call,omitempty"`
}

// Event is something that has happened in an auction. Its field "lot" is an object.
type Event struct {
	happening
	Lot Lot `json:"lot,omitzero"`
}

// EventOf converts an event.
func EventOf(e baton.AuctionEvent, currency baton.Currency) Event {
	return Event{
		happening: happening{Seq: e.Seq, Time: e.Time.UTC(), Kind: e.Kind, Bid: e.Bid, Paddle: e.Paddle, Call: e.Call},
		Lot:       LotOf(baton.LotView{Lot: e.Lot, Standing: e.Standing}, currency),
	}
}

// EventLine is an event with its lot's fields beside its own, so that its field "lot" is the lot's id.
type EventLine struct {
	happening
	*Lot
}

// Line returns the command line's form.
func (e Event) Line() EventLine {
	if e.Lot.Lot == "" { // it concerns the whole auction
		return EventLine{happening: e.happening}
	}
	return EventLine{happening: e.happening, Lot: &e.Lot}
}
