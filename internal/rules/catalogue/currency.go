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

// spokenNames gives, for the words by which a header may name a currency, every currency that they could mean.
var spokenNames = map[string]string{
	"dollar dollars":               "USD CAD AUD NZD SGD HKD TWD BBD BMD BND BSD BZD FJD GYD JMD KYD LRD NAD SBD SRD TTD XCD",
	"us american":                  "USD",
	"canadian":                     "CAD",
	"australian":                   "AUD",
	"nz zealand":                   "NZD",
	"singapore":                    "SGD",
	"hk kong":                      "HKD",
	"euro euros":                   "EUR",
	"pound pounds":                 "GBP EGP FKP GIP LBP SDG SHP SSP SYP",
	"sterling":                     "GBP",
	"fr franc francs franken":      "CHF BIF CDF DJF GNF KMF RWF XAF XOF XPF",
	"sfr":                          "CHF",
	"kr krona kronor krone kroner": "SEK NOK DKK ISK",
	"zł zloty zlotys":              "PLN",
	"kč koruna":                    "CZK",
	"rs rupee rupees":              "INR LKR MUR NPR PKR SCR",
	"peso pesos":                   "MXN ARS CLP COP CUP DOP PHP UYU",
	"dinar dinars":                 "BHD DZD IQD JOD KWD LYD RSD TND",
	"dirham dirhams":               "AED MAD",
	"reais":                        "BRL",
	"rand":                         "ZAR",
	"yen 円":                        "JPY",
	"yuan rmb 元":                   "CNY TWD HKD",
	"won 원":                        "KRW",
}

// spokenOf returns the codes of the currencies that a word could mean.
func spokenOf(word string) []string {
	for words, codes := range spokenNames {
		if slices.Contains(strings.Fields(words), strings.ToLower(word)) {
			return strings.Fields(codes)
		}
	}
	return nil
}

// isForeign reports whether a word of a header names another currency, by its code, its sign or its name.
func (m Money) isForeign(word string) bool {
	if codes := spokenOf(word); codes != nil {
		return !slices.Contains(codes, m.Code)
	}
	return isCurrency(word) && !m.isCalled(word)
}

// isUnit reports whether the last word of a header is a currency, as in "Start in euros". That of "Lot won" is not.
func isUnit(word string) bool {
	return isCurrency(word) || spokenOf(word) != nil && !strings.EqualFold(word, "won")
}

func isSign(r rune) bool { return unicode.Is(unicode.Sc, r) }

func (m Money) example() string {
	return strings.TrimSuffix("1250."+strings.Repeat("0", m.Decimals), ".")
}
