package auction

// This file adds a large catalogue without holding up the log.
//
// A hub first surveys the catalogue, outside the log. The act then only counts the lots, and leaves an intake, from which
// small commands store them. Whatever else touches the auction stores the rest first. So the outcome is always what the
// referee would have made of the act in one step, and a record replays without any of this.

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/ruleset"
)

const (
	// FillLots is how many lots take a few milliseconds to store.
	FillLots = 100
	// lotsField is the number of AuctionCatalogue.lots.
	lotsField = 1
)

// Survey checks the lots that an act adds or updates. It returns nil unless they are many, and nothing is wrong with them.
// The log then reads them for itself, and gives any refusal.
func Survey(r kv.Reader, signed *proto.Signed) *proto.AuctionSurvey {
	act, err := Decode(signed)
	add := addOf(act)
	if err != nil || blob.Inline(add.GetCatalogue()) || len(add.Lots) > 0 || !ruleset.Has(r, 2) || recall(r, signed, act) != nil {
		return nil
	}
	v := view{&proto.AuctionState{Info: &proto.AuctionInfo{Terms: act.GetCreate().GetTerms()}}, r}
	if act.GetCreate() == nil {
		if v, err = find(r, act.Auction, act.Incarnation); err != nil || v.Intake != nil {
			return nil
		}
		if _, err := v.staff(signed.Signer); err != nil {
			return nil
		}
	}
	lots, err := readLots(r, act)
	if err != nil || len(lots) <= FillLots || CheckLots(v.terms().GetKind(), lots) != nil {
		return nil
	}
	fresh, revised, err := v.sortLots(lots, add.Update)
	if err != nil {
		return nil
	}
	return &proto.AuctionSurvey{
		Lots:        uint64(len(fresh)),
		Revised:     uint64(len(revised)),
		Steps:       v.Steps,
		Incarnation: v.Info.Incarnation,
		LotsBefore:  v.Info.Lots,
		NewFields:   hasNewFields(act, lots),
		Pictures:    picturesOf(lots),
	}
}

// picturesOf returns each of some lots' pictures once.
func picturesOf(lots []*proto.AuctionLot) (pictures []*proto.AuctionPicture) {
	type name struct {
		hash string
		size uint64
	}
	seen := map[name]bool{}
	for _, l := range lots {
		for _, p := range l.Pictures {
			if key := (name{string(p.Blob.GetHash()), p.Blob.GetSize()}); !seen[key] {
				seen[key] = true
				pictures = append(pictures, p)
			}
		}
	}
	return pictures
}

// stillFits reports whether a survey, which may be nil, holds for an auction as it is now. V is empty before its creation.
func (v view) stillFits(survey *proto.AuctionSurvey) bool {
	info := v.GetInfo()
	if survey == nil || survey.Incarnation != info.GetIncarnation() || survey.LotsBefore != info.GetLots() {
		return false
	}
	return survey.Revised == 0 || survey.Steps == v.Steps
}

// addLater is add for lots that have been surveyed.
func (s *sale) addLater(survey *proto.AuctionSurvey, how *proto.AuctionAct_Add) error {
	if total := s.Info.OpenLots + survey.Lots; total > MaxLots {
		return errTooManyLots(total)
	}
	intake, err := s.makeRoom(survey.Lots, how.Closes)
	if err != nil {
		return err
	}
	intake.Catalogue = how.Catalogue
	intake.Revised = survey.Revised
	s.Intake = intake
	s.become(s.Info.State, proto.AuctionEvent_CATALOGUE)
	return nil
}

// Filling reports whether an auction has lots that are not stored yet. Nobody may be shown it meanwhile.
func Filling(r kv.Reader, name string) bool {
	v, err := find(r, name, 0)
	return err == nil && v.Intake != nil
}

// find returns an auction with all of its lots stored.
func (h *host) find(name string, incarnation uint64) (view, error) {
	v, err := find(h.tx, name, incarnation)
	if err == nil {
		h.fill(v, math.MaxUint64)
	}
	return v, err
}

// fill stores so many more lots of an auction's intake, if it has one.
func (h *host) fill(v view, count uint64) {
	intake := v.Intake
	if intake == nil {
		return
	}
	s := &sale{view: v, tx: h.tx, step: intake.Step}
	source := lotSource{r: h.tx, intake: intake}
	done := func() bool { return intake.Number > v.Info.Lots && intake.Revised == 0 }
	for ; count > 0 && !done(); count-- {
		if err := s.storeNext(&source); err != nil {
			h.tx.Fail(fault.Damaged.Errorf("the catalogue of the auction %q is damaged: %w", v.Info.Name, err))
			return
		}
	}
	if done() {
		v.Intake = nil
	}
	kv.Save(h.tx, states.Text(v.Info.Name), v.AuctionState)
}

// storeNext stores an intake's next lot. The survey has found nothing wrong with it.
func (s *sale) storeNext(source *lotSource) error {
	given, err := source.next()
	if err != nil {
		return err
	}
	intake := source.intake
	if intake.Revised == 0 || !s.has(given) {
		s.save(s.enter(given, intake))
		return nil
	}
	l, err := s.revised(given)
	if err != nil {
		return err
	}
	s.save(l)
	intake.Revised--
	return nil
}

// lotSource reads a catalogue from an intake's offset onwards, and moves that past each lot.
type lotSource struct {
	r      kv.Reader
	intake *proto.AuctionIntake
	unread []byte // what has been fetched from the offset onwards
}

func (l *lotSource) next() (*proto.AuctionLot, error) {
	for {
		number, kind, size := protowire.ConsumeField(l.unread)
		if size < 0 { // the field goes on in the next chunk
			if err := l.fetch(); err != nil {
				return nil, err
			}
			continue
		}
		field := l.unread[:size]
		l.unread = l.unread[size:]
		l.intake.Offset += uint64(size)
		if number != lotsField || kind != protowire.BytesType {
			continue
		}
		var one proto.AuctionCatalogue
		if err := proto.Unmarshal(field, &one); err != nil {
			return nil, err
		}
		return one.Lots[0], nil
	}
}

func (l *lotSource) fetch() error {
	from := l.intake.Offset + uint64(len(l.unread))
	skip := from % blob.ChunkSize
	chunk, err := blob.Get(l.r, &proto.BlobChunk{Blob: l.intake.Catalogue, Offset: from - skip})
	if err != nil {
		return err
	}
	if uint64(len(chunk)) <= skip {
		return fault.Damaged.Errorf("it ends before its last lot")
	}
	l.unread = append(l.unread, chunk[skip:]...)
	return nil
}
