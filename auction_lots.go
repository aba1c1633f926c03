package baton

import (
	"bytes"
	"context"
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/auction"
	"github.com/baton/baton/internal/rules/blob"
)

// Lot is one thing for sale, or one task to be done. An amount of 0 means none.
type Lot struct {
	// ID is any name that is unique in the auction, such as "27A".
	ID, Title, Description    string
	LowEstimate, HighEstimate int64
	// Start is the opening price, or in a reverse auction the ceiling.
	Start int64
	// Reserve is the worst price at which the lot is sold. Only the owner and the clerks see it.
	Reserve int64
	// BuyNow is a price at which any bid that reaches it buys the lot at once, in an English auction.
	BuyNow   int64
	Pictures []Picture
	// Pledges make it a pledge lot, which has no winner: each bid is a gift of one of these amounts.
	Pledges []int64
}

func hasPledges(lots []Lot) bool {
	return slices.ContainsFunc(lots, func(l Lot) bool { return len(l.Pledges) > 0 })
}

// Picture names an image that has been uploaded.
type Picture struct {
	// Type is its media type, such as image/jpeg.
	Type string
	// Hash is its SHA-256.
	Hash []byte
	Size int
}

func (p Picture) blob() *proto.Blob { return &proto.Blob{Hash: p.Hash, Size: uint64(p.Size)} }

func encodePictures(pictures []Picture) (encoded []*proto.AuctionPicture) {
	for _, p := range pictures {
		encoded = append(encoded, &proto.AuctionPicture{Blob: p.blob(), Type: p.Type})
	}
	return encoded
}

func (l Lot) encode() *proto.AuctionLot {
	return &proto.AuctionLot{
		Id:           l.ID,
		Title:        l.Title,
		Description:  l.Description,
		Pictures:     encodePictures(l.Pictures),
		LowEstimate:  l.LowEstimate,
		HighEstimate: l.HighEstimate,
		Start:        l.Start,
		Reserve:      l.Reserve,
		BuyNow:       l.BuyNow,
		Pledges:      l.Pledges,
	}
}

func decodeLot(l *proto.AuctionLot) Lot {
	lot := Lot{
		ID:           l.GetId(),
		Title:        l.GetTitle(),
		Description:  l.GetDescription(),
		LowEstimate:  l.GetLowEstimate(),
		HighEstimate: l.GetHighEstimate(),
		Start:        l.GetStart(),
		Reserve:      l.GetReserve(),
		BuyNow:       l.GetBuyNow(),
		Pledges:      l.GetPledges(),
	}
	for _, p := range l.GetPictures() {
		lot.Pictures = append(lot.Pictures, Picture{Type: p.Type, Hash: p.Blob.GetHash(), Size: int(p.Blob.GetSize())})
	}
	return lot
}

func (a *Auction) callBlob(ctx context.Context, f *proto.Frame) (*proto.Frame, error) {
	reply, err := a.call(ctx, &proto.AuctionFrame{Body: &proto.AuctionFrame_Blob{Blob: f.GetBlob()}})
	return reply.GetBlob().Frame(), err
}

// Upload stores a JPEG, PNG, GIF or WebP image of up to 16 MiB, even before the auction is created.
// It lasts as long as the auction, if a lot names it within an hour.
func (a *Auction) Upload(ctx context.Context, image []byte) (Picture, error) {
	mediaType, err := auction.PictureType(image)
	if err != nil {
		return Picture{}, err
	}
	name := blob.Name(image)
	err = blob.Upload(ctx, a.callBlob, name, image)
	return Picture{Type: mediaType, Hash: name.Hash, Size: len(image)}, err
}

// Download returns one of a lot's pictures, to a member.
func (a *Auction) Download(ctx context.Context, p Picture) ([]byte, error) {
	var image bytes.Buffer
	if err := blob.Download(ctx, a.callBlob, p.blob(), &image); err != nil {
		return nil, err
	}
	return image.Bytes(), nil
}

// catalogue returns an act's part that adds lots, which are uploaded first if they are many.
func (a *Auction) catalogue(ctx context.Context, kind proto.AuctionTerms_Kind, lots []Lot) (*proto.AuctionAct_Add, error) {
	all := new(proto.AuctionCatalogue)
	for _, l := range lots {
		all.Lots = append(all.Lots, l.encode())
	}
	if err := auction.CheckLots(kind, all.Lots); err != nil {
		return nil, err
	}
	size := proto.Size(all)
	if size <= blob.InlineSize {
		return &proto.AuctionAct_Add{Lots: all.Lots}, nil
	}
	if size > blob.MaxSize {
		return nil, fault.TooLarge.Errorf("the catalogue has %d bytes, and the limit is %d MiB; add it in parts", size, blob.MaxSize>>20)
	}
	data, err := proto.Marshal(all)
	if err != nil {
		return nil, err
	}
	name := blob.Name(data)
	if err := blob.Upload(ctx, a.callBlob, name, data); err != nil {
		return nil, err
	}
	return &proto.AuctionAct_Add{Catalogue: name}, nil
}

// Add adds all of the lots or none, at any time before the auction closes.
// They close when closes says, or by the auction's terms if it is the zero value.
func (a *Auction) Add(ctx context.Context, closes Closing, lots ...Lot) error {
	if hasPledges(lots) {
		if err := a.requireUpgrade(ctx, "a pledge lot"); err != nil {
			return err
		}
	}
	add, err := a.catalogue(ctx, proto.AuctionTerms_ENGLISH, lots) // the hubs check what depends on the kind
	if err != nil {
		return err
	}
	add.Closes = closes.encode()
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Add_{Add: add}})
}

// LotEdit changes the fields of a [Lot] that are not nil.
type LotEdit struct {
	Title, Description                                *string
	LowEstimate, HighEstimate, Start, Reserve, BuyNow *int64
	Pictures                                          []Picture
	// NoPictures takes the lot's pictures away.
	NoPictures bool
	Pledges    *[]int64
}

// Edit changes an open lot. Once it has bids its prices are fixed, except that the reserve can be eased.
func (a *Auction) Edit(ctx context.Context, lot string, e LotEdit) error {
	edit := &proto.AuctionAct_Edit{
		Lot:          lot,
		Title:        e.Title,
		Description:  e.Description,
		Pictures:     encodePictures(e.Pictures),
		LowEstimate:  e.LowEstimate,
		HighEstimate: e.HighEstimate,
		Start:        e.Start,
		Reserve:      e.Reserve,
		BuyNow:       e.BuyNow,
		NoPictures:   e.NoPictures,
	}
	if e.Pledges != nil {
		edit.Pledges = &proto.AuctionAct_Amounts{Amounts: *e.Pledges}
	}
	if e.NoPictures || e.Pledges != nil {
		if err := a.requireUpgrade(ctx, "changing pledges, or taking pictures away,"); err != nil {
			return err
		}
	}
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Edit_{Edit: edit}})
}

// Withdraw takes an open lot out of the sale. [Auction.Reopen] puts it back.
func (a *Auction) Withdraw(ctx context.Context, lot string) error {
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Withdraw{Withdraw: lot}})
}

// Extend gives an open lot a later time, or more time. A lot that had no time gets one.
func (a *Auction) Extend(ctx context.Context, lot string, closes Closing) error {
	extend := &proto.AuctionAct_Extend{Lot: lot, Closes: closes.encode()}
	return a.do(ctx, &proto.AuctionAct{Body: &proto.AuctionAct_Extend_{Extend: extend}})
}
