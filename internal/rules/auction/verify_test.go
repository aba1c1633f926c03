package auction

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

func (w *world) receipt(a Answer) *bytes.Reader {
	text, err := FormatReceipt(w.prove(proto.Role_ROLE_HUB, a.Mark))
	if err != nil {
		w.Fatal(err)
	}
	return bytes.NewReader(text)
}

func TestAnyChangeToARecordIsFound(t *testing.T) {
	w := running(t, &proto.AuctionTerms{Closes: after(60)}, plain("1", "2")...)
	w.bids("ann", "1", 500, Leading)
	w.bids("bob", "1", 101, "too_low")
	w.must("boss", void(w.bids("cat", "1", 900, Leading)))
	w.offers("boss", &proto.AuctionAct_Bid{Lot: "1", Amount: 300, Bidder: "41"}, Outbid)
	w.pass(60 * second)
	record, pin := w.export(proto.Role_ROLE_HUB), identity.Pin(w.authority)

	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(record, "\n", "\r\n"))
	for _, saved := range []string{record, utf16, "\ufeff" + record + "\n\n"} {
		if got, err := Verify(strings.NewReader(saved), pin); err != nil || got.Bids != 4 || got.FloorBids != 1 || got.Lots != 2 || got.Sold != 1 {
			t.Fatalf("a sound record gives %+v, %v", got, err)
		}
	}
	lines := strings.Split(strings.TrimSpace(record), "\n")
	unsound := func(how string, lines []string) {
		if _, err := Verify(strings.NewReader(strings.Join(lines, "\n")), pin); err == nil {
			t.Errorf("a record passes with %s", how)
		}
	}
	for i, text := range lines {
		unsound("this line dropped: "+text, slices.Delete(slices.Clone(lines), i, i+1))
		unsound("this line repeated: "+text, slices.Insert(slices.Clone(lines), i, text))
		if i > 0 {
			unsound("this line moved up: "+text, slices.Replace(slices.Clone(lines), i-1, i+1, text, lines[i-1]))
		}
		var fields map[string]any
		if err := json.Unmarshal([]byte(text), &fields); err != nil {
			t.Fatal(err)
		}
		for name, value := range fields {
			switch v := value.(type) {
			case float64:
				fields[name] = v + 1
			case string:
				changed := []byte(v)
				changed[len(v)/4] ^= 1
				fields[name] = string(changed)
			}
			changed, _ := json.Marshal(fields)
			unsound(name+" changed in "+text, slices.Replace(slices.Clone(lines), i, i+1, string(changed)))
			fields[name] = value
		}
	}
}

func TestOnlyTheTrustedClustersHubsVouchForARecord(t *testing.T) {
	w, other := running(t, &proto.AuctionTerms{}, plain("1")...), running(t, &proto.AuctionTerms{}, plain("1")...)
	mine := w.submit(w.sign("ann", bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 500})))
	pin, forged := identity.Pin(w.authority), other.export(proto.Role_ROLE_HUB)
	if _, err := Verify(strings.NewReader(forged), pin); !errors.Is(err, fault.WrongCluster) {
		t.Errorf("another cluster's record gives %v", err)
	}
	if _, err := Verify(strings.NewReader(forged), nil, w.receipt(mine)); !errors.Is(err, fault.Conflict) {
		t.Errorf("another cluster's record, with my receipt, gives %v", err)
	}
	if _, err := Verify(strings.NewReader(w.export(proto.Role_ROLE_STATION)), pin); !errors.Is(err, fault.Conflict) {
		t.Errorf("a record that a station signed gives %v", err)
	}
}

func TestAReceiptExposesHubsThatRewriteHistory(t *testing.T) {
	w := running(t, &proto.AuctionTerms{Kind: proto.AuctionTerms_SEALED}, plain("1")...)
	before := w.tx.tree.Clone()
	ann, bob := w.sign("ann", bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 500})), w.sign("bob", bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 500}))
	mine := w.submit(ann)
	for history, acts := range map[string][]*proto.Signed{"true": {ann, bob}, "moved": {bob, ann}, "dropped": {bob}, "emptied": {}} {
		w.tx.tree = before.Clone()
		for _, act := range acts {
			w.submit(act)
		}
		w.verifies()
		report, err := Verify(strings.NewReader(w.export(proto.Role_ROLE_HUB)), nil, w.receipt(mine))
		if passed := err == nil && report.Receipts == 1; passed != (history == "true") {
			t.Errorf("the %s history gives %+v, %v", history, report, err)
		}
	}
}
