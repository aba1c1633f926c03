package auction

// The block is the lot that the auctioneer is selling now, with what they are calling. It tells the room, and binds nobody.

import (
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

func (v view) block() *proto.AuctionBlock { return kv.Load[proto.AuctionBlock](v.r, v.part(blockPart)) }

func checkCall(c *proto.AuctionAct_Call) error {
	switch {
	case proto.AuctionBlock_Call_name[int32(c.Call)] == "":
		return errNotUnderstood()
	case c.Call != proto.AuctionBlock_NONE && c.Lot == "":
		return fault.Invalid.Errorf("a call is for one lot; name it")
	}
	return nil
}

func (h *host) call(v view, who string, c *proto.AuctionAct_Call) error {
	if _, err := v.staff(who); err != nil {
		return err
	}
	if v.closed() || v.ending() {
		return v.errClosed()
	}
	event := &proto.AuctionEvent{Kind: proto.AuctionEvent_CALLED, Block: new(proto.AuctionBlock)}
	if c.Lot != "" {
		l, err := v.lot(c.Lot)
		if err != nil {
			return err
		}
		if err := v.mayCall(l, c); err != nil {
			return err
		}
		before := v.block()
		event.Standing = v.standing(l)
		event.Block = &proto.AuctionBlock{Lot: c.Lot, Call: c.Call, Version: l.Version, Previous: before.GetLot()}
		if before.GetLot() == c.Lot {
			event.Block.Previous = before.Previous
		}
	}
	kv.Save(h.tx, v.part(blockPart), event.Block)
	h.publish(v, effects{events: []*proto.AuctionEvent{event}})
	return nil
}

func (v view) mayCall(l *lot, c *proto.AuctionAct_Call) error {
	switch {
	case c.Call == proto.AuctionBlock_NONE:
		return nil
	case v.Info.State != proto.AuctionInfo_RUNNING || !v.open(l):
		return fault.Conflict.Errorf("lot %q is not taking bids, so there is nothing to call", c.Lot)
	case c.Version != 0 && c.Version != l.Version:
		return fault.Conflict.Errorf("the bidding on lot %q changed first, so the call was not made", c.Lot)
	}
	return nil
}
