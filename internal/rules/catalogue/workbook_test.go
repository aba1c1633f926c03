package catalogue

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/baton/baton/internal/base/fault"
)

// threeLots has a reserve only in D3.
func threeLots(reserve any) []byte {
	return xlsx([][]any{{"Lot", "Title", "Start", "Reserve"}, {1, "Vase", 5}, {2, "Inn", 6, reserve}, {3, "Rug", 7}})
}

const plainReserve = `<c r="D3"><v>77</v></c>`

// rewritten replaces text in a workbook's XML, as in pairs of old and new.
func rewritten(book []byte, pairs ...string) []byte {
	var out bytes.Buffer
	archive, changed := zip.NewWriter(&out), false
	for _, part := range must(zip.NewReader(bytes.NewReader(book), int64(len(book)))).File {
		before := string(must(io.ReadAll(must(part.Open()))))
		after := strings.NewReplacer(pairs...).Replace(before)
		changed = changed || after != before
		must(io.WriteString(must(archive.Create(part.Name)), after))
	}
	if !changed {
		panic("the workbook has no " + pairs[0])
	}
	must(0, archive.Close())
	return out.Bytes()
}

func withReserve(xml string) []byte { return rewritten(threeLots(77), plainReserve, xml) }

func edited(data []byte, edit func(*excelize.File) error) []byte {
	book := must(excelize.OpenReader(bytes.NewReader(data)))
	must(0, edit(book))
	return must(book.WriteToBuffer()).Bytes()
}

func withFormat(style excelize.Style, value any) []byte {
	return edited(threeLots(value), func(book *excelize.File) error {
		return book.SetCellStyle("Sheet1", "D3", "D3", must(book.NewStyle(&style)))
	})
}

func TestWorkbooksThatAreReadWhole(t *testing.T) {
	const reserved, unreserved = "1 Vase 500; 2 Inn 600 7700; 3 Rug 700", "1 Vase 500; 2 Inn 600; 3 Rug 700"
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"a bare & in a cell": {
			rewritten(threeLots(77), `<c r="B3" t="s"><v>5</v>`, `<c r="B3" t="inlineStr"><is><t>B&B &amp; spa</t></is>`),
			"1 Vase 500; 2 B&B & spa 600 7700; 3 Rug 700",
		},
		"a bare & in the shared strings": {rewritten(threeLots(77), ">Inn<", ">B&B<"), "1 Vase 500; 2 B&B 600 7700; 3 Rug 700"},
		"a number hidden by its format":  {threeLots(styled{77, ";;;"}), reserved},
		"a number shown as a dash":       {threeLots(styled{77, `"-"`}), reserved},
		"text hidden by its format":      {withFormat(excelize.Style{CustomNumFmt: new(";;;")}, "$77"), reserved},
		"a format with a word in it":     {threeLots(styled{77, `0 "dollars"`}), reserved},
		"a formula with its value":       {withReserve(`<c r="D3"><f>70+7</f><v>77</v></c>`), reserved},
		"a formula that gave nothing":    {withReserve(`<c r="D3" t="str"><f>""</f><v></v></c>`), unreserved},
		"a formula that gave zero":       {withReserve(`<c r="D3"><f>7-7</f><v>0</v></c>`), unreserved},
		"formulas that are not read": {
			rewritten(threeLots(77), `</sheetData>`, `<row r="5"><c r="F5"><f>C5*2</f></c></row></sheetData>`), reserved,
		},
		"a merged price": {
			edited(threeLots(77), func(book *excelize.File) error { return book.MergeCell("Sheet1", "D3", "D4") }), reserved + " 7700",
		},
	} {
		if lots, err := readLots(c.data, usd); summary(lots) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, summary(lots), err, c.want)
		}
	}
}

func TestWorkbooksThatAreRefusedByCell(t *testing.T) {
	uncalculated := edited(withReserve(`<c r="D3"><f>70+7</f><v>0</v></c>`), func(book *excelize.File) error {
		return book.SetCalcProps(&excelize.CalcPropsOptions{FullCalcOnLoad: new(true)})
	})
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"a date shown as 12.5":    {threeLots(styled{46154, "d.m"}), `"12.5" is not an amount but a date`},
		"a date shown as 12":      {threeLots(styled{46154, "d"}), "but a date"},
		"a built-in date":         {withFormat(excelize.Style{NumFmt: 31}, 46154), "but a date"},
		"a date stored as one":    {withReserve(`<c r="D3" t="d"><v>2026-05-12</v></c>`), "but a date"},
		"a formula with no value": {withReserve(`<c r="D3"><f>70+7</f></c>`), "no saved value"},
		"an empty value":          {withReserve(`<c r="D3"><f>70+7</f><v/></c>`), "no saved value"},
		"text with no value":      {withReserve(`<c r="D3" t="str"><f>70+7</f></c>`), "no saved value"},
		"a zero for every value":  {uncalculated, "no saved value"},
		"an error":                {withReserve(`<c r="D3" t="e"><v>#REF!</v></c>`), `the error "#REF!"`},
		"a lost string":           {withReserve(`<c r="D3" t="s"><v>99</v></c>`), "lost the cell's text"},
		"a bare <":                {withReserve(`<c r="D3" t="str"><v>1 < 2</v></c>`), "XML syntax error"},
		"a control character":     {withReserve("<c r=\"D3\" t=\"str\"><v>7\x0B7</v></c>"), "XML syntax error"},
		"cells out of order":      {withReserve(plainReserve + `<c r="C3"><v>9</v></c>`), "out of order"},
	} {
		lots, err := readLots(c.data, usd)
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), "row 3, column D") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v; want %q", name, summary(lots), err, c.want)
		}
	}
}

func TestHiddenRowsNeedAChoice(t *testing.T) {
	data := edited(threeLots(nil), func(book *excelize.File) error { return book.SetRowVisible("Sheet1", 3, false) })
	if _, reading, err := ReadLots(data, usd, Choices{}); err == nil || !strings.Contains(err.Error(), "row 3 is hidden") || reading.HiddenRows != 1 {
		t.Errorf("got %+v, %v", reading, err)
	}
	for choice, want := range map[string]string{"skip": "1 Vase 500; 3 Rug 700", "read": "1 Vase 500; 2 Inn 600; 3 Rug 700"} {
		if lots, _, err := ReadLots(data, usd, Choices{HiddenRows: choice}); summary(lots) != want {
			t.Errorf("%s: got %q, %v", choice, summary(lots), err)
		}
	}
}

func TestNoSheetOfLotsIsLostInSilence(t *testing.T) {
	live := [][]any{{"Lot", "Title", "Start", "Reserve"}, {1, "Vase", 5, 6}}
	silent := [][]any{{"Lot", "Title", "Start"}, {101, "Jug", 5}}
	if _, err := readLots(xlsx(live, silent), usd); err == nil || !strings.Contains(err.Error(), "both hold lots") {
		t.Errorf("two sheets of lots: %v", err)
	}
	donors := [][]any{{"ID", "Name"}, {1, "Ann"}}
	unnumbered := [][]any{{"Title", "Description", "Start"}, {"Vase", "Blue", 5}}
	lots, reading, err := ReadLots(xlsx(donors, unnumbered), usd, Choices{FirstNumber: 1})
	if summary(lots) != "1 Vase 500" || !slices.Equal(reading.Notes, []string{`of 2 sheets, only "Sheet2" was read`}) {
		t.Errorf("got %q, %q, %v", summary(lots), reading.Notes, err)
	}
}

func TestADateIsNoBidder(t *testing.T) {
	book := xlsx([][]any{{"Lot", "Bidder", "Amount"}, {1, 41, 5}, {2, styled{46154, "d/m"}, 6}})
	if _, err := readBids(book, usd); err == nil || !strings.Contains(err.Error(), "row 3, column B (Bidder): the cell holds a date") {
		t.Errorf("got %v", err)
	}
}
