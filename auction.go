package baton

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/text/currency"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/identity"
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
	incarnation atomic.Uint64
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
	if !c.At.IsZero() {
		t.At = cmp.Or(int64(c.At.Sub(time.Unix(0, 0))), -1) // unlike UnixNano, Sub does not wrap around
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
}

func (config AuctionConfig) terms() (*proto.AuctionTerms, error) {
	money, err := ParseCurrency(cmp.Or(config.Currency, "USD"))
	if err != nil {
		return nil, err
	}
	kind, known := proto.AuctionTerms_Kind_value[strings.ToUpper(string(cmp.Or(config.Kind, English)))]
	if !known {
		return nil, fault.Invalid.Errorf("%q is not a kind of auction; use english, sealed, vickrey or reverse", config.Kind)
	}
	terms := &proto.AuctionTerms{
		Kind: proto.AuctionTerms_Kind(kind), Currency: money.Code, Decimals: uint32(money.Decimals),
		Closes: config.Closes.encode(), Stagger: int64(config.Stagger), SoftClose: int64(config.SoftClose),
		InvitedOnly: config.InvitedOnly, NoLateJoin: config.NoLateJoin, SignedOnly: config.SignedOnly,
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
	outcome, err := a.act(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Create_{Create: create}})
	if err == nil {
		a.incarnation.Store(outcome.Incarnation)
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

// call makes a request until it is answered.
func (a *Auction) call(ctx context.Context, f *proto.AuctionFrame) (*proto.AuctionFrame, error) {
	f.Auction, f.Incarnation = a.name, a.incarnation.Load()
	if err := auction.CheckName(a.name); err != nil {
		return nil, err
	}
	return a.client.callAuctions(ctx, f)
}

func (c *Client) callAuctions(ctx context.Context, f *proto.AuctionFrame) (*proto.AuctionFrame, error) {
	reply, err := c.persist(ctx, f.Frame(), stores(f))
	return reply.GetAuction(), err
}

// stores reports whether a request puts lots or pictures on the hubs' disks.
func stores(f *proto.AuctionFrame) bool {
	var act proto.AuctionAct
	if proto.Unmarshal(f.GetAct().GetPayload(), &act) != nil {
		return false
	}
	return f.GetBlob().GetPut() != nil || act.GetCreate() != nil || act.GetAdd() != nil || act.GetEdit() != nil
}

// persist repeats a call through an outage, or a crowded link. For a call that stores much, "full" is final,
// since it is then the disk, which may stay full.
func (c *Client) persist(ctx context.Context, f *proto.Frame, storing bool) (*proto.Frame, error) {
	for backoff := (bell.Backoff{}); ; {
		reply, err := c.call(ctx, f)
		crowded := errors.Is(err, fault.Full) && !storing
		if !errors.Is(err, fault.Unavailable) && !crowded {
			return reply, err
		}
		if backoff.Sleep(ctx) {
			continue
		}
		if crowded {
			return nil, fmt.Errorf("%w; the last try was turned away: %s", context.Cause(ctx), err.Error())
		}
		return nil, context.Cause(ctx)
	}
}

func (a *Auction) sign(ctx context.Context, act *proto.AuctionAct) (*proto.Signed, error) {
	if act.GetCreate() == nil {
		if a.incarnation.Load() == 0 {
			if _, err := a.Info(ctx); err != nil {
				return nil, err
			}
		}
		act.Incarnation = a.incarnation.Load()
	}
	if act.Auction, act.Bearer = a.name, a.client.creds().Bearer; act.Nonce == nil {
		act.Nonce = identity.Random(auction.NonceBytes)
	}
	if err := auction.Check(act); err != nil {
		return nil, err
	}
	return a.client.creds().Seal(auction.ForAct, act)
}

func (a *Auction) submit(ctx context.Context, signed *proto.Signed) (*proto.AuctionOutcome, error) {
	reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_Act{Act: signed}})
	if err == nil && reply.GetOutcome() == nil {
		err = errNoOutcome
	}
	return reply.GetOutcome(), inDoubt(ctx, err)
}

var errNoOutcome = fault.Protocol.Errorf("the station's answer does not say what became of the request")

// inDoubt says of a request that was given up that it was not refused.
func inDoubt(ctx context.Context, err error) error {
	if errors.Is(err, fault.Closed) || (ctx.Err() != nil && errors.Is(err, context.Cause(ctx))) {
		return fault.Unavailable.Errorf("no answer came, so the request may or may not have taken effect: %w", err)
	}
	return err
}

func (a *Auction) act(ctx context.Context, act *proto.AuctionAct) (*proto.AuctionOutcome, error) {
	signed, err := a.sign(ctx, act)
	if err != nil {
		return nil, err
	}
	return a.submit(ctx, signed)
}

func (a *Auction) do(ctx context.Context, act *proto.AuctionAct) error {
	_, err := a.act(ctx, act)
	return err
}
