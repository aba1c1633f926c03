package baton

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/text/currency"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
)

// Auction is a sale of lots, with a referee in the hubs. It is safe for concurrent use.
//
// Amounts count the minor unit of the auction's currency, such as cents. Every method tries until it has an answer
// or its context ends, through any failure of a station or a hub, and takes effect at most once.
//
// It stays bound to the auction that it first reached: if that is deleted and the name is used again, it fails with [ErrConflict].
type Auction struct {
	client      *Client
	name        string
	incarnation atomic.Uint64 // tells it from any other auction that has had its name; 0 until it is first reached
}

// Auction returns the auction of that name. It asks nothing of the cluster, so the auction need not exist yet.
func (c *Client) Auction(name string) *Auction { return &Auction{client: c, name: name} }

// Name returns the auction's name.
func (a *Auction) Name() string { return a.name }

// AuctionKind says who wins, and what they pay. In every kind the earlier bid wins a tie.
type AuctionKind string

// The kinds of auction.
const (
	// English bidding is open and ascending. A bid is a maximum, unless it is exact.
	English AuctionKind = "english"
	// Sealed bids are secret. The highest wins, and pays what it offered.
	Sealed AuctionKind = "sealed"
	// Vickrey is Sealed, but the winner pays the second highest offer.
	Vickrey AuctionKind = "vickrey"
	// Reverse bids are secret. The lowest wins, and a lot's start price is a ceiling.
	Reverse AuctionKind = "reverse"
)

// Currency is an ISO 4217 code, and the number of digits in its minor unit.
type Currency struct {
	Code     string
	Decimals int
}

// ParseCurrency looks up a code such as USD.
func ParseCurrency(code string) (Currency, error) {
	unit, err := currency.ParseISO(strings.TrimSpace(code))
	if err != nil {
		return Currency{}, fault.Invalid.Errorf("%q is not a currency; give a code such as USD, EUR or JPY", code)
	}
	decimals, _ := currency.Standard.Rounding(unit)
	return Currency{unit.String(), decimals}, nil
}

// Format writes an amount plainly, as in 177.50.
func (c Currency) Format(amount int64) string { return auction.Format(amount, c.Decimals) }

// Closing is a moment or a duration. Set at most one of the two.
type Closing struct {
	At    time.Time
	After time.Duration
}

func (c Closing) encode() *proto.AuctionTime {
	t := &proto.AuctionTime{After: int64(c.After)}
	if c.At.IsZero() {
		return t
	}
	// For a moment that is out of range, Sub gives the nearest number, where UnixNano would wrap around to a plausible one.
	t.At = int64(c.At.Sub(time.Unix(0, 0)))
	if t.At == 0 { // on the wire that would mean no moment at all
		t.At = -1
	}
	return t
}

// Increment is how much a bid must add to a price of From or more.
type Increment struct{ From, Step int64 }

// AuctionConfig describes a new auction.
type AuctionConfig struct {
	// Kind defaults to English, and Currency to USD.
	Kind     AuctionKind
	Currency string
	Lots     []Lot
	// Increments rise by From. The default is eBay's table.
	Increments []Increment
	// Closes is the first lot's time; a duration counts from the start. With none, lots close by the hammer.
	// The auction closes with its last lot, unless it was started with none.
	Closes Closing
	// Stagger is the time from one lot's close to the next's.
	Stagger time.Duration
	// SoftClose is the least time that a lot has left after an accepted bid.
	SoftClose time.Duration
	// Clerks may do all that the owner may, except appoint or remove clerks and delete the auction.
	Clerks []string
	// Invited are told of the auction. With InvitedOnly, nobody else may join without an invitation or a link.
	Invited     []string
	InvitedOnly bool
	// NoLateJoin admits no new bidders after the start.
	NoLateJoin bool
	// SignedOnly refuses bids that come over HTTP by a bearer key, since a station signs those.
	SignedOnly bool
	// Checkout is what buyers pay on top, and how. It can be set later too.
	Checkout Checkout
}

func (config AuctionConfig) terms() (*proto.AuctionTerms, error) {
	money, err := ParseCurrency(cmp.Or(config.Currency, "USD"))
	if err != nil {
		return nil, err
	}
	word := string(cmp.Or(config.Kind, English))
	kind, known := proto.AuctionTerms_Kind_value[strings.ToUpper(word)]
	if !known {
		return nil, fault.Invalid.Errorf("%q is not a kind of auction; use english, sealed, vickrey or reverse", config.Kind)
	}
	terms := &proto.AuctionTerms{
		Kind:        proto.AuctionTerms_Kind(kind),
		Currency:    money.Code,
		Decimals:    uint32(money.Decimals),
		Closes:      config.Closes.encode(),
		Stagger:     int64(config.Stagger),
		SoftClose:   int64(config.SoftClose),
		InvitedOnly: config.InvitedOnly,
		NoLateJoin:  config.NoLateJoin,
		SignedOnly:  config.SignedOnly,
	}
	for _, row := range config.Increments {
		terms.Increments = append(terms.Increments, &proto.AuctionTerms_Increment{From: row.From, Step: row.Step})
	}
	return terms, auction.CheckTerms(terms)
}

// Create makes the auction with all of its lots, or not at all. This client's identity is its owner.
// It fails with [ErrExists] if the name is taken.
func (a *Auction) Create(ctx context.Context, config AuctionConfig) error {
	terms, err := config.terms()
	if err != nil {
		return err
	}
	add, err := a.catalogue(ctx, terms.Kind, config.Lots)
	if err != nil {
		return err
	}
	create := &proto.AuctionAct_Create{Terms: terms, Add: add, Clerks: config.Clerks, Invited: config.Invited}
	if config.Checkout != (Checkout{}) {
		create.Checkout = config.Checkout.encode()
	}
	outcome, err := a.act(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Create_{Create: create}})
	if err != nil {
		return err
	}
	a.incarnation.Store(outcome.Incarnation)
	if create.Checkout != nil || hasPledges(config.Lots) {
		return a.undoIfUnheeded(ctx)
	}
	return nil
}

// undoIfUnheeded deletes a new auction whose checkout or pledges the hubs have passed over, as they do until all are upgraded.
// They cannot be asked beforehand, since only an auction answers for its rules.
func (a *Auction) undoIfUnheeded(ctx context.Context) error {
	s, err := a.look(ctx, &proto.AuctionFrame_Look{NoLots: true})
	if err != nil || s.Info.RecordFormat >= 2 {
		return err
	}
	if err := a.Delete(ctx); err != nil {
		return err
	}
	a.incarnation.Store(0)
	return errOlderHubs("a premium, a tax, a way to pay or a pledge lot")
}

func errOlderHubs(what string) error {
	return fault.Conflict.Errorf("%s needs rules version 2, so nothing was done; upgrade every hub, and try again", what)
}

// requireUpgrade returns an error while the hubs would pass over a field that is new in version 2 of their rules.
func (a *Auction) requireUpgrade(ctx context.Context, what string) error {
	s, err := a.look(ctx, &proto.AuctionFrame_Look{NoLots: true})
	if err == nil && !s.Confirms {
		return errOlderHubs(what)
	}
	return err
}

// Join gets this client's identity a paddle. For a member it does nothing.
func (a *Auction) Join(ctx context.Context) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Join{Join: &proto.AuctionAct_Plain{}}})
}

// Leave ends this identity's membership. Its bids stand.
func (a *Auction) Leave(ctx context.Context) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Leave{Leave: &proto.AuctionAct_Plain{}}})
}
