package catalogue

import (
	"strings"
	"testing"
)

func TestAHeaderMustNameTheAuctionsCurrency(t *testing.T) {
	for _, c := range []struct{ header, fits, clashes string }{
		{"Start (euros)", "EUR", "USD"},
		{"Start in Euros", "EUR", "USD"},
		{"Start (pounds sterling)", "GBP", "EGP"},
		{"Start (dollars)", "HKD", "EUR"},
		{"Start (Canadian dollars)", "CAD", "USD"},
		{"Start (US $)", "USD", "CAD"},
		{"Start (kr)", "SEK", "EUR"},
		{"Start (円)", "JPY", "USD"},
		{"Pledges (EUR)", "EUR", "USD"},
	} {
		file := []byte("Lot,Title," + c.header + "\n1,Desk,10\n")
		if lots, err := readLots(file, Money{c.fits, 2}); err != nil || lots[0].Start == 0 && lots[0].Pledges == nil {
			t.Errorf("%s in %s: got %v, %v", c.header, c.fits, lots, err)
		}
		if _, err := readLots(file, Money{c.clashes, 2}); err == nil || !strings.Contains(err.Error(), "amounts must be in "+c.clashes) {
			t.Errorf("%s in %s: got %v", c.header, c.clashes, err)
		}
	}
}
