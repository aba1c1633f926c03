package auction

import (
	"encoding/hex"
	"encoding/json"
	"io"
	"strconv"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// recordFormat is the latest version of an exported record: a header, every step, every lot's result, and the signed head.
// Version 2 adds new owners, and what version.go lists. A record that has none of those is written as version 1.
const recordFormat = 2

// The kinds of line that are not steps.
const (
	headerLine = "record"
	resultLine = "result"
	headLine   = "head"
)

// line is one JSON object of an exported record. What is for people to read is checked against what was signed.
type line struct {
	Step uint64 `json:"step,omitempty"`
	Kind string `json:"kind"`
	Time string `json:"time,omitempty"`

	Format      int    `json:"format,omitempty"`
	Auction     string `json:"auction,omitempty"`
	Cluster     string `json:"cluster,omitempty"`
	Currency    string `json:"currency,omitempty"`
	Rules       uint32 `json:"rules,omitempty"`
	Incarnation uint64 `json:"incarnation,omitempty,string"`

	Signer string `json:"signer,omitempty"`
	// SignedBy says whose word a bid rests on: the bidder's, a clerk's, or that of a station which was shown a bearer key.
	SignedBy string `json:"signed_by,omitempty"`
	Lot      string `json:"lot,omitempty"`
	Title    string `json:"title,omitempty"`
	Status   string `json:"status,omitempty"`
	Bidder   string `json:"bidder,omitempty"`
	Winner   string `json:"winner,omitempty"`
	Paddle   uint64 `json:"paddle,omitempty"`
	Amount   string `json:"amount,omitempty"`
	Exact    bool   `json:"exact,omitempty"`
	Outcome  string `json:"outcome,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Price    string `json:"price,omitempty"`
	Reserve  string `json:"reserve,omitempty"`
	Bids     uint64 `json:"bids,omitempty"`
	Voids    uint64 `json:"voids,omitempty"`
	Why      string `json:"why,omitempty"`
	Expects  string `json:"expects,omitempty"`
	Owner    string `json:"owner,omitempty"`
	Into     uint64 `json:"into,omitempty"`
	Premium  string `json:"premium,omitempty"`
	Tax      string `json:"tax,omitempty"`
	Guest    string `json:"guest,omitempty"`
	Staff    bool   `json:"staff,omitempty"`
	Until    int64  `json:"until,omitempty,string"`
	Outage   bool   `json:"outage,omitempty"`

	Key       []byte `json:"key,omitempty"`
	Payload   []byte `json:"payload,omitempty"`
	Signature []byte `json:"signature,omitempty"`
	Catalogue []byte `json:"catalogue,omitempty"`
	Hash      string `json:"hash,omitempty"`
	Proof     []byte `json:"proof,omitempty"`
}

func headerOf(info *proto.AuctionInfo, pin []byte) line {
	format := max(1, int(info.RecordFormat))
	return line{
		Kind:     headerLine,
		Format:   format,
		Auction:  info.Name,
		Cluster:  hex.EncodeToString(pin),
		Currency: info.Terms.Currency,
	}
}

// optional writes an amount, or nothing for none.
func optional(amount int64, terms *proto.AuctionTerms) string {
	if amount == 0 {
		return ""
	}
	return Format(amount, int(terms.Decimals))
}

// lineOf returns the line for a step that has been judged.
func lineOf(m move, catalogue []byte, terms *proto.AuctionTerms) line {
	l := line{
		Step:        m.Number,
		Time:        time.Unix(0, m.Time).UTC().Format(time.RFC3339Nano),
		Rules:       m.Rules,
		Incarnation: m.Incarnation,
		Signer:      m.Act.GetSigner(),
		Key:         m.Key,
		Payload:     m.Act.GetPayload(),
		Signature:   m.Act.GetSignature(),
		Catalogue:   catalogue,
		Hash:        hex.EncodeToString(m.Hash),
	}
	a := deedOf(m.act)
	switch {
	case m.Owner != "":
		l.Kind = ownerLine
		l.Owner = m.Owner
	case m.Guest != nil:
		l.Kind = "guest"
		l.Guest = m.Guest.Name
		l.Staff = m.Guest.Staff
	case m.Restored:
		l.Kind = restoredLine
	case m.Tick != nil:
		l.Kind = "tick"
		l.Until = m.Tick.Until
		l.Outage = m.Tick.Outage
	default: // the kind of an act is the name of its body's field
		act := a.ProtoReflect()
		l.Kind = string(act.WhichOneof(act.Descriptor().Oneofs().ByName("body")).Name())
	}
	if expected := m.act.GetConfirmed().GetExpect(); expected != nil {
		l.Expects = describe(expected, terms)
	}
	// An act has one body, so at most one of these is not empty.
	l.Lot = a.GetBid().GetLot() + a.GetClose().GetLot() + a.GetEdit().GetLot() + a.GetExtend().GetLot() + a.GetWithdraw() + a.GetReopen()
	l.Bidder = a.GetRemove()
	l.Voids = a.GetVoid().GetBid()
	l.Why = a.GetVoid().GetWhy()
	l.Paddle = a.GetMerge().GetFrom()
	l.Into = a.GetMerge().GetInto()
	checkout := a.GetCheckout()
	if a.GetCreate() != nil && m.Rules >= 2 {
		checkout = a.GetCreate().Checkout
	}
	if checkout != nil {
		l.Premium = FormatPercent(checkout.Premium)
		l.Tax = FormatPercent(checkout.Tax)
	}
	if bid := a.GetBid(); bid != nil {
		l.Bidder = bid.Bidder
		l.SignedBy = "clerk"
		if bid.Bidder == "" {
			l.Bidder = l.Signer
			l.SignedBy = "bidder"
		}
		if a.Bearer {
			l.SignedBy = "bearer_key"
		}
		l.Amount = Format(bid.Amount, int(terms.Decimals))
		l.Exact = bid.Exact
		l.Paddle = m.Verdict.GetPaddle()
		l.Outcome = m.Verdict.GetOutcome()
		l.Reason = m.Verdict.GetReason()
		l.Price = optional(m.Verdict.GetPrice(), terms)
	}
	return l
}

func resultOf(l *proto.AuctionLot, st *proto.AuctionStanding, winner string, terms *proto.AuctionTerms) line {
	result := line{
		Kind:    resultLine,
		Lot:     l.Id,
		Title:   l.Title,
		Status:  Word(st.Status),
		Bids:    st.Bids,
		Reserve: optional(l.Reserve, terms),
	}
	if st.Status == proto.AuctionStanding_SOLD {
		result.Winner = winner
		result.Paddle = st.Leader
		result.Price = Format(st.Price, int(terms.Decimals))
	}
	return result
}

// where names a line in a message.
func (l line) where() string {
	switch l.Kind {
	case resultLine:
		return "the result of lot " + strconv.Quote(l.Lot)
	case headerLine, headLine:
		return "the " + l.Kind + " line"
	default:
		return "step " + strconv.FormatUint(l.Step, 10)
	}
}

// Exporter writes a record. Its methods are called in the order in which they stand here.
type Exporter struct {
	out   *json.Encoder
	terms *proto.AuctionTerms
}

// NewExporter writes the header.
func NewExporter(w io.Writer, info *proto.AuctionInfo, pin []byte) (*Exporter, error) {
	e := &Exporter{json.NewEncoder(w), info.Terms}
	e.out.SetEscapeHTML(false)
	return e, e.out.Encode(headerOf(info, pin))
}

// Step writes a step, with the catalogue that it names if it has one.
func (e *Exporter) Step(step *proto.AuctionStep, fetch func(*proto.Blob) ([]byte, error)) (err error) {
	m := move{AuctionStep: step}
	if step.Act != nil && step.Owner == "" {
		if m.act, err = Decode(step.Act); err != nil {
			return err
		}
	}
	var catalogue []byte
	if name := catalogueOf(m.act); name != nil {
		if catalogue, err = fetch(name); err != nil {
			return err
		}
	}
	return e.out.Encode(lineOf(m, catalogue, e.terms))
}

// Result writes what the hubs say became of a lot. Winner is the name of the leader's seat.
func (e *Exporter) Result(l *proto.AuctionLotView, winner string) error {
	return e.out.Encode(resultOf(l.Lot, l.Standing, winner, e.terms))
}

// Head ends the record.
func (e *Exporter) Head(head *proto.AuctionProof) error {
	proof, err := proto.Marshal(head)
	if err != nil {
		return err
	}
	return e.out.Encode(line{Kind: headLine, Proof: proof})
}
