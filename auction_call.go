package baton

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/identity"
)

// call makes a request until it is answered.
func (a *Auction) call(ctx context.Context, f *proto.AuctionFrame) (*proto.AuctionFrame, error) {
	f.Auction = a.name
	f.Incarnation = a.incarnation.Load()
	if err := auction.CheckName(a.name); err != nil {
		return nil, err
	}
	return a.client.callAuctions(ctx, f)
}

func (c *Client) callAuctions(ctx context.Context, f *proto.AuctionFrame) (*proto.AuctionFrame, error) {
	reply, err := c.persist(ctx, f.Frame())
	return reply.GetAuction(), err
}

// persist repeats a call through an outage, and while a link has too many calls under way.
func (c *Client) persist(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	var backoff bell.Backoff
	for {
		reply, err := c.call(ctx, f)
		outage := errors.Is(err, fault.Unavailable)
		crowded := errors.Is(err, fault.Full) && !fault.IsNoRoom(err)
		if !outage && !crowded {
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

// sign completes an act, which is anything that changes an auction, and signs it.
//
// The signature covers the auction's incarnation, so the act cannot be used on a later auction of the same name.
// It also covers a nonce, by which the hubs know a repeat.
func (a *Auction) sign(ctx context.Context, act *proto.AuctionAct) (*proto.Signed, error) {
	if act.GetCreate() == nil {
		if err := a.learnIncarnation(ctx); err != nil {
			return nil, err
		}
		act.Incarnation = a.incarnation.Load()
	}
	creds := a.client.creds()
	act.Auction = a.name
	act.Bearer = creds.Bearer
	if act.Nonce == nil {
		act.Nonce = identity.Random(auction.NonceBytes)
	}
	if err := auction.Check(act); err != nil {
		return nil, err
	}
	return creds.Seal(auction.ForAct, act)
}

func (a *Auction) learnIncarnation(ctx context.Context) error {
	if a.incarnation.Load() != 0 {
		return nil
	}
	_, err := a.Info(ctx)
	return err
}

// submit sends a signed act until it is answered.
func (a *Auction) submit(ctx context.Context, signed *proto.Signed) (*proto.AuctionOutcome, error) {
	reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_Act{Act: signed}})
	if err == nil && reply.GetOutcome() == nil {
		err = errNoOutcome
	}
	return reply.GetOutcome(), inDoubt(ctx, err)
}

var errNoOutcome = fault.Protocol.Errorf("the station's answer does not say what became of the request")

// inDoubt rewords the error of a request that was given up, so that nobody takes it for a refusal.
func inDoubt(ctx context.Context, err error) error {
	callerGaveUp := ctx.Err() != nil && errors.Is(err, context.Cause(ctx))
	if callerGaveUp || errors.Is(err, fault.Closed) {
		return fault.Unavailable.Errorf("no answer came, so the request may or may not have taken effect: %w", err)
	}
	return err
}

// act signs an act and submits it.
func (a *Auction) act(ctx context.Context, act *proto.AuctionAct) (*proto.AuctionOutcome, error) {
	signed, err := a.sign(ctx, act)
	if err != nil {
		return nil, err
	}
	return a.submit(ctx, signed)
}

// do is act for a caller that wants only the error.
func (a *Auction) do(ctx context.Context, act *proto.AuctionAct) error {
	_, err := a.act(ctx, act)
	return err
}
