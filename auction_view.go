package baton

import (
	"context"
	"iter"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
)

// AuctionInfo describes an auction.
type AuctionInfo struct {
	Name, Owner string
	Kind        AuctionKind
	Currency    Currency
	// State is "ready", "running", "paused" or "closed".
	State          string
	Lots, OpenLots int
	// SignedOnly is as in [AuctionConfig].
	SignedOnly bool
	Checkout   Checkout
	// Bytes is the size of its events, record and pictures. It is from [Client.Auctions] only, and for its staff and admins.
	Bytes uint64

	// The rest is from [Auction.Info] only, and for a member.

	// Paddle is this identity's number.
	Paddle uint64
	// Staff says that it is the owner or a clerk.
	Staff bool
	// NextSeq is the first event that this does not reflect, for [From].
	NextSeq uint64
}

func decodeInfo(i *proto.AuctionInfo) AuctionInfo {
	terms := i.GetTerms()
	return AuctionInfo{
		Name:       i.GetName(),
		Owner:      i.GetOwner(),
		Kind:       AuctionKind(auction.Word(terms.GetKind())),
		Currency:   Currency{Code: terms.GetCurrency(), Decimals: int(terms.GetDecimals())},
		State:      auction.Word(i.GetState()),
		Lots:       int(i.GetLots()),
		OpenLots:   int(i.GetOpenLots()),
		SignedOnly: terms.GetSignedOnly(),
		Checkout:   decodeCheckout(i.GetCheckout()),
		Bytes:      i.GetBytes(),
	}
}

// LotStatus says whether a lot is still for sale.
type LotStatus string

// The statuses.
const (
	LotOpen      LotStatus = "open"
	LotSold      LotStatus = "sold"
	LotUnsold    LotStatus = "unsold"
	LotWithdrawn LotStatus = "withdrawn"
)

// Standing is what every member may know of a lot's bidding.
type Standing struct {
	Lot    string
	Status LotStatus
	// Leader is the paddle that leads or has won, at Price. It is 0 if there is none, or while bids are sealed.
	Leader uint64
	Price  int64
	// NextBid is the least that another bidder may offer. In a reverse auction it is the most, or 0 for no ceiling.
	NextBid int64
	// Bids counts the accepted bids that stand.
	Bids int
	// Closes is zero for a lot that closes by the hammer, or by a duration that has yet to start.
	Closes       time.Time
	BelowReserve bool
	// Winner is the name of whoever has won. Only staff get that of a guest or a floor bidder; others get "paddle 1001".
	Winner string
	// Pledge says that it is a pledge lot. Its Price is the total so far, and it has no Leader and no Winner.
	Pledge bool
}

func decodeStanding(st *proto.AuctionStanding) Standing {
	if st == nil {
		return Standing{}
	}
	s := Standing{
		Lot:          st.Lot,
		Status:       LotStatus(auction.Word(st.Status)),
		NextBid:      st.NextBid,
		Bids:         int(st.Bids),
		Closes:       moment(st.Closes),
		BelowReserve: st.BelowReserve,
		Winner:       auction.Winner(st),
		Pledge:       st.Pledge,
	}
	if auction.Priced(st) {
		s.Leader, s.Price = st.Leader, st.Price
	}
	return s
}

// LotView is a lot as this identity may see it.
type LotView struct {
	Lot
	Standing Standing
	// Mine is this identity's own maximum, sealed bid or total of pledges, if HasBid.
	Mine   int64
	HasBid bool
}

func decodeLotView(l *proto.AuctionLotView) LotView {
	return LotView{
		Lot:      decodeLot(l.GetLot()),
		Standing: decodeStanding(l.GetStanding()),
		Mine:     l.GetMyAmount(),
		HasBid:   l.GetHasBid(),
	}
}

// paged yields the items of page after page. Fetch returns where the next starts, or 0.
func paged[M, T any](decode func(M) T, fetch func(from uint64) ([]M, uint64, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var from uint64
		for {
			page, next, err := fetch(from)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range page {
				if !yield(decode(item), nil) {
					return
				}
			}
			if next == 0 {
				return
			}
			from = next
		}
	}
}

// Auctions returns the auctions that this identity is in or may join, by name. An admin gets every one.
func (c *Client) Auctions(ctx context.Context) (all []AuctionInfo, err error) {
	after := ""
	for {
		reply, err := c.callAuctions(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_List_{List: after}})
		if err != nil {
			return nil, err
		}
		page := reply.GetAuctions()
		for _, info := range page.GetAuctions() {
			all = append(all, decodeInfo(info))
			after = info.Name
		}
		if !page.GetMore() {
			return all, nil
		}
	}
}

// look fetches the auction as this identity may see it. The first answer binds a to that incarnation.
func (a *Auction) look(ctx context.Context, look *proto.AuctionFrame_Look) (*proto.AuctionSnapshot, error) {
	reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_Look_{Look: look}})
	snapshot := reply.GetSnapshot()
	switch {
	case err != nil:
		return nil, err
	case snapshot.GetInfo().GetTerms() == nil:
		return nil, errNoOutcome
	case snapshot.Seat == nil && !look.NoLots:
		return nil, auction.NotJoined(a.client.Name(), a.name)
	}
	a.incarnation.CompareAndSwap(0, snapshot.Info.Incarnation)
	return snapshot, nil
}

// Info describes the auction, to a member or to one who may join.
func (a *Auction) Info(ctx context.Context) (AuctionInfo, error) {
	s, err := a.look(ctx, &proto.AuctionFrame_Look{NoLots: true})
	if err != nil {
		return AuctionInfo{}, err
	}
	info := decodeInfo(s.Info)
	info.Paddle = s.Seat.GetPaddle()
	info.Staff = s.Seat.GetStaff()
	info.NextSeq = s.NextSeq
	return info, nil
}

// Lot returns one lot as it stands.
func (a *Auction) Lot(ctx context.Context, id string) (LotView, error) {
	if err := auction.CheckBid(&proto.AuctionAct_Bid{Lot: id}); err != nil {
		return LotView{}, err
	}
	s, err := a.look(ctx, &proto.AuctionFrame_Look{Lot: id})
	if err != nil {
		return LotView{}, err
	}
	if len(s.Lots) != 1 {
		return LotView{}, errNoOutcome
	}
	return decodeLotView(s.Lots[0]), nil
}

// Lots yields the lots in catalogue order. As with the other sequences, an error is the last thing that it yields.
func (a *Auction) Lots(ctx context.Context) iter.Seq2[LotView, error] {
	return paged(decodeLotView, a.lotPages(ctx, false))
}

func (a *Auction) lotPages(ctx context.Context, brief bool) func(uint64) ([]*proto.AuctionLotView, uint64, error) {
	return func(from uint64) ([]*proto.AuctionLotView, uint64, error) {
		s, err := a.look(ctx, &proto.AuctionFrame_Look{From: from, Brief: brief})
		return s.GetLots(), s.GetNextLot(), err
	}
}

// PastBid is an accepted bid, as this identity may see it.
type PastBid struct {
	ID     uint64
	Time   time.Time
	Paddle uint64
	// Bidder is for staff only.
	Bidder string
	// Amount is shown, if HasAmount, to its bidder, and to staff if a clerk entered it or the lot has closed.
	Amount    int64
	HasAmount bool
	// Price is what an English lot stood at just after it.
	Price int64
	// Floor says that a clerk entered it.
	Exact, Floor, Voided bool
	// Why is the reason for which it was voided. It is shown to its bidder and to staff.
	Why string
}

// Bids yields a lot's history, oldest first. In the sealed kinds a bidder gets only their own.
func (a *Auction) Bids(ctx context.Context, lot string) iter.Seq2[PastBid, error] {
	return paged(decodePastBid, func(from uint64) ([]*proto.AuctionBidView, uint64, error) {
		ask := &proto.AuctionFrame_Bids{Lot: lot, From: from}
		reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_Bids_{Bids: ask}})
		return reply.GetBidPage().GetBids(), reply.GetBidPage().GetNext(), err
	})
}

func decodePastBid(b *proto.AuctionBidView) PastBid {
	return PastBid{
		ID:        b.Id,
		Time:      time.Unix(0, b.Time),
		Paddle:    b.Paddle,
		Bidder:    b.Bidder,
		Amount:    b.Amount,
		HasAmount: b.HasAmount,
		Price:     b.Price,
		Exact:     b.Exact,
		Floor:     b.Floor,
		Voided:    b.Voided,
		Why:       b.Why,
	}
}

// Bidder is someone who has a paddle.
type Bidder struct {
	Paddle uint64
	// Name is the identity, or what a clerk called a floor bidder.
	Name string
	// Kind is "user", "guest" or "floor".
	Kind string
	// GuestName and Contact are what a guest gave, or staff have noted.
	GuestName, Contact   string
	Staff, Left, Removed bool
	// MergedInto is the paddle that has taken this one's place, or 0.
	MergedInto uint64
}

// Bidders yields everyone who has a paddle, to the owner or a clerk.
func (a *Auction) Bidders(ctx context.Context) iter.Seq2[Bidder, error] {
	return paged(decodeBidder, func(from uint64) ([]*proto.AuctionSeat, uint64, error) {
		return a.seats(ctx, &proto.AuctionFrame_Seats{From: from})
	})
}

func decodeBidder(s *proto.AuctionSeat) Bidder {
	return Bidder{
		Paddle:     s.Paddle,
		Name:       s.Name,
		Kind:       auction.Word(s.Kind),
		GuestName:  s.GuestName,
		Contact:    s.Contact,
		Staff:      s.Staff,
		Left:       s.Left,
		Removed:    s.Removed,
		MergedInto: s.MergedInto,
	}
}

// seats fetches a page of the hubs' records of those who have paddles.
func (a *Auction) seats(ctx context.Context, ask *proto.AuctionFrame_Seats) ([]*proto.AuctionSeat, uint64, error) {
	reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_Seats_{Seats: ask}})
	return reply.GetSeatPage().GetSeats(), reply.GetSeatPage().GetNext(), err
}
