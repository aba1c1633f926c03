package catalogue

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/currency"
	"golang.org/x/text/width"
)

// Money is an auction's currency.
type Money struct {
	Code     string // ISO 4217, as in USD
	Decimals int    // digits of the minor unit
}

// customaryMark is the decimal mark of everyone who uses the currency, or 0 if they differ.
func (m Money) customaryMark() byte {
	if slices.Contains(strings.Fields("USD GBP AUD NZD JPY CNY HKD SGD TWD KRW INR ILS MXN PHP THB MYR KWD BHD OMR JOD"), m.Code) {
		return '.'
	}
	return 0
}

// otherSigns are in daily use, but not in Unicode's tables.
var otherSigns = map[string]string{
	"USD": "US$ $US dollar dollars", "CAD": "C$ $CA dollar dollars", "AUD": "AU$ dollar dollars", "NZD": "dollar dollars", "SGD": "S$ dollar dollars",
	"EUR": "euro euros", "GBP": "pound pounds", "CHF": "Fr SFr franc francs Franken", "INR": "Rs rupees", "JPY": "円 yen", "CNY": "元 RMB yuan", "KRW": "원 won",
}

// isCalled reports whether unit is this currency's code or one of its signs.
func (m Money) isCalled(unit string) bool {
	signs := append(strings.Fields(otherSigns[m.Code]), m.Code)
	if iso, err := currency.ParseISO(m.Code); err == nil {
		signs = append(signs, fmt.Sprint(currency.Symbol(iso)), fmt.Sprint(currency.NarrowSymbol(iso)))
	}
	unit = strings.TrimSuffix(width.Fold.String(unit), ".")
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.EqualFold(sign, unit) })
}

func isCurrency(word string) bool {
	_, err := currency.ParseISO(word)
	return err == nil || strings.ContainsFunc(word, isSign)
}

func isSign(r rune) bool { return unicode.Is(unicode.Sc, r) }

func (m Money) example() string {
	return strings.TrimSuffix("1250."+strings.Repeat("0", m.Decimals), ".")
}
