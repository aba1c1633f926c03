package auction

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// PageBytes is the size at which a page takes no more.
	PageBytes = 256 << 10
	// pageCount bounds the items of a page, each of which may grow by a few names before it is sent.
	pageCount = 1000
)

// Viewer reads an auction for one identity, and leaves out what they may not know.
type Viewer struct {
	view
	who  string
	seat *proto.AuctionSeat // nil unless they are a member
}

// may returns an error unless an identity has the right to an auction, which need not exist.
func may(r kv.Reader, who, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return allow(r, who, identity.Find(r, who).GetKey(), name)
}

// View returns an auction to a member, or to someone who may become one. An incarnation of 0 matches any.
func View(r kv.Reader, who, name string, incarnation uint64) (Viewer, error) {
	if err := may(r, who, name); err != nil {
		return Viewer{}, err
	}
	v, err := find(r, name, incarnation)
	if err != nil {
		return Viewer{}, err
	}
	if seat := v.seatOf(who); present(seat) {
		return Viewer{v, who, v.withContact(seat)}, nil
	}
	return Viewer{view: v, who: who}, v.mayJoin(who)
}

// List returns a page of the auctions that an identity can view, after a name. An admin gets the others too, in outline.
func List(r kv.Reader, who, after string) *proto.AuctionFrame_List {
	page := new(proto.AuctionFrame_List)
	size := 0
	id := identity.Find(r, who)
	admin := id != nil && identity.AllowAdmin(id) == nil
	for state := range kv.Records[proto.AuctionState](r, states.Text(after).End(), states.End()) {
		v, err := View(r, who, state.Info.Name, 0)
		hidden := err != nil
		if hidden && !admin {
			continue
		}
		if hidden {
			state.Info.Checkout = nil
			terms := state.Info.Terms
			state.Info.Terms = &proto.AuctionTerms{
				Kind:       terms.Kind,
				Currency:   terms.Currency,
				Decimals:   terms.Decimals,
				SignedOnly: terms.SignedOnly,
			}
		}
		if admin || v.seat.GetStaff() {
			state.Info.Bytes = view{state, r}.size()
		}
		page.More = size >= PageBytes
		if page.More {
			break
		}
		page.Auctions = append(page.Auctions, state.Info)
		size += proto.Size(state.Info)
	}
	return page
}

// Fill returns the first items that make a page, and the one after them or nil.
func Fill[M proto.Message](items iter.Seq[M]) (page []M, next M) {
	size := 0
	for item := range items {
		if size >= PageBytes || len(page) == pageCount {
			return page, item
		}
		page = append(page, item)
		size += proto.Size(item)
	}
	return page, next
}

// Staff returns an error unless the viewer is the owner or a clerk.
func (v Viewer) Staff() error {
	_, err := v.staff(v.who)
	return err
}

func (v view) lots(from uint64) iter.Seq[*lot] {
	return kv.Records[lot](v.r, v.part(lotsPart).Number(from), v.part(lotsPart).End())
}

func (v view) seats(from uint64) iter.Seq[*proto.AuctionSeat] {
	return kv.Records[proto.AuctionSeat](v.r, v.part(seatsPart).Number(from), v.part(seatsPart).End())
}

// Look returns a page of the auction as it stands.
func (v Viewer) Look(look *proto.AuctionFrame_Look) (*proto.AuctionSnapshot, error) {
	snapshot := &proto.AuctionSnapshot{Info: v.Info, Seat: v.seat, Confirms: ruleset.Has(v.r, 2)}
	if v.seat == nil {
		return snapshot, nil
	}
	start, err := hubside.Open(v.r, &proto.GroupCursor{Realm: Realm, Group: v.Info.Name, Reader: v.who})
	if err != nil {
		return nil, err
	}
	snapshot.GroupIncarnation = start.Incarnation
	snapshot.NextSeq = start.Next
	snapshot.Block = v.block()
	snapshot.LinkWorks = v.seat.Staff && len(look.Link) > 0 && v.r.Get(v.part(linksPart).Bytes(look.Link)) != nil
	var lots []*lot
	switch {
	case look.NoLots:
	case look.Lot != "":
		l, err := v.lot(look.Lot)
		if err != nil {
			return nil, err
		}
		lots = append(lots, l)
	default:
		var next *lot
		lots, next = Fill(v.lots(look.From))
		snapshot.NextLot = next.GetNumber()
	}
	for _, l := range lots {
		snapshot.Lots = append(snapshot.Lots, v.show(l, look.Brief))
	}
	return snapshot, nil
}

func (v Viewer) show(l *lot, brief bool) *proto.AuctionLotView {
	shown := &proto.AuctionLotView{Lot: public(l.Lot), Standing: v.standing(l), MyVoided: v.lastVoided(l)}
	if brief {
		shown.Lot.Description = ""
		shown.Lot.Pictures = nil
	}
	mine := v.amountKey(l, v.seat.Paddle)
	if l.Bids > 0 && v.r.Get(mine) != nil {
		shown.HasBid = true
		shown.MyAmount = int64(kv.Number(v.r, mine))
	}
	if v.seat.Staff {
		shown.Lot.Reserve = l.Lot.Reserve
		if l.Status == proto.AuctionStanding_SOLD {
			shown.Standing.Winner = v.label(l.Leader)
		}
	}
	return shown
}

// Bids returns a page of a lot's history.
func (v Viewer) Bids(ask *proto.AuctionFrame_Bids) (*proto.AuctionFrame_BidPage, error) {
	if _, err := v.member(v.who); err != nil {
		return nil, err
	}
	l, err := v.lot(ask.Lot)
	if err != nil {
		return nil, err
	}
	bids, next := Fill(v.bids(l, ask.From))
	page := &proto.AuctionFrame_BidPage{Next: next.GetId()}
	// A withdrawn lot can be put back, so its amounts stay secret for as long as the auction lasts.
	decided := v.closed() || l.Status == proto.AuctionStanding_SOLD || l.Status == proto.AuctionStanding_UNSOLD
	for _, b := range bids {
		mine := b.Paddle == v.seat.Paddle
		// Until then, even staff see only pledges and the amounts that a clerk typed in.
		openToStaff := decided || b.Floor || pledged(l)
		b.HasAmount = mine || (v.seat.Staff && openToStaff)
		if !b.HasAmount {
			b.Amount = 0
		}
		if v.seat.Staff {
			b.Bidder = v.label(b.Paddle)
		} else if !mine {
			b.Why = ""
		}
		if mine || v.seat.Staff || v.ascending(l) {
			page.Bids = append(page.Bids, b)
		}
	}
	return page, nil
}

// Seats returns a page of the bidders, to staff.
func (v Viewer) Seats(ask *proto.AuctionFrame_Seats) (*proto.AuctionFrame_SeatPage, error) {
	if err := v.Staff(); err != nil {
		return nil, err
	}
	seats, next := Fill(v.seats(ask.From))
	if ask.Limit > 0 && uint64(ask.Limit) < uint64(len(seats)) {
		next = seats[ask.Limit]
		seats = seats[:ask.Limit]
	}
	for _, seat := range seats {
		v.withContact(seat)
	}
	return &proto.AuctionFrame_SeatPage{Seats: seats, Next: next.GetPaddle()}, nil
}

// Word returns the name of a kind, a state or a status as users see it.
func Word(value fmt.Stringer) string { return strings.ToLower(value.String()) }

// Winner returns a sold lot's winner, by paddle if the name is not for this reader.
func Winner(st *proto.AuctionStanding) string {
	if st.GetStatus() == proto.AuctionStanding_SOLD && st.Winner == "" && !st.Pledge {
		return fmt.Sprintf("paddle %d", st.Leader)
	}
	return st.GetWinner()
}

// Priced reports whether a lot has a price: it is sold, somebody is seen to lead, or it has pledges.
func Priced(st *proto.AuctionStanding) bool {
	hasOffer := st.Leader != 0 || (st.Pledge && st.Bids > 0)
	return hasOffer && (st.Status == proto.AuctionStanding_SOLD || st.Status == proto.AuctionStanding_OPEN)
}

// Results returns a part of the results as CSV. Cell keeps a text from being taken for a formula.
func (v Viewer) Results(from uint64, cell func(string) string) (*proto.AuctionSheet, error) {
	if _, err := v.member(v.who); err != nil {
		return nil, err
	}
	var rows [][]string
	if from == 0 {
		rows = append(rows, []string{"lot", "title", "status", "winner", "price", "bids"})
	}
	lots, next := Fill(v.lots(from))
	for _, l := range lots {
		st := v.show(l, true).Standing
		price := ""
		if Priced(st) {
			price = Format(st.Price, int(v.terms().Decimals))
		}
		rows = append(rows, []string{cell(l.Lot.Id), cell(l.Lot.Title), Word(st.Status), cell(Winner(st)), price, strconv.FormatUint(st.Bids, 10)})
	}
	return sheetOf(rows, next.GetNumber())
}

func sheetOf(rows [][]string, next uint64) (*proto.AuctionSheet, error) {
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(rows)
	return &proto.AuctionSheet{Csv: text.Bytes(), Next: next}, err
}

// Record returns a page of a closed auction's record, to staff, and what its head must say.
func (v Viewer) Record(from uint64) (*proto.AuctionFrame_RecordPage, *proto.AuctionMark, error) {
	if err := v.Staff(); err != nil {
		return nil, nil, err
	}
	if !v.closed() {
		return nil, nil, fault.Conflict.Errorf("the record shows every amount, so it stays sealed until the auction %q is over; use `baton auction close` first", v.Info.Name)
	}
	steps, next := Fill(kv.Records[proto.AuctionStep](v.r, v.part(stepsPart).Number(from), v.part(stepsPart).End()))
	head := &proto.AuctionMark{
		Auction:     v.Info.Name,
		Incarnation: v.Info.Incarnation,
		Step:        v.Steps,
		Time:        v.Time,
		Hash:        v.Hash,
		Final:       true,
	}
	return &proto.AuctionFrame_RecordPage{Steps: steps, Next: next.GetNumber()}, head, nil
}
