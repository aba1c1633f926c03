package catalogue

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton/internal/fault"
)

const (
	headerWithin = 50         // filled rows
	maxCells     = 10_000_000 // bounds memory, whatever the shape of the sheet
)

var errCells = fault.TooLarge.Errorf("the file has more than %d cells; delete the columns that the auction does not need", maxCells)

type cell struct {
	text   string // as shown
	stored string // a workbook's number, which its format may round or decorate
}

func (c cell) isFilled() bool { return c.text != "" || c.stored != "" }

// clean removes what nobody sees, and makes text that looks equal compare equal.
func clean(text string) string {
	text = strings.ReplaceAll(text, "\u00A0", " ")
	return norm.NFC.String(strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' || unicode.Is(unicode.Bidi_Control, r)
	}))
}

type row struct {
	number int
	cells  []cell
}

func (r row) at(i int) cell {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return cell{}
}

func (r row) filled() (n int) {
	for _, c := range r.cells {
		if c.isFilled() {
			n++
		}
	}
	return n
}

// table is the filled rows below a header.
type table struct {
	layout    *layout
	header    row
	rows      []row
	score     int     // how many known columns the header names
	missing   *column // a needed one that it does not
	delimiter byte    // 0 in a workbook

	// Set by bind.
	index    map[*column]int
	pictures []int
	money    Money
	mark     byte // the file's decimal mark; 0 if nothing shows it
}

func open(data []byte, l *layout) (t *table, err error) {
	switch {
	case len(data) > MaxBytes:
		return nil, fault.TooLarge.Errorf("the file has %d bytes; the limit is %d", len(data), MaxBytes)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		t, err = openWorkbook(data, l)
	case bytes.HasPrefix(data, []byte("\xD0\xCF\x11\xE0")):
		return nil, fault.Invalid.Errorf("this is an old .xls workbook, or one with a password; save it as .xlsx with no password, or as CSV")
	default:
		t, err = openText(data, l)
	}
	switch {
	case err != nil:
		return nil, err
	case t.score == 0:
		return nil, fault.Invalid.Errorf("found no header; above the %s, put a row that names the columns, such as: %s", l.what, l.example)
	case t.missing != nil:
		return nil, fault.Invalid.Errorf("row %d: the header has no %s column; name the columns like this: %s", t.header.number, t.missing.names[0], l.example)
	}
	return t, nil
}

// newTable takes for the header the early row that names the most columns.
func newTable(rows []row, l *layout) *table {
	best := &table{layout: l}
	for i, r := range rows[:min(len(rows), headerWithin)] {
		t := &table{layout: l, header: r, rows: rows[i+1:]}
		if t.score, t.missing = l.score(r); t.beats(best) {
			best = t
		}
	}
	return best
}

func (t *table) usable() bool { return t.score > 0 && t.missing == nil }

func (t *table) beats(other *table) bool {
	if t.usable() != other.usable() {
		return t.usable()
	}
	return t.score > other.score
}

func (t *table) has(c *column) bool {
	_, ok := t.index[c]
	return ok
}

// bind places the columns, drops the rows that are not data, and settles the decimal mark.
func (t *table) bind(m Money) error {
	t.money, t.index = m, map[*column]int{}
	header := headings(t.header)
	for _, c := range t.layout.columns() {
		places := c.find(header)
		if len(places) == 0 {
			continue
		}
		if len(places) > 1 {
			return t.fault(t.header.number, places[1], "column %s means the same; delete or rename one of them", letters(places[0]))
		}
		t.index[c] = places[0]
		for _, note := range header[places[0]].notes {
			if c.money && (isScale(note) || isCurrency(note) && !m.isCalled(note)) {
				return t.fault(t.header.number, places[0], "amounts must be in %s, the auction's currency; convert them, and correct the header", m.Code)
			}
		}
	}
	for i, h := range header {
		if imageHeader.MatchString(h.name) {
			t.pictures = append(t.pictures, i)
		}
	}
	// A printed list repeats its header on each page, and may end with a sum.
	t.rows = slices.DeleteFunc(t.rows, func(r row) bool { return slices.Equal(r.cells, t.header.cells) })
	if last := len(t.rows) - 1; last >= 0 && t.isTotal(t.rows[last]) {
		t.rows = t.rows[:last]
	}
	t.mark = t.decimalMark()
	return nil
}

func isScale(note string) bool {
	return slices.Contains([]string{"cents", "pence", "k", "000", "000s", "thousands", "millions"}, strings.ToLower(note))
}

// isTotal reports whether r holds the word Total and, in the other known columns, only amounts.
func (t *table) isTotal(r row) bool {
	var words []string
	for c, i := range t.index {
		if text := r.at(i).text; text != "" && !c.money {
			words = append(words, parseHeading(text).name)
		}
	}
	return len(words) == 1 && slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, words[0])
}

// decimalMark goes by the amounts that can be read only one way, and failing those, by custom.
func (t *table) decimalMark() byte {
	shown := map[byte]bool{}
	for c, i := range t.index {
		if !c.money {
			continue
		}
		for _, r := range t.rows {
			if value := r.at(i); value.stored == "" {
				_, figures, _ := splitAmount(value.text)
				shown[markOf(figures)] = true
			}
		}
	}
	switch {
	case shown['.'] && shown[',']:
		return 0
	case shown[',']:
		return ','
	case shown['.'], t.delimiter == ',':
		return '.'
	case t.delimiter == ';':
		return 0
	}
	return t.money.customaryMark()
}

func (t *table) fault(row, place int, format string, args ...any) error {
	column := letters(place)
	if name := t.header.at(place).text; name != "" {
		column += " (" + strings.Join(strings.Fields(name), " ") + ")"
	}
	return fault.Invalid.Errorf("row %d, column %s: %s", row, column, fmt.Sprintf(format, args...))
}

func letters(place int) string {
	name, err := excelize.ColumnNumberToName(place + 1)
	if err != nil {
		return fmt.Sprint(place + 1)
	}
	return name
}
