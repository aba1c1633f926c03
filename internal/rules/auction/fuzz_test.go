package auction

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/identity"
)

// Each process makes its keys afresh, so an input that fails in one may be merely refused in the next.
func FuzzRecord(f *testing.F) {
	w := running(f, &proto.AuctionTerms{Closes: after(60)}, plain("1", "2")...)
	receipt, _ := io.ReadAll(w.receipt(w.submit(w.sign("ann", bid(&proto.AuctionAct_Bid{Lot: "1", Amount: 500})))))
	w.must("boss", void(w.bids("cat", "1", 900, Leading)))
	w.pass(60 * second)
	record, pin := w.export(proto.Role_ROLE_HUB), identity.Pin(w.authority)
	want, err := Verify(strings.NewReader(record), pin, bytes.NewReader(receipt))
	if err != nil {
		f.Fatal(err)
	}
	fuzzing.Run(f, 400, []string{record + "\x00" + string(receipt)}, func(t *testing.T, data []byte) {
		record, receipt, _ := bytes.Cut(data, []byte{0})
		got, err := Verify(bytes.NewReader(record), pin, bytes.NewReader(receipt))
		if fuzzing.Refused(t, err, fault.Invalid, fault.Conflict, fault.WrongCluster) {
			return
		}
		if got.Receipts = want.Receipts; got != want {
			t.Fatalf("a changed record passes as %+v", got)
		}
	})
}

func FuzzLink(f *testing.F) {
	seed, _ := FormatLink("https://sale.example", &proto.AuctionLink{Secret: make([]byte, 32), Kind: proto.AuctionLink_DESK})
	fuzzing.Run(f, 1000, []string{seed}, func(t *testing.T, text []byte) {
		link, err := ParseLink(string(text))
		if fuzzing.Refused(t, err, fault.Invalid) {
			return
		}
		address, _ := FormatLink("", link)
		if again, err := ParseLink(address); err != nil || !proto.Equal(again, link) || len(link.Secret) != 32 {
			t.Fatalf("%v comes back as %v, %v", link, again, err)
		}
	})
}
