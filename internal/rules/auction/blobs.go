package auction

import (
	"slices"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
)

// catalogueOf returns the name of the catalogue that an act adds, or nil.
func catalogueOf(act *proto.AuctionAct) *proto.Blob { return addOf(act).GetCatalogue() }

func addOf(act *proto.AuctionAct) *proto.AuctionAct_Add {
	if create := act.GetCreate(); create != nil {
		return create.Add
	}
	return act.GetAdd()
}

// lotsOf returns the lots that an act adds, given the bytes of its catalogue.
func lotsOf(act *proto.AuctionAct, catalogue []byte) ([]*proto.AuctionLot, error) {
	var more proto.AuctionCatalogue
	if err := proto.Unmarshal(catalogue, &more); err != nil {
		return nil, fault.Invalid.Errorf("the catalogue is malformed: %w", err)
	}
	return slices.Concat(addOf(act).GetLots(), more.Lots), nil
}

// ReadBlob returns the whole value of a blob, which may be nil.
func ReadBlob(r kv.Reader, b *proto.Blob) ([]byte, error) {
	if b == nil {
		return nil, nil
	}
	if err := blob.Check(b); err != nil || blob.Inline(b) {
		return b.Data, err
	}
	var value []byte
	for offset := uint64(0); offset < b.Size; offset += blob.ChunkSize {
		chunk, err := blob.Get(r, &proto.BlobChunk{Blob: b, Offset: offset})
		if err != nil {
			return nil, err
		}
		value = append(value, chunk...)
	}
	return value, nil
}

// readLots returns the lots that an act adds.
func readLots(r kv.Reader, act *proto.AuctionAct) ([]*proto.AuctionLot, error) {
	catalogue, err := ReadBlob(r, catalogueOf(act))
	if err != nil {
		return nil, err
	}
	return lotsOf(act, catalogue)
}

// gather gives a move the lots that it adds, unless its survey will do. It returns the blobs that the auction must then keep.
func (h *host) gather(v view, m *move) (blobs []*proto.AuctionPicture, err error) {
	name := catalogueOf(m.act)
	if !v.stillFits(m.survey) || !blob.Has(h.tx, name) {
		m.survey = nil
		if m.lots, err = readLots(h.tx, m.act); err != nil {
			return nil, err
		}
	}
	blobs = slices.Concat(m.act.GetEdit().GetPictures(), m.survey.GetPictures(), picturesOf(m.lots))
	for _, p := range blobs {
		if !blob.Has(h.tx, p.Blob) {
			return nil, fault.NotFound.Errorf("the picture %x has not been uploaded, or has expired; upload it again", p.Blob.GetHash())
		}
	}
	if !blob.Inline(name) {
		blobs = append(blobs, &proto.AuctionPicture{Blob: name})
	}
	return blobs, nil
}

// keep pins blobs for the life of the auction.
func (h *host) keep(v view, blobs []*proto.AuctionPicture) {
	before := v.Bytes
	for _, p := range blobs {
		key := v.part(blobsPart).Bytes(p.Blob.Hash)
		if h.tx.Get(key) == nil {
			blob.Pin(h.tx, p.Blob)
			kv.Save(h.tx, key, p)
			v.grow(p.Blob.Size)
		}
	}
	if v.Bytes != before {
		kv.Save(h.tx, states.Text(v.Info.Name), v.AuctionState)
	}
}

// Chunk returns a piece of one of the auction's pictures or, to staff, of a catalogue.
func (v Viewer) Chunk(c *proto.BlobChunk) ([]byte, error) {
	if _, err := v.member(v.who); err != nil {
		return nil, err
	}
	kept := kv.Load[proto.AuctionPicture](v.r, v.part(blobsPart).Bytes(c.GetBlob().GetHash()))
	if kept == nil || (kept.Type == "" && !v.seat.Staff) {
		return nil, fault.NotFound.Errorf("the auction %q has no such picture", v.Info.Name)
	}
	return blob.Get(v.r, c)
}

// MayUpload returns an error unless an identity is on an auction's staff, or could create it.
func MayUpload(r kv.Reader, who, name string) error {
	if err := may(r, who, name); err != nil {
		return err
	}
	if v, missing := find(r, name, 0); missing == nil {
		if _, err := v.staff(who); err != nil {
			return fault.Denied.Errorf("an auction named %q exists, and %s is neither its owner nor a clerk; choose another name, or ask its owner", name, who)
		}
	}
	return nil
}
