package catalogue

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
	"github.com/xuri/nfp"
)

// A sheet is read twice. The library gives each cell's text as a spreadsheet shows it, but it takes broken XML
// for the end of the sheet, and tells neither a cell's type nor its format. Those come from the XML itself.

// readSheet returns a sheet's filled rows.
func (w *workbook) readSheet(name string) ([]row, error) {
	w.escapeAmpersands(w.parts[name])
	if err := w.loadStrings(name); err != nil {
		return nil, err
	}
	s := scan{workbook: w}
	if err := s.run(w.decoder(w.parts[name])); err != nil {
		return nil, err
	}
	if err := w.show(name, s.rows); err != nil {
		return nil, err
	}
	return s.rows, s.fillMerged()
}

// loadStrings has the library read the workbook's shared strings, which it does before the first row of any sheet.
func (w *workbook) loadStrings(name string) error {
	rows, err := w.Rows(name)
	if err != nil {
		return err
	}
	defer rows.Close()
	_, err = rows.Columns()
	return err
}

// show gives the cells the text that their formats make. Where a format hides a value, the value stays.
func (w *workbook) show(name string, rows []row) error {
	shown, err := w.Rows(name)
	if err != nil {
		return err
	}
	defer shown.Close()
	for number := 1; len(rows) > 0 && shown.Next(); number++ {
		texts, err := shown.Columns()
		if err != nil {
			return err
		}
		if rows[0].number != number {
			continue
		}
		for place, text := range texts[:min(len(texts), len(rows[0].cells))] {
			c := &rows[0].cells[place]
			text = clean(newlines.Replace(text))
			if text != "" && c.isFilled() && c.flaw == noFlaw {
				c.text = text
			}
		}
		rows = rows[1:]
	}
	return shown.Error()
}

// scan is one pass over a sheet's XML.
type scan struct {
	*workbook
	rows    []row // the filled ones
	current row
	column  int      // of the last cell, from 1
	merged  []string // ranges, such as C2:C4
}

func (s *scan) run(decoder *xml.Decoder) error {
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		switch element := token.(type) {
		case xml.StartElement:
			err = s.enter(decoder, element)
		case xml.EndElement:
			if element.Name.Local == "row" && s.current.filled() > 0 {
				s.rows = append(s.rows, s.current)
			}
		}
		if s.budget < 0 {
			return errCells
		} else if err != nil {
			return fmt.Errorf("row %d, column %s: %w", max(1, s.current.number), letters(max(0, s.column-1)), err)
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (s *scan) enter(decoder *xml.Decoder, element xml.StartElement) error {
	switch element.Name.Local {
	case "row":
		return s.startRow(element)
	case "c":
		return s.addCell(decoder, element)
	case "mergeCell":
		s.budget--
		s.merged = append(s.merged, attribute(element, "ref"))
	}
	return nil
}

func (s *scan) startRow(element xml.StartElement) error {
	last := s.current.number
	number, err := strconv.Atoi(cmp.Or(attribute(element, "r"), strconv.Itoa(last+1)))
	if err != nil || number <= last || number > excelize.TotalRows {
		return errors.New("the next row is out of order")
	}
	hidden, _ := strconv.ParseBool(attribute(element, "hidden")) // false if absent
	s.current = row{number: number, hidden: hidden || attribute(element, "ht") == "0"}
	s.column = 0
	s.budget -= number - last
	return nil
}

// xmlCell is a cell as it is stored.
type xmlCell struct {
	Type    string   `xml:"t,attr"`
	Style   int      `xml:"s,attr"`
	Formula *string  `xml:"f"`
	Value   *string  `xml:"v"`
	Text    string   `xml:"is>t"`
	Runs    []string `xml:"is>r>t"`
}

func (s *scan) addCell(decoder *xml.Decoder, element xml.StartElement) error {
	next := s.column + 1
	if name := attribute(element, "r"); name != "" {
		var err error
		if next, _, err = excelize.CellNameToCoordinates(name); err != nil {
			return err
		}
	}
	if next <= s.column {
		return errors.New("the next cell is out of order")
	}
	s.column = next
	var stored xmlCell
	if err := decoder.DecodeElement(&stored, &element); err != nil {
		return err
	}
	if c := s.cell(stored); c.isFilled() {
		s.put(&s.current, s.column-1, c)
	}
	return nil
}

// put sets a cell, and widens the row to hold it.
func (s *scan) put(r *row, place int, c cell) {
	added := max(0, place+1-len(r.cells))
	s.budget -= added
	r.cells = append(r.cells, make([]cell, added)...)
	r.cells[place] = c
}

// cell returns a cell's value, with no format applied to its text.
func (w *workbook) cell(x xmlCell) cell {
	value := x.Text + strings.Join(x.Runs, "")
	if x.Value != nil && value == "" {
		value = *x.Value
	}
	if x.Formula != nil {
		savedBlank := x.Type == "str" && x.Value != nil
		// Some programs save 0 for every formula, and leave the work to the spreadsheet.
		if value == "" && !savedBlank || value == "0" && w.uncalculated {
			return cell{flaw: unsavedFormula}
		}
	}
	if value == "" {
		return cell{}
	}
	switch x.Type {
	case "", "n":
		return cell{text: clean(value), stored: storedNumber(clean(value)), isDate: w.isDateStyle(x.Style)}
	case "d":
		return cell{text: value, isDate: true}
	case "e":
		return cell{text: value, flaw: errorValue}
	case "s":
		i, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || i < 0 || i >= len(w.SharedStrings.SI) {
			return cell{flaw: lostText}
		}
		value = w.SharedStrings.SI[i].String()
	}
	return cell{text: clean(newlines.Replace(value))}
}

// isDateStyle reports whether a style shows a number as a date or a time.
func (w *workbook) isDateStyle(id int) bool {
	isDate, known := w.dateStyles[id]
	if known {
		return isDate
	}
	style, err := w.GetStyle(id)
	switch {
	case err != nil: // a workbook need have no styles
	case style.CustomNumFmt != nil:
		parser := nfp.NumberFormatParser()
		for _, section := range parser.Parse(*style.CustomNumFmt) {
			isDate = isDate || slices.ContainsFunc(section.Items, func(token nfp.Token) bool {
				return token.TType == nfp.TokenTypeDateTimes || token.TType == nfp.TokenTypeElapsedDateTimes
			})
		}
	default:
		// The built-in formats for dates and times, with those of East Asia and Thailand.
		for _, ids := range [][2]int{{14, 22}, {27, 36}, {45, 47}, {50, 58}, {71, 81}} {
			isDate = isDate || ids[0] <= style.NumFmt && style.NumFmt <= ids[1]
		}
	}
	w.dateStyles[id] = isDate
	return isDate
}

// fillMerged gives a cell that is merged down several rows to each of them. Only the first stores it.
func (s *scan) fillMerged() error {
	for _, area := range s.merged {
		from, to, _ := strings.Cut(area, ":")
		column, top, err := excelize.CellNameToCoordinates(from)
		_, bottom, err2 := excelize.CellNameToCoordinates(to)
		first, found := slices.BinarySearchFunc(s.rows, top, func(r row, number int) int { return r.number - number })
		if err != nil || err2 != nil || !found {
			continue // it is one cell, or an empty one
		}
		for i := first + 1; i < len(s.rows) && s.rows[i].number <= bottom; i++ {
			s.put(&s.rows[i], column-1, s.rows[first].at(column-1))
			s.budget--
			if s.budget < 0 {
				return errCells
			}
		}
	}
	return nil
}

// storedNumber returns value to the 15 digits that a spreadsheet keeps, or "" if it is no such number.
// The digits beyond are the noise of binary fractions: 19.99 is stored as 19.989999999999998.
func storedNumber(value string) string {
	f, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(f) || math.Abs(f) >= 1e15 {
		return ""
	}
	f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', 14, 64), 64)
	return strconv.FormatFloat(f, 'f', -1, 64)
}
