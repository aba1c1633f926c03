package catalogue

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

// asWorkbook saves comma-separated text as a workbook.
func asWorkbook(text string) []byte {
	var rows [][]any
	for line := range strings.SplitSeq(text, "\n") {
		var cells []any
		for value := range strings.SplitSeq(line, ",") {
			cells = append(cells, value)
		}
		rows = append(rows, cells)
	}
	return xlsx(rows)
}

func wantRefusal(t *testing.T, file string, err error, want string) {
	t.Helper()
	if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200q: got %v; want %q", file, err, want)
	}
}

func TestNoLotIsLostToAHeader(t *testing.T) {
	long := "Lot,Title\n"
	for i := range headerWithin {
		long += fmt.Sprintf("%d,Vase\n", i)
	}
	for _, c := range []struct {
		file    string
		choices Choices
		want    string
	}{
		{"Live\nLot,Title,Start\n1,Desk,100\n\nSilent\nLot,Title,Start,Buy now\n101,Hamper,20,80", Choices{}, "row 6 is a second header, which differs from that on row 2"},
		{"Title,Lot\nDesk,1\nLot,Title,Start\n101,Hamper,20", Choices{}, "row 3 is a second header"},
		{"Lot,Title,Description\n1,Desk,Oak\nLot,Title\n101,Hamper", Choices{}, "row 3 is a second header"},
		{long + "Lot,Description\n101,Hamper", Choices{}, "row 52 is a second header"},
		{"Title,Start\nDesk,100\nTitle,Start,Reserve\nVase,5,6", Choices{FirstNumber: 1}, "row 3 is a second header"},

		{"1,Desk,100\n3,Hamper,40\nLot,Title,Start\n2,Vase,50", Choices{}, "row 1 looks like one of the lots, but is above the header on row 3"},
		{"Gala\n1,Desk,100\nLot,Title,Start", Choices{}, "row 2 looks like one of the lots"},
		{"27A,Desk,\nLot,Title,Start\n2,Vase,50", Choices{}, "row 1 looks like"},
		{"Raffle,Desk,$100\nLot,Title,Start\n2,Vase,50", Choices{}, "row 1 looks like"},
		{"1\nLot\n2", Choices{}, "row 1 looks like"},
		{"Desk,100\nTitle,Start\nVase,50", Choices{FirstNumber: 1}, "row 1 looks like"},
		{"1,Desk,100\nLos,Name,Preis\n2,Vase,50", choosing("lot=A", "start=Preis"), "row 1 looks like"},
	} {
		for _, data := range [][]byte{[]byte(c.file), asWorkbook(c.file)} {
			_, _, err := ReadLots(data, usd, c.choices)
			wantRefusal(t, c.file, err, c.want)
		}
	}

	live := [][]any{{"Lot", "Title", "Start"}, {1, "Vase", 5}}
	sorted := [][]any{{101, "Jug", 5}, {"Lot", "Title", "Start"}}
	_, err := readLots(xlsx(live, sorted), usd)
	wantRefusal(t, "a second sheet with its header last", err, "both hold lots")
}

func TestNoBidOrStepIsLostToAHeader(t *testing.T) {
	for file, want := range map[string]string{
		"1,Ann,5\nLot,Bidder,Amount\n2,Zoe,6":                                 "row 1 looks like one of the bids",
		"Lot,Bidder,Amount\n1,Ann,5\nLot,Bidder,Amount,Currency\n2,Zoe,6,USD": "row 3 is a second header",
	} {
		_, err := readBids([]byte(file), usd)
		wantRefusal(t, file, err, want)
	}
	const steps = "0,1\nFrom,Step\n100,5"
	_, err := readSteps([]byte(steps), usd)
	wantRefusal(t, steps, err, "row 1 looks like one of the steps")
}

func TestTitlesAndRepeatedHeadersArePassedOver(t *testing.T) {
	const lots = "\nLot,Title,Start\n1,Desk,100\nLOT, title ,Start,\n2,Vase,50"
	noted := []string{"left out 1 row above the header, the first on row 1"}
	for title, notes := range map[string][]string{
		"Spring gala":                   nil,
		"2026":                          nil,
		"---,---,---":                   nil,
		"Spring gala, May 12, 2026":     noted,
		"Spring gala,Town hall,Page 1":  noted,
		"Printed,by Ann,12.05.2026":     noted,
		"2026-05-12,Town hall":          noted,
		"Sale number,42":                noted,
		"Spring gala,Number of lots:,2": noted,
		"Buyer's premium,on all,20%":    noted,
		"Total,,150":                    noted,
		"Lot,Item,":                     noted,
	} {
		for _, data := range [][]byte{[]byte(title + lots), asWorkbook(title + lots)} {
			got, reading, err := ReadLots(data, usd, Choices{})
			if summary(got) != "1 Desk 10000; 2 Vase 5000" || !slices.Equal(reading.Notes, notes) {
				t.Errorf("%q: got %q, %q, %v", title, summary(got), reading.Notes, err)
			}
		}
	}
}
