package catalogue

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// With a figure before it, as in "Start (40% of value)", a percentage only tells how the amounts came about.
	rate       = regexp.MustCompile(`(?i)[0-9] ?([%％]|per ?cent|pct)`)
	percentage = regexp.MustCompile(`(?i)[%％]|\b(per ?cent(age)?s?|pct)\b`)
	// A word ends where the letters of any alphabet do: to \b, the K of Kč is a word.
	scale = regexp.MustCompile(`(?i)(^|[^\pL0-9])(` + strings.Join([]string{
		`cents?|pence`,
		`(hundred|thousand|million|lakh|crore)s?`,
		`k|mn|mio|[(\[]\p{Sc}?m[)\]]`,
		`000s?|1000?s|[x×] ?1,?000?`,
	}, "|") + `)($|[^\pL0-9])`)
)

// checkUnits refuses a header such as "Start (cents)", "Start (EUR)" or "Reserve (%)".
func (t *table) checkUnits() error {
	for _, c := range t.layout.columns() {
		place, ok := t.index[c]
		holdsAmounts := c.money || c == pledgesColumn
		if !ok || !holdsAmounts {
			continue
		}
		header := t.header.at(place).text
		if isPercentage(header) && !t.isEmpty(place) {
			return t.fault(t.header.number, place, "the header says that these are percentages; write them as amounts in %s, and correct the header", t.money.Code)
		}
		if isScaled(header) || slices.ContainsFunc(parseHeading(header).notes, t.money.isForeign) {
			return t.fault(t.header.number, place, "amounts must be in %s, the auction's currency; convert them, and correct the header", t.money.Code)
		}
	}
	return nil
}

func isPercentage(header string) bool { return percentage.MatchString(withoutRates(header)) }

func isScaled(header string) bool {
	return scale.MatchString(percentage.ReplaceAllString(withoutRates(header), " ")) // "per cent" is not cents
}

// withoutRates also parts the words of a header such as reserve_pct.
func withoutRates(header string) string {
	return rate.ReplaceAllString(strings.ReplaceAll(header, "_", " "), " ")
}
