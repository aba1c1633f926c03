package catalogue

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
	"golang.org/x/text/width"

	"github.com/baton/baton/internal/fault"
)

// Money is an auction's currency.
type Money struct {
	Code     string // ISO 4217, as in USD
	Decimals int    // digits of the minor unit
}

// ParseAmount reads a typed amount, such as 177.50, $1,200 or 1.200,50 €, as minor units.
func ParseAmount(text string, m Money) (int64, error) {
	return cell{text: clean(text)}.amount(m, m.customaryMark())
}

// customaryMark is the decimal mark of everyone who uses the currency, or 0 if they differ.
func (m Money) customaryMark() byte {
	if slices.Contains(strings.Fields("USD GBP AUD NZD JPY CNY HKD SGD TWD KRW INR ILS MXN PHP THB MYR KWD BHD OMR JOD"), m.Code) {
		return '.'
	}
	return 0
}

// otherSigns are in daily use, but not in Unicode's tables.
var otherSigns = map[string]string{"CHF": "Fr SFr", "USD": "US$", "CAD": "C$", "AUD": "AU$", "SGD": "S$", "INR": "Rs", "JPY": "円", "CNY": "元 RMB", "EUR": "Euro Euros"}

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
	return err == nil || strings.ContainsFunc(word, func(r rune) bool { return unicode.Is(unicode.Sc, r) })
}

var (
	// Spaces and apostrophes only ever separate thousands.
	plainer = strings.NewReplacer("\u00A0", " ", "\u202F", " ", "\u2009", " ", "'", " ", "’", " ", "\u2212", "-")
	// 12,- is a whole amount.
	noCents = regexp.MustCompile(`([.,])(--|-|–)([^0-9]*)$`)
	spacer  = strings.NewReplacer(".", " ", ",", " ")
	twoWays = regexp.MustCompile(`^[1-9][0-9]{0,2}[.,][0-9]{3}$`)
	// Thousands, or India's lakhs and crores.
	grouped  = regexp.MustCompile(`^([0-9]*|[1-9][0-9]{0,2}( [0-9]{3})+|[1-9][0-9]?( [0-9]{2})+ [0-9]{3})$`)
	notMoney = regexp.MustCompile(`[%/:]|[0-9]-|[0-9]\.[0-9]{1,2}\.[0-9]|-[A-Za-z]|[A-Za-z]-[0-9]|TRUE|FALSE`)
)

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// splitAmount parts the figures from what stands before and after them.
func splitAmount(text string) (before, figures, after string) {
	text = noCents.ReplaceAllString(plainer.Replace(width.Fold.String(text)), "${1}0$3")
	first, last := strings.IndexFunc(text, isDigit), strings.LastIndexFunc(text, isDigit)
	if first < 0 {
		return text, "", ""
	}
	// In .50 the point is a figure, and in Fr.50 it is not.
	if lead := text[:first]; strings.HasSuffix(lead, ".") || strings.HasSuffix(lead, ",") {
		if r, _ := utf8.DecodeLastRuneInString(text[:first-1]); !unicode.IsLetter(r) {
			first--
		}
	}
	return strings.TrimSpace(text[:first]), text[first : last+1], strings.TrimSpace(text[last+1:])
}

// markOf returns the decimal mark that figures prove, or 0 if they have none or can be read two ways.
func markOf(figures string) byte {
	i := strings.LastIndexAny(figures, ".,")
	switch {
	case i < 0 || twoWays.MatchString(figures):
		return 0
	case strings.IndexByte(figures, figures[i]) < i: // repeated, so it separates thousands
		return '.' + ',' - figures[i]
	}
	return figures[i]
}

// amount reads c as minor units. Mark decides a form like 1,200; with no mark, that is refused.
func (c cell) amount(m Money, mark byte) (int64, error) {
	refuse := func(format string, args ...any) (int64, error) {
		return 0, fault.Invalid.Errorf("%.60q "+format, append([]any{c.text}, args...)...)
	}
	if !c.isFilled() {
		return 0, fault.Invalid.Errorf("the amount is empty; write one like %s", m.example())
	}
	before, figures, after := splitAmount(c.text)
	if c.stored != "" {
		if notMoney.MatchString(c.text) {
			return refuse("is not an amount; format the cell as a number, and check its value")
		}
		// The format gives the currency, and nothing else: it may round, or show zero as a dash.
		before, figures, c.text = strings.Trim(before, " -("), c.stored, strings.TrimSpace(before+c.stored+" "+after)
	}
	if strings.ContainsAny(before, "-(") || after == "-" || strings.HasPrefix(figures, "-") {
		return refuse("is negative; an amount must be zero or more")
	}
	for _, unit := range strings.Fields(strings.TrimPrefix(before, "+") + " " + after) {
		switch {
		case m.isCalled(unit):
		case isCurrency(unit):
			return refuse("is not in %s, the auction's currency; convert it, or choose the other currency for the auction", m.Code)
		default:
			return refuse("is not an amount; write one like %s", m.example())
		}
	}

	switch {
	case c.stored != "":
		mark = '.'
	case !twoWays.MatchString(figures):
		mark = markOf(figures)
	case mark == 0 || m.Decimals < 3 && strings.IndexByte(figures, mark) >= 0:
		thousands := strings.ReplaceAll(spacer.Replace(figures), " ", "")
		if m.Decimals < 3 {
			return refuse("is ambiguous: it has too many decimals for %s, unless it means %s; write that, or use at most %d decimals", m.Code, thousands, m.Decimals)
		}
		return refuse("is ambiguous; write %s, or %s0 if those are decimals", thousands, figures)
	}
	whole, fraction, _ := strings.Cut(figures, string(rune(mark)))
	whole = spacer.Replace(whole)
	if figures == "" || !grouped.MatchString(whole) || strings.TrimFunc(fraction, isDigit) != "" {
		return refuse("is not an amount; write one like %s", m.example())
	}
	if fraction = strings.TrimRight(fraction, "0"); len(fraction) > m.Decimals {
		return refuse("has too many decimals; %s has %d, and amounts are never rounded", m.Code, m.Decimals)
	}
	amount, err := strconv.ParseInt("0"+strings.ReplaceAll(whole, " ", "")+fraction+strings.Repeat("0", m.Decimals-len(fraction)), 10, 64)
	if err != nil {
		return refuse("is too large for an amount")
	}
	return amount, nil
}

func (m Money) example() string {
	return strings.TrimSuffix("1250."+strings.Repeat("0", m.Decimals), ".")
}
