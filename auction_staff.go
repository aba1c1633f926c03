package baton

import (
	"context"
	"crypto/ed25519"
	"errors"
	"strings"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/identity"
)

// Start opens the bidding. It works once. Like every method that runs the sale, it is for the owner and the clerks.
func (a *Auction) Start(ctx context.Context) error { return a.StartClosing(ctx, Closing{}) }

// StartClosing is Start with a new closing time, for a timed auction that begins later than was planned.
func (a *Auction) StartClosing(ctx context.Context, closes Closing) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Start_{Start: &proto.AuctionAct_Start{Closes: closes.encode()}}})
}

// Pause stops the bidding and the clocks.
func (a *Auction) Pause(ctx context.Context) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Pause{Pause: &proto.AuctionAct_Plain{}}})
}

// Resume reverses Pause. Each lot has the time left that it had then.
func (a *Auction) Resume(ctx context.Context) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Resume{Resume: &proto.AuctionAct_Plain{}}})
}

// Hammer closes one lot now, and sells it to whoever leads at that moment. To sell only to a bid that you have seen, use [Auction.HammerIf].
func (a *Auction) Hammer(ctx context.Context, lot string) error {
	if lot == "" {
		return errNoLot
	}
	return a.close(ctx, lot)
}

// Reopen takes back a wrong hammer or a withdrawal, until the auction closes. The lot's bids stand, and a timed lot gets at
// least two minutes. It fails for a lot that was bought outright, and for one whose sealed bids have been opened.
func (a *Auction) Reopen(ctx context.Context, lot string) error {
	if lot == "" {
		return errNoLot
	}
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Reopen{Reopen: lot}})
}

var errNoLot = fault.Invalid.Errorf("the lot name is empty")

// Close ends all bidding at once and for good, and waits until every lot has its result.
func (a *Auction) Close(ctx context.Context) error {
	if err := a.close(ctx, ""); err != nil {
		return err
	}
	var backoff bell.Backoff
	for {
		s, err := a.look(ctx, &proto.AuctionFrame_Look{NoLots: true})
		if err != nil || s.Info.State == proto.AuctionInfo_CLOSED {
			return err
		}
		if !backoff.Sleep(ctx) {
			return context.Cause(ctx)
		}
	}
}

// close closes one lot, or with "" the whole auction.
func (a *Auction) close(ctx context.Context, lot string) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Close_{Close: &proto.AuctionAct_Close{Lot: lot}}})
}

// Delete erases the auction, with its record, its pictures and its guests. Only the owner and admins may.
func (a *Auction) Delete(ctx context.Context) error {
	// An owner's act needs no admin's right, and works while the hubs are being upgraded.
	err := a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Delete{Delete: &proto.AuctionAct_Plain{}}})
	if !errors.Is(err, fault.Denied) || !a.client.isAdmin() {
		return err
	}
	return a.order(ctx, &proto.AuctionOrder{Body: &proto.AuctionOrder_Delete{Delete: &proto.AuctionAct_Plain{}}})
}

// SetOwner gives the auction to a user, and leaves its former owner as a bidder. It needs an admin, who need not be able
// to read the auction, and can name itself only if it is a clerk already.
func (a *Auction) SetOwner(ctx context.Context, who string) error {
	if err := names.Check("identity", who); err != nil {
		return err
	}
	return a.order(ctx, &proto.AuctionOrder{Body: &proto.AuctionOrder_Owner{Owner: who}})
}

// order changes the auction as an admin, who need have no part in it.
func (a *Auction) order(ctx context.Context, order *proto.AuctionOrder) error {
	if err := auction.CheckName(a.name); err != nil {
		return err
	}
	order.Auction = a.name
	order.Incarnation = a.incarnation.Load()
	f, err := a.client.seal(&proto.Order{Body: &proto.Order_Auction{Auction: order}})
	if err != nil {
		return err
	}
	_, err = a.client.persist(ctx, f)
	return inDoubt(ctx, err)
}

// Void strikes out an accepted bid, and works out its lot again from those that remain, even if the lot has closed.
// It fails once the auction has closed. [Auction.ForecastVoid] says who would then be the buyer.
func (a *Auction) Void(ctx context.Context, bid uint64, why string) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Void_{Void: &proto.AuctionAct_Void{Bid: bid, Why: why}}})
}

// Invite lets identities join, and tells them so. If one of them does not exist, none is invited.
func (a *Auction) Invite(ctx context.Context, who ...string) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Invite_{Invite: &proto.AuctionAct_Invite{Names: who}}})
}

// Appoint makes identities clerks. Only the owner may.
func (a *Auction) Appoint(ctx context.Context, who ...string) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Invite_{Invite: &proto.AuctionAct_Invite{Names: who, Clerks: true}}})
}

// Remove bars a bidder, given as in [Bid.For], until they are invited again. Their bids stand.
func (a *Auction) Remove(ctx context.Context, who string) error {
	// What is no paddle goes as it is: it can make no bidder here, and may be the name of a user, such as 10.0.0.7.
	if bidder, err := auction.ReadBidder(who); err == nil {
		who = bidder
	}
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Remove{Remove: who}})
}

// Merge makes one bidder of two paddles. The first is retired, and its bids, lots and payments go to the second.
// An open lot on which they bid against each other is priced again. Once the auction has closed, only the bills change.
func (a *Auction) Merge(ctx context.Context, from, into uint64) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Merge_{Merge: &proto.AuctionAct_Merge{From: from, Into: into}}})
}

// Describe sets the name and the contact of a guest or a floor bidder. They are kept out of the record.
func (a *Auction) Describe(ctx context.Context, paddle uint64, name, contact string) error {
	describe := &proto.AuctionAct_Describe{Paddle: paddle, Name: name, Contact: contact}
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Describe_{Describe: describe}})
}

// LotCall is what the auctioneer calls before the hammer falls. It closes nothing, and the next bid cancels it.
type LotCall string

// The calls.
const (
	CallNone        LotCall = ""
	CallOnce        LotCall = "once"
	CallTwice       LotCall = "twice"
	CallFairWarning LotCall = "fair_warning"
	CallPass        LotCall = "pass"
)

// Call shows a lot to the room as the one that is being sold now, with a call or with none. With no lot, it shows none.
func (a *Auction) Call(ctx context.Context, lot string, call LotCall) error {
	number, known := proto.AuctionBlock_Call_value[strings.ToUpper(string(call))]
	if !known && call != CallNone {
		return fault.Invalid.Errorf("%q is not a call; use once, twice, fair_warning or pass", call)
	}
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Call_{Call: &proto.AuctionAct_Call{Lot: lot, Call: proto.AuctionBlock_Call(number)}}})
}

// GuestLink returns a URL by which any number of guests can join from a browser, until it is revoked.
// Like the other links, it leads to the station that the client is at.
func (a *Auction) GuestLink(ctx context.Context) (string, error) {
	return a.link(ctx, proto.AuctionLink_GUESTS, 0)
}

// DeskLink returns a URL that makes one browser a clerk of this auction, within a day. Only the owner may ask.
func (a *Auction) DeskLink(ctx context.Context) (string, error) {
	return a.link(ctx, proto.AuctionLink_DESK, 0)
}

// RekeyLink returns a URL that moves a guest, with their paddle and their bids, to another browser, within a day.
func (a *Auction) RekeyLink(ctx context.Context, paddle uint64) (string, error) {
	return a.link(ctx, proto.AuctionLink_REKEY, paddle)
}

// link makes a key, tells the hubs its public half, and returns a URL that holds the secret one.
func (a *Auction) link(ctx context.Context, kind proto.AuctionLink_Kind, paddle uint64) (string, error) {
	key := identity.NewKey()
	link := &proto.AuctionAct_Link{Key: identity.Public(key), Kind: kind, Paddle: paddle}
	outcome, err := a.act(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Link_{Link: link}})
	if err != nil {
		return "", err
	}
	secret := &proto.AuctionLink{Auction: a.name, Pin: a.client.creds().Pin, Secret: key.Seed(), Kind: kind, Paddle: paddle}
	return auction.FormatLink(outcome.BaseUrl, secret)
}

// RevokeLink stops a link from working. Those who have used it stay.
func (a *Auction) RevokeLink(ctx context.Context, url string) error {
	link, err := auction.ParseLink(url)
	if err != nil {
		return err
	}
	return a.unlink(ctx, identity.Public(ed25519.NewKeyFromSeed(link.Secret)))
}

// RevokeLinks is RevokeLink for every link of the auction.
func (a *Auction) RevokeLinks(ctx context.Context) error { return a.unlink(ctx, nil) }

func (a *Auction) unlink(ctx context.Context, key []byte) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Unlink_{Unlink: &proto.AuctionAct_Unlink{Key: key}}})
}
