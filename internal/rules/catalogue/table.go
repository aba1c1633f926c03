package catalogue

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/baton/baton/internal/base/fault"
)

const (
	headerWithin = 50 // filled rows
	maxColumns   = excelize.MaxColumns
	maxCells     = 10_000_000 // bounds memory, whatever the shape of the sheet
)

var errCells = fault.TooLarge.Errorf("the file has more than %d cells; delete the columns that the auction does not need", maxCells)

// table is the filled rows below a header.
type table struct {
	layout    *layout
	above     []row // the rows before the header, which must be titles
	header    row
	rows      []row
	score     int     // how many known columns the header names
	missing   *column // a needed one that it does not
	delimiter byte    // 0 in a workbook

	reading Reading

	// Set by bind.
	headings []heading
	samples  map[int][]cell // the first values of each column that has any
	index    map[*column]int
	pictures []int
	lastRead int // the place of the last column that is read
	width    int // how many cells a row of text should have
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
	case t.header.number == 0:
		return nil, fault.Invalid.Errorf("found no header; above the %s, put a row that names the columns, such as: %s", l.what, l.example)
	}
	return t, nil
}

// newTable takes for the header the early row that names the most columns.
func newTable(rows []row, l *layout) *table {
	best := &table{layout: l}
	early := rows[:min(len(rows), headerWithin)]
	for i, r := range early {
		t := &table{layout: l, above: rows[:i], header: r, rows: rows[i+1:]}
		t.score, t.missing = l.score(r)
		// One known word beside figures is more likely a value, such as "no".
		if (t.score > 1 || t.score == 1 && !r.hasFigures()) && t.beats(best) {
			best = t
		}
	}
	if best.score > 0 {
		return best
	}
	// The words may be another language's. Then the header is the first row that is too wide for a title.
	widest := 0
	for _, r := range early {
		widest = max(widest, r.filled())
	}
	i := slices.IndexFunc(early, func(r row) bool { return r.filled() > max(1, widest/2) })
	if i >= 0 && !early[i].hasFigures() {
		best.above = rows[:i]
		best.header = early[i]
		best.rows = rows[i+1:]
	}
	return best
}

func (t *table) usable() bool { return t.score > 0 && t.missing == nil }

func (t *table) beats(other *table) bool {
	switch {
	case t.score != other.score:
		return t.score > other.score
	case t.score == 0:
		return t.header.filled() > other.header.filled()
	}
	return t.usable() && !other.usable()
}

func (t *table) has(c *column) bool {
	_, ok := t.index[c]
	return ok
}

func (t *table) fault(row, place int, format string, args ...any) error {
	return fault.Invalid.Errorf("row %d, column %s: %s", row, t.label(place), fmt.Sprintf(format, args...))
}

// label names a column, as in F (StartPrice).
func (t *table) label(place int) string {
	if header := t.header.at(place).text; header != "" {
		return letters(place) + " (" + brief(header) + ")"
	}
	return letters(place)
}

func letters(place int) string {
	name, err := excelize.ColumnNumberToName(place + 1)
	if err != nil {
		return fmt.Sprint(place + 1)
	}
	return name
}
