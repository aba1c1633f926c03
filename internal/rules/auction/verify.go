package auction

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/rules/identity"
	"github.com/baton/baton/internal/rules/ruleset"
)

// Report describes a record that has passed.
type Report struct {
	Auction string
	// Cluster is the hash of the authority's key, in hex, and Hub the one that signed the head.
	Cluster, Hub string
	Steps        uint64
	// Bids counts refused ones too. FloorBids are those that a clerk signed for somebody, and BearerBids a station.
	Bids, FloorBids, BearerBids int
	Lots, Sold                  int
	Receipts                    int
}

// replay is a record being checked.
type replay struct {
	in     *json.Decoder
	line   line
	pin    []byte
	store  *scratch
	view   view
	marks  map[uint64][]*proto.AuctionMark // of the receipts that have yet to be met, by step
	report Report
}

func unsound(format string, args ...any) error {
	return fault.Conflict.Errorf("the record does not verify: "+format+"; do not rely on it, and ask the auctioneer for a new export", args...)
}

// Verify checks an exported record: every signature, the chain, each verdict and result by the referee, the hub's
// signature on the head, and that each receipt's bid is where the hubs said it was. With no pin it takes the
// record's word for its cluster, and the caller must show Report.Cluster to whoever relies on it.
func Verify(record io.Reader, pin []byte, receipts ...io.Reader) (Report, error) {
	r := &replay{in: newDecoder(record), store: newScratch(), marks: map[uint64][]*proto.AuctionMark{}}
	r.view = view{new(proto.AuctionState), r.store}
	// The referee keeps its indexes only under version 2. They are the same whether kept from the start, or made by Upgrade.
	if err := ruleset.Raise(r.store, 2); err != nil {
		return Report{}, err
	}
	r.in.DisallowUnknownFields()
	err := r.in.Decode(&r.line)
	header := r.line
	if header.Kind == headerLine && header.Format > recordFormat {
		return Report{}, fault.Invalid.Errorf("the record has format %d, and this baton knows up to %d; use a newer baton", header.Format, recordFormat)
	}
	r.pin, _ = hex.DecodeString(header.Cluster)
	if err != nil || header.Kind != headerLine || len(r.pin) != sha256.Size {
		return Report{}, fault.Invalid.Errorf("that is not an auction's record, or its first line is missing; make one with `baton auction export`")
	}
	if pin != nil && !bytes.Equal(pin, r.pin) {
		return Report{}, fault.WrongCluster.Errorf("the record is from cluster %x, and the one that you trust is %x; "+
			"if you know the first to be the auctioneer's, name it with --cluster", r.pin, pin)
	}
	if err := r.expect(receipts); err != nil {
		return Report{}, err
	}
	if err := r.steps(); err != nil {
		return Report{}, err
	}
	switch {
	case r.view.Steps == 0 || !r.view.closed():
		return Report{}, unsound("its steps end before the auction's close")
	case !reflect.DeepEqual(header, headerOf(r.view.Info, r.pin)):
		return Report{}, unsound("its first line does not describe the auction that follows")
	}
	if err := r.results(); err != nil {
		return Report{}, err
	}
	if err := cmp.Or(r.head(), r.store.err); err != nil {
		return Report{}, err
	}
	r.report.Auction = header.Auction
	r.report.Cluster = header.Cluster
	r.report.Steps = r.view.Steps
	return r.report, nil
}

// steps replays every step, and stops at the first line that is none.
func (r *replay) steps() error {
	for {
		if err := r.next(); err != nil {
			return err
		}
		if r.line.Kind == resultLine || r.line.Kind == headLine {
			return nil
		}
		if err := r.step(); err != nil {
			return err
		}
	}
}

// expect checks the receipts' signatures, and notes which step each says that the record must have.
func (r *replay) expect(receipts []io.Reader) error {
	for _, file := range receipts {
		proofs, err := readReceipts(file)
		if err != nil {
			return err
		}
		for _, proof := range proofs {
			mark, _, err := openProof(proof, r.pin)
			if err != nil {
				return fault.Conflict.Errorf("the receipt does not go with this record: %v; one of the two is false, or they are from different clusters", err.Error())
			}
			r.marks[mark.Step] = append(r.marks[mark.Step], mark)
		}
	}
	return nil
}

// next reads the next line.
func (r *replay) next() error {
	last := r.line.where()
	r.line = line{}
	err := r.in.Decode(&r.line)
	switch {
	case errors.Is(err, io.EOF):
		return unsound("it is cut short after %s", last)
	case err != nil:
		return unsound("what follows %s cannot be read (%v)", last, err)
	}
	return nil
}

// move rebuilds a step from the parts of its line that the referee starts from.
func (r *replay) move(l line) (m move, err error) {
	at, err := time.Parse(time.RFC3339Nano, l.Time)
	if err != nil || at.UnixNano() < r.view.Time {
		return m, errors.New("its time is malformed, or earlier than that of the step before")
	}
	m.AuctionStep = &proto.AuctionStep{Time: at.UnixNano(), Key: l.Key, Rules: l.Rules, Incarnation: l.Incarnation}
	switch l.Kind {
	case "guest":
		m.Guest = &proto.AuctionStep_Guest{Name: l.Guest, Staff: l.Staff}
		return m, nil
	case restoredLine:
		m.Restored = true
		return m, nil
	case "tick":
		m.Tick = &proto.AuctionStep_Tick{Until: l.Until, Outage: l.Outage}
		return m, nil
	}
	m.Act = &proto.Signed{Signer: l.Signer, Payload: l.Payload, Signature: l.Signature}
	if l.Kind == ownerLine {
		m.Owner, err = r.heir(m.Act, l.Key)
		return m, err
	}
	if !identity.Verify(l.Key, l.Signature, ForAct, r.pin, []byte(l.Signer), l.Payload) {
		return m, errors.New("its signature does not match")
	}
	if m.act, err = Decode(m.Act); err != nil {
		return m, err
	}
	seen := lasting.Bytes(actID(m.Act))
	name := catalogueOf(m.act)
	hasCatalogue := name != nil || len(l.Catalogue) > 0
	switch {
	case r.view.Steps > 0 && (m.act.Auction != r.view.Info.Name || m.act.Incarnation != r.view.Info.Incarnation):
		return m, errors.New("it was signed for another auction")
	case r.store.Get(seen) != nil:
		return m, errors.New("it repeats an earlier step")
	case hasCatalogue && !bytes.Equal(blob.Name(l.Catalogue).Hash, name.GetHash()):
		return m, errors.New("its catalogue is not the one that was signed")
	}
	r.store.Set(seen, nil)
	m.lots, err = lotsOf(m.act, l.Catalogue)
	return m, err
}

// heir returns whom an admin's order makes the owner. That its signer was an admin is the hubs' word.
func (r *replay) heir(signed *proto.Signed, key []byte) (string, error) {
	var sealed proto.Order
	if identity.Unseal(signed, key, identity.ForOrder, r.pin, &sealed) != nil {
		return "", errors.New("its signature does not match")
	}
	order := sealed.GetAuction()
	seen := lasting.Bytes(actID(signed))
	otherIncarnation := order.GetIncarnation() != 0 && order.GetIncarnation() != r.view.Info.GetIncarnation()
	switch {
	case order.GetOwner() == "":
		return "", errors.New("what was signed names no owner")
	case order.Auction != r.view.Info.GetName() || otherIncarnation:
		return "", errors.New("it was signed for another auction")
	case r.store.Get(seen) != nil:
		return "", errors.New("it repeats an earlier step")
	}
	r.store.Set(seen, nil)
	return order.GetOwner(), nil
}

// step has the referee take the present line's step, and checks that the line is just what an export would write for it.
func (r *replay) step() error {
	l := r.line
	if l.Step != r.view.Steps+1 {
		return unsound("step %d stands where step %d should, so one has been dropped or moved", l.Step, r.view.Steps+1)
	}
	m, err := r.move(l)
	if err == nil {
		_, err = judge(r.store, r.view.AuctionState, m)
	}
	if err != nil {
		return unsound("step %d cannot stand (%v)", l.Step, err)
	}
	want := lineOf(m, l.Catalogue, r.view.terms())
	if want.Hash != l.Hash {
		return unsound("the chain of hashes breaks at step %d, so a step has been changed, dropped or moved", l.Step)
	}
	if !reflect.DeepEqual(l, want) {
		return unsound("step %d does not say what was signed, or what the rules make of it", l.Step)
	}
	if bid := m.act.GetBid(); bid != nil {
		r.report.Bids++
		if bid.Bidder != "" {
			r.report.FloorBids++
		} else if m.act.Bearer {
			r.report.BearerBids++
		}
	}
	for _, mark := range r.marks[l.Step] {
		if !r.at(mark) {
			return r.contradicts(mark)
		}
		r.report.Receipts++
	}
	delete(r.marks, l.Step)
	return nil
}

// at reports whether a mark is for the step just taken.
func (r *replay) at(mark *proto.AuctionMark) bool {
	v := r.view
	sameAuction := mark.Auction == v.Info.Name && mark.Incarnation == v.Info.Incarnation
	return sameAuction && mark.Step == v.Steps && bytes.Equal(mark.Hash, v.Hash)
}

func (r *replay) contradicts(mark *proto.AuctionMark) error {
	if mark.Incarnation != r.view.Info.Incarnation {
		return fault.Conflict.Errorf("the receipt is for another auction, named %q, than the record's; check that you have the right files", mark.Auction)
	}
	return unsound("the receipt proves a bid %d, and the record has dropped or moved it, or changed what came before", mark.Step)
}

// results checks each lot's result line against what the replay has made of the lot.
func (r *replay) results() error {
	for l := range r.view.lots(0) {
		st := r.view.standing(l)
		winner := r.view.seatAt(st.Leader).GetName()
		want := resultOf(l.Lot, st, winner, r.view.terms())
		if !reflect.DeepEqual(r.line, want) {
			return unsound("%s is missing, or is not what the bids lead to", want.where())
		}
		r.report.Lots++
		if st.Status == proto.AuctionStanding_SOLD {
			r.report.Sold++
		}
		if err := r.next(); err != nil {
			return err
		}
	}
	return nil
}

// head checks the last line: a hub's signature on the last step.
func (r *replay) head() error {
	proof := new(proto.AuctionProof)
	onlyProof := reflect.DeepEqual(r.line, line{Kind: headLine, Proof: r.line.Proof})
	if !onlyProof || proto.Unmarshal(r.line.Proof, proof) != nil {
		return unsound("%s stands where the signed head should", r.line.where())
	}
	mark, hub, err := openProof(proof, r.pin)
	switch {
	case err != nil:
		return unsound("its head cannot stand (%v)", err)
	case !mark.Final || !r.at(mark):
		return unsound("its steps are not those that the hub %s signed for", hub)
	case !errors.Is(r.in.Decode(new(line)), io.EOF):
		return unsound("it goes on after its head")
	}
	for _, marks := range r.marks { // any receipt that is left is for a step that the record lacks
		return r.contradicts(marks[0])
	}
	r.report.Hub = hub
	return nil
}
