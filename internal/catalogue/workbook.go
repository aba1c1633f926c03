package catalogue

import (
	"bytes"
	"math"
	"regexp"
	"strconv"

	"github.com/xuri/excelize/v2"

	"github.com/baton/baton/internal/fault"
)

const maxUnzipped = 256 << 20

// openWorkbook reads the one visible sheet that has the columns.
func openWorkbook(data []byte, l *layout) (best *table, err error) {
	unreadable := func(cause any) error {
		return fault.Invalid.Errorf("cannot read the workbook (%v); save it again as .xlsx, or as CSV", cause)
	}
	defer func() {
		// A server reads uploads, and must outlive a file that trips the library.
		if cause := recover(); cause != nil {
			best, err = nil, unreadable(cause)
		}
	}()
	// With both limits equal, the library writes no temporary files.
	book, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxUnzipped, UnzipXMLSizeLimit: maxUnzipped})
	if err != nil {
		return nil, unreadable(err)
	}
	defer book.Close()
	if len(book.GetSheetList()) == 0 {
		return nil, unreadable("it has no .xlsx sheets")
	}
	best, bestName, budget := &table{}, "", maxCells
	for _, name := range book.GetSheetList() {
		if visible, err := book.GetSheetVisible(name); err != nil || !visible {
			continue
		}
		rows, err := readSheet(book, name, &budget)
		if budget < 0 {
			return nil, errCells
		} else if err != nil {
			return nil, unreadable(err)
		}
		t := newTable(rows, l)
		if t.usable() && best.usable() && t.score == best.score {
			return nil, fault.Invalid.Errorf("sheets %q and %q both hold %s; put them on one sheet, or hide the other", bestName, name, l.what)
		}
		if t.beats(best) {
			best, bestName = t, name
		}
	}
	return best, nil
}

// readSheet walks the sheet twice in step, for each cell as it is shown and as it is stored.
func readSheet(book *excelize.File, name string, budget *int) (rows []row, err error) {
	shown, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer shown.Close()
	stored, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	for number := 1; *budget >= 0 && shown.Next() && stored.Next(); number++ {
		texts, err := shown.Columns()
		if err != nil {
			return nil, err
		}
		values, err := stored.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return nil, err
		}
		r := row{number: number, cells: make([]cell, max(len(texts), len(values)))}
		*budget -= len(r.cells) + 1
		for i, text := range texts {
			r.cells[i].text = clean(newlines.Replace(text))
		}
		for i, value := range values {
			r.cells[i].stored = storedNumber(value)
		}
		if r.filled() > 0 {
			rows = append(rows, r)
		}
	}
	return rows, shown.Error()
}

// A workbook stores no number with a zero at the end of its fraction, so 1.200 is text.
var storedForm = regexp.MustCompile(`^-?[0-9]+((\.[0-9]*[1-9])?|(\.[0-9]+)?[eE][-+]?[0-9]+)$`)

// storedNumber returns value to the 15 digits that a spreadsheet keeps, or "" if it is text.
// The digits beyond are the noise of binary fractions: 19.99 is stored as 19.989999999999998.
func storedNumber(value string) string {
	if !storedForm.MatchString(value) {
		return ""
	}
	f, err := strconv.ParseFloat(value, 64)
	if err != nil || math.Abs(f) >= 1e15 {
		return ""
	}
	f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', 14, 64), 64)
	return strconv.FormatFloat(f, 'f', -1, 64)
}
