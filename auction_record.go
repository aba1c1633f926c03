package baton

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/blob"
)

// WriteResults writes the lots as CSV, with the columns lot, title, status, winner, price and bids.
// No text in it can become a formula in a spreadsheet.
func (a *Auction) WriteResults(ctx context.Context, w io.Writer) error {
	return a.writeSheet(ctx, w, func(from uint64) *proto.AuctionFrame {
		return &proto.AuctionFrame{Body: &proto.AuctionFrame_Results{Results: from}}
	})
}

// writeSheet writes a CSV file that the hubs send in parts.
func (a *Auction) writeSheet(ctx context.Context, w io.Writer, ask func(from uint64) *proto.AuctionFrame) error {
	var from uint64
	for {
		reply, err := a.call(ctx, ask(from))
		if err != nil {
			return err
		}
		sheet := reply.GetSheet()
		if _, err := w.Write(sheet.GetCsv()); err != nil {
			return err
		}
		from = sheet.GetNext()
		if from == 0 {
			return nil
		}
	}
}

// Export writes the record of a closed auction, as lines of JSON, for the owner or a clerk.
// It shows every amount, and no guest's name or contact.
func (a *Auction) Export(ctx context.Context, w io.Writer) error {
	s, err := a.look(ctx, &proto.AuctionFrame_Look{NoLots: true})
	if err != nil {
		return err
	}
	// The first page is fetched before anything is written, so that a refusal writes nothing.
	page, err := a.recordPage(ctx, 0)
	if err != nil {
		return err
	}
	out, err := auction.NewExporter(w, s.Info, a.client.creds().Pin)
	if err != nil {
		return err
	}
	fetch := func(b *proto.Blob) ([]byte, error) { return blob.Fetch(ctx, a.callBlob, b) }
	for {
		for _, step := range page.GetSteps() {
			if err := out.Step(step, fetch); err != nil {
				return err
			}
		}
		if page.GetNext() == 0 {
			break
		}
		page, err = a.recordPage(ctx, page.GetNext())
		if err != nil {
			return err
		}
	}
	if err := a.exportResults(ctx, out); err != nil {
		return err
	}
	return out.Head(page.GetHead())
}

func (a *Auction) recordPage(ctx context.Context, from uint64) (*proto.AuctionFrame_RecordPage, error) {
	reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_Record{Record: from}})
	return reply.GetRecordPage(), err
}

// exportResults writes each lot's result, with the name of its winner.
func (a *Auction) exportResults(ctx context.Context, out *auction.Exporter) error {
	names := map[uint64]string{}
	for bidder, err := range a.Bidders(ctx) {
		if err != nil {
			return err
		}
		names[bidder.Paddle] = bidder.Name
	}
	asItIs := func(l *proto.AuctionLotView) *proto.AuctionLotView { return l }
	for l, err := range paged(asItIs, a.lotPages(ctx, true)) {
		if err != nil {
			return err
		}
		winner := names[l.GetStanding().GetLeader()]
		if err := out.Result(l, winner); err != nil {
			return err
		}
	}
	return nil
}

// Cluster returns the fingerprint of the cluster's authority, for [VerifyAuction].
func (c *Client) Cluster() string { return hex.EncodeToString(c.creds().Pin) }

// AnyCluster lets [VerifyAuction] take a record's word for its cluster. Anyone can make a cluster,
// so the record then proves nothing until Verified.Cluster has been compared with the auctioneer's.
const AnyCluster = "any"

// Verified describes a record that has passed.
type Verified struct {
	Auction string
	// Cluster is the fingerprint of the authority that vouches for the record, and Hub the one that signed it.
	Cluster, Hub string
	Steps        uint64
	// Bids counts refused ones too. FloorBids are those that rest on a clerk's signature, not on the bidder's.
	// BearerBids came over HTTP, and rest on a bearer key that the bidder has shown to stations.
	Bids, FloorBids, BearerBids int
	Lots, Sold                  int
	Receipts                    int
}

// VerifyAuction checks an exported record, with no connection: that the cluster with this fingerprint vouches for it, that
// every step is signed and in its place, that the rules give every verdict and result, and that it has each receipt's bid.
// A record that fails gives [ErrConflict], or [ErrWrongCluster].
func VerifyAuction(record io.Reader, cluster string, receipts ...[]byte) (Verified, error) {
	var pin []byte
	if cluster != AnyCluster {
		var err error
		pin, err = hex.DecodeString(strings.TrimSpace(cluster))
		if err != nil || len(pin) != sha256.Size {
			return Verified{}, fault.Invalid.Errorf("%q is not a cluster's fingerprint, which has 64 hexadecimal digits; ask the auctioneer for it", cluster)
		}
	}
	files := make([]io.Reader, len(receipts))
	for i, receipt := range receipts {
		files[i] = bytes.NewReader(receipt)
	}
	report, err := auction.Verify(record, pin, files...)
	return Verified(report), err
}
