package catalogue

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
)

func FuzzAmount(f *testing.F) {
	fuzzing.Run(f, 3000, []string{"177.50", "$1,200", "1.200,50 €", "12,-", "12,-1", "1 000 000", "EUR 92233720368547758.07"}, func(t *testing.T, text []byte) {
		digits := func(s string) string {
			return strings.Trim(strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !isDigit(r) }), ""), "0")
		}
		for _, money := range []Money{usd, eur, {"JPY", 0}} {
			amount, err := ParseAmount(string(text), money)
			if fuzzing.Refused(t, err, fault.Invalid, fault.TooLarge) {
				continue
			}
			// Whatever is taken for the decimal mark, no digit may be dropped, rounded or made up.
			plain := !bytes.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && unicode.IsNumber(r) })
			if amount < 0 || (plain && digits(string(text)) != digits(fmt.Sprint(amount))) {
				t.Fatalf("in %s it is %d", money.Code, amount)
			}
		}
	})
}

func FuzzReadBidsAndSteps(f *testing.F) {
	fuzzing.Run(f, 600, []string{"lot,bidder,amount\n1,ann,\"1,200.50\"\n2,bob,7\n", "from;step\r\n0;1\r\n100;5,50\r\n"}, func(t *testing.T, data []byte) {
		bids, err := readBids(data, eur)
		if fuzzing.Refused(t, err, fault.Invalid, fault.TooLarge) && len(bids) > 0 {
			t.Fatalf("a refused file gives %+v", bids)
		}
		if slices.ContainsFunc(bids, func(b Bid) bool { return b.Lot == "" || b.Amount < 0 }) {
			t.Fatalf("got %+v", bids)
		}
		steps, err := readSteps(data, eur)
		if fuzzing.Refused(t, err, fault.Invalid, fault.TooLarge) && len(steps) > 0 {
			t.Fatalf("a refused file gives %+v", steps)
		}
	})
}
