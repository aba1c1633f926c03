package catalogue

import (
	"errors"
	"strings"
	"testing"

	"github.com/baton/baton/internal/fault"
)

var (
	usd = Money{"USD", 2}
	eur = Money{"EUR", 2}
	chf = Money{"CHF", 2}
	jpy = Money{"JPY", 0}
	kwd = Money{"KWD", 3}
)

func TestTypedAmounts(t *testing.T) {
	for m, cases := range map[Money]map[string]int64{
		usd: {
			"0": 0, "177.5": 17750, " 177,50 ": 17750, ".5": 50, "$.50": 50, "$1,200": 120000, "US$ 1,234,567.89": 123456789,
			"12 usd": 1200, "12.5000": 1250, "1,23,456": 12345600, "１２": 1200, "+3": 300, "0.100": 10, "USD $5": 500,
		},
		eur:        {"1.200,50 €": 120050, "€1\u202f200": 120000, "12,- €": 1200, "1.200.000": 120000000, "1.200,-": 120000},
		chf:        {"Fr. 1'200.50": 120050, "Fr.50": 5000, "CHF 20.–": 2000},
		jpy:        {"¥1,200": 1200, "￥500": 500, "1200.00": 1200},
		kwd:        {"1.234": 1234, "1,234": 1234000},
		{"SEK", 2}: {"1 200 kr": 120000},
	} {
		for text, want := range cases {
			if got, err := ParseAmount(text, m); got != want || err != nil {
				t.Errorf("%q in %s: got %d, %v; want %d", text, m.Code, got, err, want)
			}
		}
	}
}

func TestRefusedAmounts(t *testing.T) {
	for _, c := range []struct {
		m     Money
		want  string
		texts []string
	}{
		{usd, "too many decimals", []string{"10.005", "1.200", "0.001", "1234.567", "1,234.567"}},
		{jpy, "too many decimals", []string{"1.5", "1.200"}},
		{eur, "ambiguous", []string{"1,200", "1.200"}},
		{Money{"TND", 3}, "ambiguous", []string{"1,200"}},
		{usd, "negative", []string{"-5", "$-5", "-$5", "(5.00)", "5-", "−5"}},
		{usd, "not in USD", []string{"€5", "5 EUR", "£5", "CA$5"}},
		{usd, "not an amount", []string{"ten", "$", "1e3", "5k", "1,2,3", "12,34.50", "1.2.3", "10-20", "5%", "1 2", "1.234,567.8", "NaN", "0x10"}},
		{usd, "too large", []string{"92233720368547758.08"}},
		{usd, "empty", []string{"", " "}},
	} {
		for _, text := range c.texts {
			if got, err := ParseAmount(text, c.m); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q in %s: got %d, %v; want %q", text, c.m.Code, got, err, c.want)
			}
		}
	}
}
