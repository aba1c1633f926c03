package hub

import (
	"context"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/catalogue"
)

// query answers a call that changes no auction.
func (x *auctions) query(ctx context.Context, call *proto.AuctionFrame) (*proto.Frame, error) {
	reply := new(proto.AuctionFrame)
	switch body := call.Body.(type) {
	case *proto.AuctionFrame_List_:
		err := x.hub.replica.Read(ctx, func(r kv.Reader) error {
			reply.Body = &proto.AuctionFrame_Auctions{Auctions: auction.List(r, call.Caller, body.List)}
			return nil
		})
		return reply.Frame(), err
	case *proto.AuctionFrame_Parse_:
		return x.parse(ctx, call)
	case *proto.AuctionFrame_Blob:
		if body.Blob.GetGet() == nil {
			return x.upload(ctx, call)
		}
	}
	err := x.read(ctx, call, func(r kv.Reader, v auction.Viewer) error {
		return x.show(v, x.hub.replica.Now(r), call, reply)
	})
	return reply.Frame(), err
}

func (x *auctions) show(v auction.Viewer, now int64, call, reply *proto.AuctionFrame) error {
	switch body := call.Body.(type) {
	case *proto.AuctionFrame_Look_:
		snapshot, err := v.Look(body.Look)
		if err == nil {
			snapshot.Now = now
		}
		reply.Body = &proto.AuctionFrame_Snapshot{Snapshot: snapshot}
		return err
	case *proto.AuctionFrame_Bids_:
		page, err := v.Bids(body.Bids)
		reply.Body = &proto.AuctionFrame_BidPage_{BidPage: page}
		return err
	case *proto.AuctionFrame_Seats_:
		page, err := v.Seats(body.Seats)
		reply.Body = &proto.AuctionFrame_SeatPage_{SeatPage: page}
		return err
	case *proto.AuctionFrame_Results:
		sheet, err := v.Results(body.Results, catalogue.Cell)
		reply.Body = &proto.AuctionFrame_Sheet{Sheet: sheet}
		return err
	case *proto.AuctionFrame_AskBill_:
		bill, err := v.Bill(body.AskBill)
		reply.Body = &proto.AuctionFrame_Bill{Bill: bill}
		return err
	case *proto.AuctionFrame_Bills:
		page, err := v.Bills(body.Bills)
		reply.Body = &proto.AuctionFrame_BillPage_{BillPage: page}
		return err
	case *proto.AuctionFrame_Invoices:
		sheet, err := v.Invoices(body.Invoices, catalogue.Text)
		reply.Body = &proto.AuctionFrame_Sheet{Sheet: sheet}
		return err
	case *proto.AuctionFrame_Blob:
		data, err := v.Chunk(body.Blob.GetGet())
		reply.Body = &proto.AuctionFrame_Blob{Blob: &proto.BlobFrame{Body: &proto.BlobFrame_Data{Data: data}}}
		return err
	case *proto.AuctionFrame_Record:
		page, head, err := v.Record(body.Record)
		if err == nil && page.Next == 0 {
			page.Head, err = x.prove(head)
		}
		reply.Body = &proto.AuctionFrame_RecordPage_{RecordPage: page}
		return err
	default:
		return wire.Unexpected()
	}
}

// upload takes a chunk from an auction's staff, or from someone who could create it.
func (x *auctions) upload(ctx context.Context, call *proto.AuctionFrame) (*proto.Frame, error) {
	err := x.view(ctx, func(r kv.Reader) error {
		if err := auction.MayUpload(r, call.Caller, call.Auction); err != nil {
			return err
		}
		put := call.GetBlob().GetPut()
		if put == nil || x.hub.replica.Allowance() == store.Plenty {
			return nil
		}
		return x.hub.replica.RoomFor(auction.Size(r, call.Auction) + min(put.Blob.GetSize(), blob.MaxSize))
	})
	if err != nil {
		return nil, err
	}
	reply, err := x.hub.agents.answerBlob(ctx, call.Caller, call.GetBlob())
	return (&proto.AuctionFrame{Body: &proto.AuctionFrame_Blob{Blob: reply.GetBlob()}}).Frame(), err
}
