package browser

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/baton/baton/test/rig"
)

// pick chooses the option whose text starts so, once the chooser takes input.
func (s *screen) pick(selector, text string) {
	s.t.Helper()
	s.until(selector, "!e.closest('[inert]')")
	s.eval(fmt.Sprintf(`const e = document.querySelector(%q);
		e.value = [...e.options].find((option) => option.text.startsWith(%q)).value;
		e.dispatchEvent(new Event('change'))`, selector, text))
}

func TestTheDeskAsksWhatASheetLeavesOpen(t *testing.T) {
	t.Parallel()
	b := launch(t, findChromium(t), nil)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	owner := c.At(c.Stations...)
	owner.Run("auction", "create", "fete", "--lots", write(t, "lots.csv", "Lot,Title,Start\n27A,Vase,5\n"))
	desk := open(t, b, desktop, through("http://"+c.Stations[0].Address, owner.Run("auction", "desk", "fete")))
	desk.join("Auctioneer")

	book, path := excelize.NewFile(), filepath.Join(t.TempDir(), "donated.xlsx")
	for i, row := range [][]any{
		{"What we have", "Given by", "Worth", "Bids from"},
		{"Garden care for a year", markup, 1200, 480}, {"Taken back", "Bo", 90, 30}, {"Dinner for two", "Cy", 150, 60},
	} {
		desk.check(book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row))
	}
	desk.check(book.SetRowVisible("Sheet1", 3, false))
	desk.check(book.SaveAs(path))

	desk.press("#open-catalogue")
	desk.upload("#catalogue-file", path)
	desk.sees("#catalogue-note", "could be column C (Worth) or D (Bids from)")
	desk.until("#choose-start", "e.ariaInvalid === 'true'")
	desk.look("desk-columns-open")
	desk.pick("#choose-lot", "Number the lots from 28")
	desk.pick("#choose-title", "A: What we have")
	desk.pick("#choose-start", "D: Bids from (480)")
	desk.sees("#catalogue-note", "Row 3 is hidden")
	desk.until("#catalogue-add", "e.disabled")
	desk.pick("#choose-hidden-rows", "Leave out")
	desk.sees("#catalogue-note", "Read 2 lots from donated.xlsx. Left out 1 hidden row.")
	desk.sees("#catalogue-choices", "Not read: Given by, Worth")
	desk.look("desk-columns-chosen")
	desk.resize(phone, "dark")
	desk.look("desk-columns-phone")
	desk.press("#catalogue-add")
	desk.sees(`[data-lot="28"]`, "$480")
	desk.sees(`[data-lot="29"]`, "Dinner for two")
	if results := owner.Run("auction", "results", "fete"); strings.Contains(results, "Taken back") {
		t.Errorf("the hidden row was added: %s", results)
	}

	// The choices were for that file alone.
	desk.resize(desktop, "light")
	desk.press("#open-catalogue")
	desk.upload("#catalogue-file", write(t, "late.csv", "Item #,Item,Item Starting Bid\n40,Rug,15\n"))
	desk.sees("#catalogue-preview", "Lot 40: Rug")
}
