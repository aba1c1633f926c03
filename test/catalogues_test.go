package test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/baton/baton/test/rig"
)

func TestASheetWithOtherHeaders(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	owner, dir := c.At(c.Hubs...), t.TempDir()
	lots := auctionFile(t, dir, "donated.csv", "Item name,Value,Bids from\nGarden care,1200,480\nDinner,150,60\n")

	create := []string{"auction", "create", "fete", "--lots", lots}
	owner.Fails(65, "--number-lots", create...)
	create = append(create, "--number-lots")
	owner.Fails(65, "C       Bids from  480          (not read)", create...)
	owner.Fails(65, "--column start='Their header'", create...)
	owner.Fails(64, "MEANING=HEADER", append(create, "--column", "start=")...)
	owner.Fails(64, "--lots FILE", "auction", "create", "fete", "--column", "start=C")
	owner.Fails(1, "no auction", "auction", "results", "fete")
	owner.Run(append(create, "--column", "start=Bids from")...)
	owner.Run("auction", "add", "fete", "27A", "Vase")
	owner.Run("auction", "add", "fete", "--lots", lots, "--number-lots", "--column", "start=C")
	owner.Run("auction", "start", "fete")

	book, bids := excelize.NewFile(), filepath.Join(dir, "bids.xlsx")
	auctionOK(t, book.SetSheetRow("Sheet1", "A1", &[]any{"Item #", "Paddle", "Goes up to"}))
	auctionOK(t, book.SetSheetRow("Sheet1", "A2", &[]any{1, 41, 900}))
	auctionOK(t, book.SetSheetRow("Sheet1", "A3", &[]any{2, 41, 900}))
	auctionOK(t, book.SetSheetRow("Sheet1", "A4", &[]any{29, 42, 900}))
	auctionOK(t, book.SetRowVisible("Sheet1", 3, false))
	auctionOK(t, book.SaveAs(bids))
	owner.Fails(65, "--column amount=", "auction", "import", "fete", bids)
	owner.Fails(65, "--hidden-rows skip", "auction", "import", "fete", bids, "--column", "amount=C")
	owner.Run("auction", "import", "fete", bids, "--column", "amount=C", "--hidden-rows", "skip")

	const want = "1,Garden care,open,,480.00,1\n2,Dinner,open,,,0\n27A,Vase,open,,,0\n28,Garden care,open,,,0\n29,Dinner,open,,60.00,1"
	if got := owner.Run("auction", "results", "fete"); !strings.HasSuffix(got, want) {
		t.Errorf("the results are:\n%s", got)
	}
}
