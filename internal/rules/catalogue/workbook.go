package catalogue

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/baton/baton/internal/base/fault"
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
			best = nil
			err = unreadable(cause)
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
	w, err := newWorkbook(book)
	if err != nil {
		return nil, unreadable(err)
	}
	var sheets []sheet
	for _, name := range book.GetSheetList() {
		if visible, err := book.GetSheetVisible(name); err != nil || !visible {
			continue
		}
		rows, err := w.readSheet(name)
		if errors.Is(err, errCells) {
			return nil, err
		} else if err != nil {
			return nil, unreadable(fmt.Sprintf("sheet %q: %v", name, err))
		}
		if len(rows) > 0 {
			sheets = append(sheets, sheet{name, newTable(rows, l)})
		}
	}
	return bestSheet(sheets)
}

type sheet struct {
	name string
	*table
}

// bestSheet returns the sheet whose header fits best, unless another would be lost by that.
func bestSheet(sheets []sheet) (*table, error) {
	best := sheet{table: &table{}}
	for _, s := range sheets {
		if s.beats(best.table) {
			best = s
		}
	}
	for _, s := range sheets {
		if s != best && best.score > 0 && s.rivals(best.table) {
			return nil, fault.Invalid.Errorf("sheets %q and %q both hold %s; put them on one sheet, or hide the other", best.name, s.name, s.layout.what)
		}
	}
	if len(sheets) > 1 {
		best.note("of %d sheets, only %q was read", len(sheets), best.name)
	}
	return best.table, nil
}

// rivals reports whether t holds the same kind of rows as best, if with fewer columns.
func (t *table) rivals(best *table) bool {
	if t.missing != nil && t.missing != best.missing {
		return false
	}
	// Sorting by number puts a header last.
	if _, _, sorted := t.itemAbove(); len(t.rows) == 0 && !sorted {
		return false
	}
	if t.score == best.score {
		return true
	}
	namesPrice := slices.ContainsFunc(t.layout.columns(), func(c *column) bool {
		return c.money && slices.ContainsFunc(headings(t.header), c.isNamedBy)
	})
	return t.score > 1 && namesPrice
}

// workbook is an open file, with what its sheets share.
type workbook struct {
	*excelize.File
	parts        map[string]string // each sheet's place in the archive, by its name
	uncalculated bool              // the program that made it asks for every formula to be worked out
	dateStyles   map[int]bool      // those that have been looked up
	budget       int               // of cells
}

func newWorkbook(book *excelize.File) (*workbook, error) {
	w := &workbook{File: book, parts: map[string]string{}, dateStyles: map[int]bool{}, budget: maxCells}
	calculation, err := book.GetCalcProps()
	if err != nil {
		return nil, err
	}
	w.uncalculated = calculation.FullCalcOnLoad != nil && *calculation.FullCalcOnLoad
	w.escapeAmpersands("xl/sharedStrings.xml")

	// The library keeps the places of the sheets to itself, so follow the archive's links to them.
	links, err := w.links("")
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(links, func(l link) bool { return strings.HasSuffix(l.Type, "/officeDocument") })
	if i < 0 {
		return nil, errors.New("it has no list of sheets")
	}
	if links, err = w.links(links[i].Target); err != nil {
		return nil, err
	}
	targets := map[string]string{}
	for _, l := range links {
		targets[l.ID] = l.Target
	}
	for _, s := range book.WorkBook.Sheets.Sheet {
		w.parts[s.Name] = targets[s.ID]
	}
	return w, nil
}

// link leads from one part of the archive to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// links returns a part's links, with targets that start at the top of the archive.
func (w *workbook) links(part string) ([]link, error) {
	dir, file := path.Split(part)
	var list struct {
		Links []link `xml:"Relationship"`
	}
	if err := w.decoder(dir + "_rels/" + file + ".rels").Decode(&list); err != nil {
		return nil, err
	}
	for i, l := range list.Links {
		target, absolute := strings.CutPrefix(strings.ReplaceAll(l.Target, `\`, "/"), "/")
		if !absolute {
			target = dir + target
		}
		list.Links[i].Target = path.Clean(target)
	}
	return list.Links, nil
}

func (w *workbook) part(name string) []byte {
	value, _ := w.Pkg.Load(name)
	data, _ := value.([]byte)
	return data
}

func (w *workbook) decoder(part string) *xml.Decoder {
	decoder := xml.NewDecoder(bytes.NewReader(w.part(part)))
	decoder.CharsetReader = w.CharsetReader
	return decoder
}

// ampersand matches each &, with the rest of its escape if it has one.
var ampersand = regexp.MustCompile(`&(?:(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)?`)

// escapeAmpersands mends a part from a program that wrote "B&B" into its XML as it stood.
func (w *workbook) escapeAmpersands(part string) {
	data := w.part(part)
	if !bytes.Contains(data, []byte("&")) || bytes.Contains(data, []byte("<![CDATA[")) { // where a bare & is right
		return
	}
	w.Pkg.Store(part, ampersand.ReplaceAllFunc(data, func(match []byte) []byte {
		if len(match) == 1 {
			return []byte("&amp;")
		}
		return match
	}))
}
