package auction

import (
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group/hubside"
	"github.com/baton/baton/internal/rules/ruleset"
)

// Size returns the bytes of an auction's events, record, catalogues and pictures, or 0 if there is no such auction.
// From version 2 of the cluster's rules it reads two records. Before that, it reads the auction's whole record.
func Size(r kv.Reader, name string) uint64 {
	v, err := find(r, name, 0)
	if err != nil {
		return 0
	}
	return v.size()
}

func (v view) size() uint64 {
	own := v.Bytes
	if !ruleset.Has(v.r, 2) {
		own = v.measure()
	}
	return own + hubside.Size(v.r, ref(v.Info.Name))
}

// measure adds up what AuctionState.Bytes counts.
func (v view) measure() (bytes uint64) {
	for _, step := range v.r.Scan(v.part(stepsPart), v.part(stepsPart).End()) {
		bytes += uint64(len(step))
	}
	for p := range kv.Records[proto.AuctionPicture](v.r, v.part(blobsPart), v.part(blobsPart).End()) {
		bytes += p.Blob.GetSize()
	}
	return bytes
}

// grow counts bytes that an auction has gained. The caller saves its state.
func (v view) grow(bytes uint64) {
	if ruleset.Has(v.r, 2) {
		v.Bytes += bytes
	}
}

// Growing returns the auctions to which some acts would add, and which may therefore be refused when disks run short.
// It leaves out what ends or corrects a sale, and any act that has had its answer: a repeat must get the same one.
func Growing(r kv.Reader, acts []*proto.Signed) map[string]bool {
	growing := map[string]bool{}
	for _, signed := range acts {
		act, err := Decode(signed)
		if err != nil || recall(r, signed, act) != nil {
			continue
		}
		switch act.Body.(type) {
		case *proto.AuctionAct_Add_, *proto.AuctionAct_Edit_, *proto.AuctionAct_Bid_, *proto.AuctionAct_Join, *proto.AuctionAct_Invite_, *proto.AuctionAct_Call_:
			growing[act.Auction] = true
		case *proto.AuctionAct_Create_:
			if len(addOf(act).GetLots()) > 0 { // a catalogue was let in when it was uploaded
				growing[act.Auction] = true
			}
		}
	}
	return growing
}
