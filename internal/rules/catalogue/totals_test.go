package catalogue

import (
	"slices"
	"testing"

	"github.com/xuri/excelize/v2"
)

func TestASubtotalIsNoLot(t *testing.T) {
	for _, subtotal := range []string{
		"Subtotal,,100", "Sub-total:,,100", "TOTAL,-,100", ",Subtotal,100", "Furniture Total,,100", "Total for the morning,,100",
		"Zwischensumme,,100", "Subtotal,,100,USD", ",,100,,Subtotal",
	} {
		file := "Lot,Title,Start,Currency,Donor\n1,Desk,100\n" + subtotal + "\n2,Total,50\nTotal,,50\nGrand total,,150"
		for _, data := range [][]byte{[]byte(file), asWorkbook(file)} {
			lots, reading, err := ReadLots(data, usd, Choices{})
			if summary(lots) != "1 Desk 10000; 2 Total 5000" || !slices.Equal(reading.Notes, []string{"left out 2 subtotals, the first on row 3"}) {
				t.Errorf("%q: got %q, %q, %v", subtotal, summary(lots), reading.Notes, err)
			}
		}
	}
	if _, reading, err := ReadLots([]byte("Lot,Start\nDesk,100\nTotal Gym,50"), usd, Choices{}); !slices.Contains(reading.Notes, "left out 1 subtotal, the first on row 3") {
		t.Errorf("a phrase on the last row: got %q, %v", reading.Notes, err)
	}
	if bids, err := readBids([]byte("Lot,Bidder,Amount\n1,Ann,5\n1 Total,,5\n2,Total,6"), usd); len(bids) != 2 {
		t.Errorf("got %v, %v", bids, err)
	}
}

func TestARowThatMayBeASubtotal(t *testing.T) {
	for _, c := range []struct {
		file    string
		choices Choices
		want    string
	}{
		{"Lot,Title,Start\n1,Desk,100\nSubtotal,Furniture,100\n2,Vase,50", Choices{}, `row 3, column A (Lot): "Subtotal" looks like a total`},
		{"Lot,Title,Start\n1,Desk,100\nTotal,1 lot,100", Choices{}, `row 3, column A (Lot): "Total" looks like a total`},
		{"Lot,Title,Start\n1,Desk,100\n,Total Recall poster,5", Choices{}, "row 3, column A (Lot): the lot name is empty"},
		{"Title,Start\nRug,7\nDesk,100\nBed,20\nFurniture total,120\nVase,50", Choices{FirstNumber: 1}, `row 5, column A (Title): "Furniture total" looks like a total`},
	} {
		_, _, err := ReadLots([]byte(c.file), usd, c.choices)
		wantRefusal(t, c.file, err, c.want)
	}
	if lots, _, err := ReadLots([]byte("Title,Start\nDesk,100\nTotal Recall poster,5"), usd, Choices{FirstNumber: 1}); len(lots) != 2 {
		t.Errorf("got %v, %v", lots, err)
	}
}

func TestAHiddenTotalNeedsNoChoice(t *testing.T) {
	data := edited(asWorkbook("Lot,Title,Start\n1,Desk,100\nTotal,,100"), func(book *excelize.File) error {
		return book.SetRowVisible("Sheet1", 3, false)
	})
	if lots, err := readLots(data, usd); summary(lots) != "1 Desk 10000" {
		t.Errorf("got %v, %v", lots, err)
	}
}
