package catalogue

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

func choosing(columns ...string) Choices { return Choices{Columns: columns} }

// summary writes lots as "1 Vase 500", with any reserve after that.
func summary(lots []Lot) string {
	var lines []string
	for _, lot := range lots {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s %d %d", lot.ID, lot.Title, lot.Start, lot.Reserve), " 0"))
	}
	return strings.Join(lines, "; ")
}

func TestColumnsThatAreClear(t *testing.T) {
	for _, c := range []struct {
		file    string
		choices Choices
		want    string
	}{
		{"Item #,Item Name,Value,Item Starting Bid\n7,Vase,90,40", Choices{}, "7 Vase 4000"},
		{"Item #,Item,Min. bid\n7,Vase,40", Choices{}, "7 Vase 4000"},
		{"#,Name,Item name,Opening bid,Item reserve\n7,Ann,Vase,40,50", Choices{}, "7 Vase 4000 5000"},
		{"Lot N°,Title,Donor\n7,Vase,Ann", Choices{}, "7 Vase 0"},
		{"Lot,Title,Phone,Received\n7,Vase,555-0100,2030-01-02", Choices{}, "7 Vase 0"},
		{"no,Number,Title,Start\n,7,Vase,40", Choices{}, "7 Vase 4000"},
		{"Lot,Title,Start,Starting bid\n7,Vase,,40", Choices{}, "7 Vase 4000"},
		{"Lot,Title,Start\n-,,-\n7,Vase,40\n=====,———,___\n8,Jug,--", Choices{}, "7 Vase 4000; 8 Jug 0"},
		{"Lot,Title,Start,Paid\n-,,-,0\n7,Vase,40,0", Choices{}, "7 Vase 4000"},
		{"| Lot | Title | Start |\n|---|:---|---:|\n| 7 | Vase | 40 |", Choices{}, "7 Vase 4000"},

		{"Lot,Title,Value,Bids from\n7,Vase,90,40", choosing("start=bids  FROM"), "7 Vase 4000"},
		{"Lot,Title,Value,Bids from\n7,Vase,90,40", choosing("StartPrice=d"), "7 Vase 4000"},
		{"Lot,Title,Value\n7,Vase,90", choosing("start=none"), "7 Vase 0"},
		{"Lot,Title,Start,Agreed\n7,Vase,90,40", choosing("start=Agreed"), "7 Vase 4000"},
		{"Lot,Title,Reserve\n7,Vase,40", choosing("start=Reserve"), "7 Vase 4000"},
		{"Lot,Title,D,C\n7,Vase,90,40", choosing("start=C", "reserve=column C"), "7 Vase 4000 9000"},
		{"Basar\nLos;Bezeichnung;Startpreis\n7;Vase;40,50", choosing("lot=Los", "title=Bezeichnung", "start=Startpreis"), "7 Vase 4050"},
		{"Basar\nLos;Bezeichnung;Startpreis;Versand\n7;Vase;40,50;no", choosing("lot=A", "title=B", "start=C"), "7 Vase 4050"},
		{"Title,Start,Shipped\nVase,40,no\n\nJug,0,yes\nTotal,40,", Choices{FirstNumber: 28}, "28 Vase 4000; 29 Jug 0"},
		{"Donor,Title,Start\nAnn,Vase,40\nTotal,,40", Choices{FirstNumber: 1}, "1 Vase 4000"},
	} {
		if lots, _, err := ReadLots([]byte(c.file), usd, c.choices); summary(lots) != c.want {
			t.Errorf("%q with %v: got %q, %v; want %q", c.file, c.choices, summary(lots), err, c.want)
		}
	}
}

func TestColumnsThatAreInDoubt(t *testing.T) {
	for _, c := range []struct {
		file       string
		choices    Choices
		open, want string
	}{
		{"Lot,Title,Value,Bids from\n7,Vase,90,40", Choices{}, "start", "no start price was read, but it could be column C (Value) or D (Bids from)"},
		{"Lot,Title,Ask\n7,Vase,tbd\n8,Jug,from $25\n9,Rug,ask Ann", Choices{}, "start", "column C (Ask)"},
		{"Lot,Title,Ask,Or\n7,Vase,1.2E+03,about 25", Choices{}, "start", "column C (Ask) or D (Or)"},
		{"Lot,Title,\n7,Vase,40", Choices{}, "start", "could be column C"},
		{"Lot,Title,Start,Agreed\n7,Vase,-,40", Choices{}, "start", "column D (Agreed)"},
		{"Lot,Title,Price,First bid\n7,Vase,90,40", Choices{}, "start", "the start price could be column C (Price) or D (First bid)"},
		{"Lot,What,Start\n7,Vase,40", Choices{}, "title", "no title was read, but it could be column B (What)"},
		{"Lot,Name,Item,Start\n7,Ann,Vase,40", Choices{}, "title", "column B (Name) or C (Item)"},
		{"Lot,Title,Start,Secret reserve,Win it now\n7,Vase,40,50,90", Choices{}, "reserve buy-now", "no reserve was read"},
		{"Title,Start\nVase,40", Choices{}, "lot", "the header has no lot column"},
		{"Title,Start,no\nVase,40,", Choices{}, "lot", "no lot column"},
		{"Title,Start,yes,no\nVase,40,3,1\nJug,5,2,2", Choices{}, "lot", "no lot column"},
		{"Los;Bezeichnung;Startpreis\n7;Vase;40", Choices{}, "lot title start", "no lot column"},
		{"Lot,Title,Start\n7,Vase,40", choosing("start=Ask"), "start", `the header has no "Ask"`},
		{"Lot,Title,Start\n7,Vase,40", choosing("start=Z"), "start", `the header has no "Z"`},
		{"Lot,Title,Bid,Bid\n7,Vase,40,50", choosing("start=Bid"), "start", "choose the start column by its letter"},
		{"Lot,Title,Start\n7,Vase,40", choosing("lot=none"), "lot", "no lot column"},
		{"Lot,Title,Ask (cents)\n7,Vase,40", choosing("start=C"), "", "amounts must be in USD"},
		{"Title,Start\nTravel,\nA week away,40", Choices{FirstNumber: 1}, "", "row 2 has one cell, like a heading"},
		{"Title,Start\nVase,40\nSubtotal,40\nJug,5", Choices{FirstNumber: 1}, "", "row 3, column A (Title)"},
	} {
		lots, reading, err := ReadLots([]byte(c.file), usd, c.choices)
		if lots != nil || !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), c.want) || strings.Join(reading.Open, " ") != c.open {
			t.Errorf("%q with %v: got %v, open %q, %v; want open %q, %q", c.file, c.choices, lots, reading.Open, err, c.open, c.want)
		}
	}
}

func TestAReadingShowsEachColumn(t *testing.T) {
	_, reading, _ := ReadLots([]byte("Item #,,Title,Value,Notes\n7,,\"Blue\nvase\",,\n8,,Jug,90,"), usd, Choices{})
	want := []Column{{"A", "Item #", "7", "lot"}, {"C", "Title", "Blue vase", "title"}, {"D", "Value", "90", ""}, {"E", "Notes", "", ""}}
	if !reflect.DeepEqual(reading.Columns, want) {
		t.Errorf("got %v", reading.Columns)
	}
	_, reading, _ = ReadLots([]byte("Lot,Title,Start\n7,Vase,40\n8,Jug,"), usd, Choices{})
	if want := []string{"no start price for 1 lot, the first on row 3"}; !slices.Equal(reading.Notes, want) {
		t.Errorf("got %q", reading.Notes)
	}
	_, reading, _ = ReadLots([]byte("Lot,Description,Start\n7,A blue vase,40"), usd, Choices{})
	if want := []string{"no lot has a title"}; !slices.Equal(reading.Notes, want) {
		t.Errorf("got %q", reading.Notes)
	}
}

func TestChoicesThatMakeNoSense(t *testing.T) {
	for _, choices := range []Choices{
		choosing("start"), choosing("start="), choosing("colour=B"), choosing("start=B", "start=C"),
		{Columns: []string{"lot=A"}, FirstNumber: 1}, {HiddenRows: "yes"},
	} {
		if _, _, err := ReadLots([]byte("Lot,Title,Start\n7,Vase,40"), usd, choices); !errors.Is(err, fault.Usage) {
			t.Errorf("%v: got %v", choices, err)
		}
	}
}

func TestCharitiesSheets(t *testing.T) {
	const dir = "../../../../shared/cases/catalogues/"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the charities' sheets are not part of the repository:", err)
	}
	for _, c := range []struct {
		file, open, choice, lot string
		start                   int64
	}{
		{"start-price.csv", "title", "title=B", "101", 48000},
		{"tally-column.csv", "title start", "title=B start=none", "A1", 0},
		{"dash-row.csv", "", "", "1", 25000},
	} {
		data := must(os.ReadFile(dir + c.file))
		if _, reading, err := ReadLots(data, usd, Choices{}); strings.Join(reading.Open, " ") != c.open {
			t.Errorf("%s: open %q, %v", c.file, reading.Open, err)
		}
		lots, _, err := ReadLots(data, usd, choosing(strings.Fields(c.choice)...))
		if len(lots) != 1 || lots[0].ID != c.lot || lots[0].Start != c.start || lots[0].Title == "" {
			t.Errorf("%s: got %v, %v", c.file, lots, err)
		}
	}
}
