package catalogue

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

type cell struct {
	text       string // as shown
	stored     string // a workbook's number, which its format may round or decorate
	isDate     bool   // the number's format is that of a date or a time
	isIndented bool   // in text, a space stood before it
	flaw       flaw
}

// flaw is why a workbook's cell has no value that can be trusted.
type flaw uint8

const (
	noFlaw flaw = iota
	unsavedFormula
	errorValue
	lostText
)

// complaint says what is wrong with a cell that has a flaw, and what to do.
func (c cell) complaint() string {
	switch c.flaw {
	case unsavedFormula:
		return "the formula has no saved value; open the workbook in a spreadsheet, recalculate it, and save it"
	case errorValue:
		return fmt.Sprintf("the cell holds the error %.20q; correct it", c.text)
	default:
		return "the workbook has lost the cell's text; type it again"
	}
}

func (c cell) isFilled() bool { return c.text != "" || c.stored != "" || c.flaw != noFlaw }

// isDashes reports whether c is a stroke, such as - or =====, and not a value.
func (c cell) isDashes() bool {
	isStroke := func(r rune) bool { return unicode.Is(unicode.Dash, r) || strings.ContainsRune("_=*:+ ─", r) }
	return c.text != "" && c.stored == "" && strings.TrimFunc(strings.TrimPrefix(c.text, "'"), isStroke) == ""
}

// saysNone reports whether c is a way to write that there is no value.
// A workbook's number is a value even if its format shows a dash, or nothing.
func (c cell) saysNone() bool {
	if c.stored != "" || c.flaw != noFlaw {
		return false
	}
	switch strings.ToLower(c.text) {
	case "", "n/a", "na", "none", "null", "no reserve":
		return true
	}
	return strings.TrimFunc(strings.TrimPrefix(c.text, "'"), func(r rune) bool { return unicode.Is(unicode.Dash, r) }) == ""
}

// clean removes what nobody sees, and makes text that looks equal compare equal.
func clean(text string) string {
	text = strings.ReplaceAll(text, "\u00A0", " ")
	return norm.NFC.String(strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' || unicode.Is(unicode.Bidi_Control, r)
	}))
}

// sameText reports whether a and b are equal, apart from case and spacing.
func sameText(a, b string) bool {
	fold := func(s string) string { return strings.Join(strings.Fields(s), "") }
	return strings.EqualFold(fold(a), fold(b))
}

type row struct {
	number int
	cells  []cell
	hidden bool
}

func (r row) isHidden() bool { return r.hidden }

// isRule reports whether r is a line drawn with dashes.
func (r row) isRule() bool {
	return !slices.ContainsFunc(r.cells, func(c cell) bool { return c.isFilled() && !c.isDashes() })
}

func (r row) at(i int) cell {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return cell{}
}

// trimmed returns r's cells, up to the last that is filled.
func (r row) trimmed() []cell {
	end := len(r.cells)
	for end > 0 && !r.cells[end-1].isFilled() {
		end--
	}
	return r.cells[:end]
}

func (r row) filled() (n int) {
	for _, c := range r.cells {
		if c.isFilled() {
			n++
		}
	}
	return n
}

func (r row) hasFigures() bool {
	return slices.ContainsFunc(r.cells, func(c cell) bool {
		return c.stored != "" || c.text != "" && strings.Trim(c.text, "0123456789., ") == ""
	})
}
