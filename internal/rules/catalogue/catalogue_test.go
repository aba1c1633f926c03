package catalogue

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
)

const (
	commas = `LotNum,Title,Description,LowEst,HighEst,StartPrice,Reserve Price,Buy Now Price,ImageFile.1,ImageFile.2,Consignor
1,Café table,"Oak, 1920s
One leg ""repaired""","1,000","1,500",177.50,"1,200",,a.jpg,b.jpg,Ann
27A,12" record,,,,5,,19.99,,,Bo
`
	semicolons = "Spring sale\r\n;;;\r\n LOT NO. ;title;DESCRIPTION;Low estimate;High estimate;Starting bid (€);reserve in EUR;Buy it now;Photo 1;Photo 2\r\n" +
		"1;Café table;\"Oak, 1920s\r\nOne leg \"\"repaired\"\"\";1.000 €;1.500 €;177,50 €;1.200;-;a.jpg;b.jpg\r\n\r\n" +
		"27A;12\" record;;;;5;;19,99\r\nTotal;;;;;182,50\r\n"
)

var sample = []Lot{
	{ID: "1", Title: "Café table", Description: "Oak, 1920s\nOne leg \"repaired\"", LowEstimate: 100000, HighEstimate: 150000, Start: 17750, Reserve: 120000, Images: []string{"a.jpg", "b.jpg"}},
	{ID: "27A", Title: `12" record`, Start: 500, BuyNow: 1999},
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// withNoChoices is a reader as a first try uses it.
func withNoChoices[T any](read func([]byte, Money, Choices) ([]T, Reading, error)) func([]byte, Money) ([]T, error) {
	return func(data []byte, m Money) ([]T, error) {
		rows, _, err := read(data, m, Choices{})
		return rows, err
	}
}

var readLots, readBids, readSteps = withNoChoices(ReadLots), withNoChoices(ReadBids), withNoChoices(ReadSteps)

func encoded(e encoding.Encoding, text string) []byte {
	return must(e.NewEncoder().Bytes([]byte(text)))
}

// styled is a number with a format.
type styled struct {
	value  float64
	format string
}

func xlsx(sheets ...[][]any) []byte {
	book := excelize.NewFile()
	for n, rows := range sheets {
		name := fmt.Sprint("Sheet", n+1)
		must(book.NewSheet(name))
		for y, cells := range rows {
			for x, value := range cells {
				at := must(excelize.CoordinatesToCellName(x+1, y+1))
				if s, ok := value.(styled); ok {
					must(0, book.SetCellStyle(name, at, at, must(book.NewStyle(&excelize.Style{CustomNumFmt: &s.format}))))
					value = s.value
				}
				must(0, book.SetCellValue(name, at, value))
			}
		}
	}
	return must(book.WriteToBuffer()).Bytes()
}

func sampleWorkbook() []byte {
	return xlsx([][]any{{"Notes for the porters"}}, [][]any{
		{"Spring sale"},
		{},
		{"Lot #", "Name", "Description", "LowEst", "HighEst", "Start", "Reserve", "Buy now", "Image", "Image 2"},
		{1, "Café table", sample[0].Description, 1000, "1.500,00", styled{177.5, "0"}, styled{1200, `#,##0.00\ [$€-407]`}, nil, "a.jpg", "b.jpg"},
		{"27A", `12" record`, nil, nil, nil, 5, styled{0, `_("€"* #,##0_);_("€"* \(#,##0\);_("€"* "-"_)`}, 19.990000000000002},
	})
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	tabs := strings.ReplaceAll(semicolons, ";", "\t")
	for name, c := range map[string]struct {
		data []byte
		rows [2]int
	}{
		"commas":          {[]byte(commas), [2]int{2, 3}},
		"byte-order mark": {[]byte("\uFEFF" + commas), [2]int{2, 3}},
		"old Mac":         {[]byte(strings.ReplaceAll(commas, "\n", "\r")), [2]int{2, 3}},
		"decomposed":      {[]byte(strings.ReplaceAll(commas, "é", "e\u0301")), [2]int{2, 3}},
		"no-break space":  {[]byte(strings.ReplaceAll(commas, " ", "\u00A0")), [2]int{2, 3}},
		"exponent":        {[]byte(strings.ReplaceAll(commas, "177.50", "1.7750E+02")), [2]int{2, 3}},
		"Windows-1252":    {encoded(charmap.Windows1252, semicolons), [2]int{4, 6}},
		"UTF-16":          {encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), tabs), [2]int{4, 6}},
		"xlsx":            {sampleWorkbook(), [2]int{4, 5}},
	} {
		want := []Lot{sample[0], sample[1]}
		want[0].Row, want[1].Row = c.rows[0], c.rows[1]
		if got, err := readLots(c.data, eur); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestRefusedCatalogues(t *testing.T) {
	priced := func(start any) string { return string(xlsx([][]any{{"Lot", "Start"}, {1, start}})) }
	sheet := [][]any{{"Lot", "Title"}, {1, "Vase"}}
	for _, c := range [][2]string{
		{"", "the file is empty"},
		{"1,Vase,5\n", "found no header"},
		{"Title,Start\nVase,5\n", "row 1: the header has no lot column"},
		{"Lot,Title\n", "no lots below the header"},
		{"Lot,Start,StartPrice\n1,2,3\n", "row 1, column C (StartPrice): column B means the same"},
		{"Lot,Start (EUR)\n1,2\n", "row 1, column B (Start (EUR)): amounts must be in USD"},
		{"Lot,Start (cents)\n1,2\n", "amounts must be in USD"},
		{"Lot,Start,Currency\n1,2,GBP\n", `row 2, column C (Currency): "GBP" is not`},
		{"Lot,Title\n27A,a\n\n27a,b\n", `row 4, column A (Lot): lot "27a" is also on row 2`},
		{"Lot,Title\n,Vase\n", "the lot column, A (Lot), is empty"},
		{"Lot,Title\n1,Jug\n,Vase\n", "row 3, column A (Lot): the lot name is empty"},
		{"Lot,Title\n1,Jug\n-,Vase\n", `row 3, column A (Lot): "-" names no lot`},
		{"Lot,Title\n1,Vase\nPrinted on Monday\n", "row 3, column B (Title)"},
		{"Lot,Start\n1,1,200\n", "row 2, column C: the row has more cells"},
		{"Lot,Start\n1,5\n2,10.005\n", `row 3, column B (Start): "10.005"`},
		{"Lot,Start\n1,1.23457E+11\n", "not an amount"},
		{"Lot,Title\n1,Va\x00se\n", "line 2 has a NUL byte"},
		{"Lot;Start\n1;1.200\n", "ambiguous"},
		{"Lot;Start\n1;1,200\n", "ambiguous"},
		{"Lot;Start\n1;1,50\n2;1.50\n3;1.200\n", "row 4, column B (Start): \"1.200\" is ambiguous"},
		{"Lot,Low,High\n1,20,10\n", "row 2, column C (High): the high estimate is below"},
		{"Lot,Title\n1,\"Vase\n2,Jug\n", "row 2, column B: a quote opens"},
		{"Lot,Title\n1,\"Vase\n2,\"Jug\"\n", "row 2, column B: a quote opens"},
		{"Lot,Title\n1,Café crème\n2,Caf\xe9\n", "line 3 is not in the encoding"},
		{"\uFEFFLot,Title\n1,Caf\xe9\n", "line 2 is not in the encoding"},
		{string(encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), commas)), "save it again as CSV UTF-8"},
		{"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "not a spreadsheet"},
		{"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", "save it as .xlsx"},
		{priced(5)[:500], "cannot read the workbook"},
		{priced(1.234), "too many decimals"},
		{priced(styled{10.005, "0.00"}), `"10.005" has too many decimals`},
		{priced(styled{-5, "0;(0)"}), "negative"},
		{priced(styled{5, `[$£-809]0`}), "not in USD"},
		{priced(styled{45000, "d-mmm"}), "not an amount"},
		{priced(styled{45000, "yyyy-mm-dd"}), "not an amount"},
		{priced(styled{45000, "dd.mm.yyyy"}), "not an amount"},
		{priced(styled{0.5, "0%"}), "not an amount"},
		{priced(true), "not an amount"},
		{string(xlsx(sheet, sheet)), `sheets "Sheet1" and "Sheet2" both hold lots`},
	} {
		if lots, err := readLots([]byte(c[0]), usd); lots != nil || !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.60q: got %v, %v; want %q", c[0], lots, err, c[1])
		}
	}
}

func TestCurrencyFormatsOfWorkbooks(t *testing.T) {
	for _, format := range []string{
		"General", "@", "#,##0", `"$"#,##0.00_);[Red]\("$"#,##0.00\)`, `[$$-409]#,##0.00;[RED]\-[$$-409]#,##0.00`, `#,##0.00\ [$USD]`,
		`_("$"* #,##0.00_);_("$"* \(#,##0.00\);_("$"* "-"??_);_(@_)`, `_-* #,##0.00_-;\-* #,##0.00_-;_-* "-"??_-;_-@_-`,
	} {
		lots, err := readLots(xlsx([][]any{{"Lot", "Start", "Reserve"}, {1, styled{1234.5, format}, styled{0, format}}}), usd)
		if err != nil || lots[0].Start != 123450 || lots[0].Reserve != 0 {
			t.Errorf("%s: got %v, %v", format, lots, err)
		}
	}
}

func TestLimits(t *testing.T) {
	text := []byte("Lot,Title\n")
	for i := range MaxLots {
		text = fmt.Appendf(text, "%d,x\n", i)
	}
	if lots, err := readLots(text, usd); len(lots) != MaxLots {
		t.Errorf("got %d lots, %v", len(lots), err)
	}
	if _, err := readLots(append(text, "last,x"...), usd); !errors.Is(err, fault.TooLarge) {
		t.Errorf("one lot too many: %v", err)
	}
	if _, err := readLots([]byte("Lot,Title\n1,Vase"+strings.Repeat(",", maxColumns)), usd); !errors.Is(err, fault.TooLarge) {
		t.Errorf("too many columns: %v", err)
	}
	var swollen bytes.Buffer
	archive := zip.NewWriter(&swollen)
	must(archive.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", Method: zip.Deflate, UncompressedSize64: maxUnzipped + 1}))
	must(0, archive.Close())
	if _, err := readLots(swollen.Bytes(), usd); err == nil || !strings.Contains(err.Error(), "unzip size exceeds") {
		t.Errorf("a workbook too large to unzip: %v", err)
	}
}

func TestBidsAndSteps(t *testing.T) {
	bids, err := readBids([]byte("Paddle\tName\tLot\tMax bid\n=\"007\"\tAnn\t27A\t$1,200\n"), usd)
	if want := []Bid{{2, "27A", "007", 120000}}; !reflect.DeepEqual(bids, want) {
		t.Errorf("got %v, %v", bids, err)
	}
	bids, err = readBids([]byte("Item #,Bidder #,Bid\n7,\"2,000\",20.0\n"), usd)
	if want := []Bid{{2, "7", "2,000", 2000}}; !reflect.DeepEqual(bids, want) {
		t.Errorf("got %v, %v", bids, err)
	}
	if _, err := readBids([]byte("lot,bidder,amount\n1,ann,\n"), usd); err == nil || !strings.Contains(err.Error(), "row 2, column C (amount)") {
		t.Errorf("a bid with no amount: %v", err)
	}
	steps, err := readSteps([]byte("From;To;Increment\n0;99,99;0,50\n100;;5\n"), eur)
	if want := []Step{{0, 50}, {10000, 500}}; !reflect.DeepEqual(steps, want) {
		t.Errorf("got %v, %v", steps, err)
	}
	for text, want := range map[string]string{"from,step\n5,1\n5,2\n": "row 3, column A", "from,step\n0,0\n": "row 2, column B"} {
		if _, err := readSteps([]byte(text), usd); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestExportedTextIsNoFormulaAndReadsBack(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@A1": "'@A1", "'=1": "''=1", `="a"`: `'="a"`, "a;=1": "a;'=1",
		"Vase": "Vase", "'Tis": "'Tis", "A-1": "A-1", `"Iris" print`: `"Iris" print`,
	} {
		if got := Cell(text); got != want {
			t.Errorf("Cell(%q) = %q, want %q", text, got, want)
		}
		var file bytes.Buffer
		must(0, csv.NewWriter(&file).WriteAll([][]string{{"lot", "title"}, {Cell(text), Cell(text)}}))
		if lots, err := readLots(file.Bytes(), usd); err != nil || lots[0].ID != text || lots[0].Title != text {
			t.Errorf("%q read back as %v, %v", text, lots, err)
		}
	}
	if got := Cell("\t\r =1"); got != "'\t\r =1" {
		t.Errorf("a formula after blanks became %q", got)
	}
}

func TestEbayHistories(t *testing.T) {
	const dir = "../../../../shared/data/"
	data, err := os.ReadFile(dir + "ebay-lots.csv")
	if err != nil {
		t.Skip("the eBay histories are not part of the repository:", err)
	}
	if lots, err := readLots(data, usd); len(lots) != 479 || lots[0].Start != 9900 {
		t.Errorf("got %d lots, %v", len(lots), err)
	}
	if bids, err := readBids(must(os.ReadFile(dir+"ebay-bids.csv")), usd); len(bids) != 7870 || bids[0].Amount != 17500 {
		t.Errorf("got %d bids, %v", len(bids), err)
	}
}

func FuzzReadLots(f *testing.F) {
	seeds := [][]byte{[]byte(commas), []byte(semicolons), encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), commas), sampleWorkbook()}
	fuzzing.Run(f, 800, seeds, func(t *testing.T, data []byte) {
		lots, err := readLots(data, eur)
		if (err == nil) == (len(lots) == 0) || err != nil && fault.CodeOf(err) == fault.Internal {
			t.Fatalf("got %v, %v", lots, err)
		}
		for _, lot := range lots {
			if lot.ID == "" || min(lot.Start, lot.Reserve, lot.BuyNow, lot.LowEstimate, lot.HighEstimate) < 0 || unguard(Cell(lot.Title)) != lot.Title {
				t.Fatalf("got %+v", lot)
			}
		}
	})
}
