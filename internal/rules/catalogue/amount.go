package catalogue

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/baton/baton/internal/base/fault"
)

// ParseAmount reads a typed amount, such as 177.50, $1,200 or 1.200,50 €, as minor units.
//
// The pages have the same reader, in internal/door/web/js/amount.js. Both are held to testdata/amounts.json.
func ParseAmount(text string, m Money) (int64, error) {
	return cell{text: clean(text)}.amount(m, m.customaryMark())
}

// written matches an amount as Baton writes one.
var written = regexp.MustCompile(`^[0-9]+\.[0-9]+$`)

// ParseSentAmount reads an amount that a program has sent. In every currency, the point of 12.345 is a decimal mark.
// Any other form is read as a typed one, so that 12,345 is not taken for thousands where it may have decimals.
func ParseSentAmount(text string, m Money) (int64, error) {
	if written.MatchString(text) {
		return cell{text: text}.amount(m, '.')
	}
	return ParseAmount(text, m)
}

var (
	// Spaces and apostrophes only ever separate thousands.
	plainer = strings.NewReplacer("\u00A0", " ", "\u202F", " ", "\u2009", " ", "'", " ", "’", " ", "\u2212", "-", "٫", ".", "٬", " ")
	// 12,- is a whole amount, as are Sweden's 12:- and India's 12/-.
	noCents = regexp.MustCompile(`^([^0-9]*)([0-9][0-9 .,]*)(?:([.,])|[:/])(?:--|-|–|—)([^0-9]*)$`)
	// In 120€50 the sign stands for the decimal mark.
	signInside = regexp.MustCompile(`^([0-9][0-9 .,]*?) ?([^0-9 .,]+) ?([0-9]+)$`)
	spacer     = strings.NewReplacer(".", " ", ",", " ")
	twoWays    = regexp.MustCompile(`^[1-9][0-9]{0,2}[.,][0-9]{3}$`)
	// 1200,000 has three decimals, or lacks a comma.
	halfGrouped = regexp.MustCompile(`^[1-9][0-9]{3,}[.,][0-9]{3}$`)
	// Thousands, or India's lakhs and crores.
	grouped  = regexp.MustCompile(`^([0-9]*|[1-9][0-9]{0,2}( [0-9]{3})+|[1-9][0-9]?( [0-9]{2})+ [0-9]{3})$`)
	notMoney = regexp.MustCompile(`[%/:]|[0-9]-|[0-9]\.[0-9]{1,2}\.[0-9]|-[A-Za-z]|[A-Za-z]-[0-9]|TRUE|FALSE`)
)

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func digitsOf(figures string) string { return strings.ReplaceAll(spacer.Replace(figures), " ", "") }

// plainFigures writes digits, spaces and signs in one way, whichever keyboard they came from.
func plainFigures(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case '٠' <= r && r <= '٩': // Arabic
			return '0' + r - '٠'
		case '۰' <= r && r <= '۹': // Persian
			return '0' + r - '۰'
		case unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, plainer.Replace(width.Fold.String(text)))
}

// splitAmount parts the figures from what stands before and after them.
func splitAmount(text string) (before, figures, after string) {
	text = plainFigures(text)
	if parts := noCents.FindStringSubmatch(text); parts != nil {
		whole := spacer.Replace(parts[2])
		if mark := parts[3]; mark != "" {
			whole += mark + "0"
		}
		text = parts[1] + whole + parts[4]
	}
	first := strings.IndexFunc(text, isDigit)
	last := strings.LastIndexFunc(text, isDigit)
	if first < 0 {
		return text, "", ""
	}
	// In .50 the point is a figure, and in Fr.50 it is not.
	if lead := text[:first]; strings.HasSuffix(lead, ".") || strings.HasSuffix(lead, ",") {
		if r, _ := utf8.DecodeLastRuneInString(text[:first-1]); !unicode.IsLetter(r) {
			first--
		}
	}
	before = text[:first]
	figures = text[first : last+1]
	after = text[last+1:]
	if strings.HasPrefix(after, ".") || strings.HasPrefix(after, ",") { // as in 80.
		after = after[1:]
	}
	return strings.TrimSpace(before), figures, strings.TrimSpace(after)
}

// markOf returns the decimal mark that figures prove, or 0 if they have none or can be read two ways.
func markOf(figures string) byte {
	i := strings.LastIndexAny(figures, ".,")
	switch {
	case i < 0 || twoWays.MatchString(figures):
		return 0
	case strings.IndexByte(figures, figures[i]) < i: // repeated, so it separates thousands
		return '.' + ',' - figures[i] // the other of the two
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
	if c.isDate {
		return refuse("is not an amount but a date; format the cell as a number, and type the amount again")
	}
	before, figures, after := splitAmount(c.text)
	parts := signInside.FindStringSubmatch(plainFigures(c.text))
	if parts != nil && c.stored == "" && m.isCalled(parts[2]) {
		if len(parts[3]) != m.Decimals {
			return refuse("is ambiguous; write an amount like %s", m.example())
		}
		// The added zeros keep the decimals from looking like thousands.
		figures = spacer.Replace(parts[1]) + "." + parts[3] + "000"
	}
	if c.stored != "" {
		if notMoney.MatchString(c.text) {
			return refuse("is not an amount; format the cell as a number, and check its value")
		}
		// The format gives the currency, and nothing else: it may round, or show zero as a dash.
		c.text = strings.TrimSpace(before + c.stored + " " + after)
		before = strings.Trim(before, " -(")
		figures = c.stored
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
	case m.Decimals < 3 && halfGrouped.MatchString(figures) && markOf(figures) != mark:
		return refuse("is ambiguous; write %s, or use at most %d decimals", digitsOf(figures), m.Decimals)
	case !twoWays.MatchString(figures):
		mark = markOf(figures)
	case mark == 0 || m.Decimals < 3 && strings.IndexByte(figures, mark) >= 0:
		thousands := digitsOf(figures)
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
	fraction = strings.TrimRight(fraction, "0")
	if len(fraction) > m.Decimals {
		return refuse("has too many decimals; %s has %d, and amounts are never rounded", m.Code, m.Decimals)
	}
	padding := strings.Repeat("0", m.Decimals-len(fraction))
	minorUnits := "0" + strings.ReplaceAll(whole, " ", "") + fraction + padding
	amount, err := strconv.ParseInt(minorUnits, 10, 64)
	if err != nil {
		return refuse("is too large for an amount")
	}
	return amount, nil
}
