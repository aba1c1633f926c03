package hub

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/catalogue"
)

// parse reads a spreadsheet for a browser, which has no reader of its own.
func (x *auctions) parse(ctx context.Context, call *proto.AuctionFrame) (*proto.Frame, error) {
	select {
	case x.parsing <- struct{}{}:
		defer func() { <-x.parsing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	var (
		file  []byte
		terms *proto.AuctionTerms
	)
	err := x.read(ctx, call, func(r kv.Reader, v auction.Viewer) (err error) {
		if err := v.Staff(); err != nil {
			return err
		}
		terms = v.Info.Terms
		file, err = auction.ReadBlob(r, call.GetParse().File)
		return err
	})
	if err != nil {
		return nil, err
	}
	page, err := readCatalogue(file, terms, call.GetParse())
	return (&proto.AuctionFrame{Body: &proto.AuctionFrame_Catalogue{Catalogue: page}}).Frame(), err
}

// readCatalogue returns one page of a spreadsheet's lots.
func readCatalogue(file []byte, terms *proto.AuctionTerms, ask *proto.AuctionFrame_Parse) (*proto.AuctionCatalogue, error) {
	money := catalogue.Money{Code: terms.Currency, Decimals: int(terms.Decimals)}
	choices := catalogue.Choices{Columns: ask.Choices.GetColumns(), FirstNumber: ask.Choices.GetFirstNumber(), HiddenRows: ask.Choices.GetHiddenRows()}
	rows, reading, err := catalogue.ReadLots(file, money, choices)
	lots := make([]*proto.AuctionLot, len(rows))
	for i, row := range rows {
		lots[i] = &proto.AuctionLot{
			Id: row.ID, Title: row.Title, Description: row.Description, PictureFiles: row.Images, Pledges: row.Pledges,
			LowEstimate: row.LowEstimate, HighEstimate: row.HighEstimate, Start: row.Start, Reserve: row.Reserve, BuyNow: row.BuyNow,
		}
	}
	if err == nil {
		err = auction.CheckLots(terms.Kind, lots)
	}

	page := &proto.AuctionCatalogue{Reading: encodeReading(reading)}
	if err != nil {
		// A page that sends no choices has no chooser, and would not look for the problem in the reading.
		if ask.Choices == nil || len(reading.Columns) == 0 {
			return nil, err
		}
		page.Reading.Problem = fault.Encode(err).Message
		return page, nil
	}
	from := min(ask.From, uint64(len(lots)))
	var next *proto.AuctionLot
	page.Lots, next = auction.Fill(slices.Values(lots[from:]))
	if next != nil {
		page.Next = from + uint64(len(page.Lots))
	}
	return page, nil
}

func encodeReading(reading catalogue.Reading) *proto.AuctionReading {
	encoded := &proto.AuctionReading{Open: reading.Open, HiddenRows: uint64(reading.HiddenRows), Notes: reading.Notes}
	for _, c := range reading.Columns {
		encoded.Columns = append(encoded.Columns, &proto.AuctionReading_Column{Letters: c.Letters, Header: c.Header, Sample: c.Sample, Meaning: c.Meaning})
	}
	return encoded
}
