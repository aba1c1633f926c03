package catalogue

import "testing"

func TestAStraySeparatorMovesNoValue(t *testing.T) {
	const priced, described = "Lot,Title,Start,Reserve\n", "Lot,Title,Description,Start,Reserve\n"
	for file, want := range map[string]string{
		priced + "1,Desk,1,200,\n2,Vase,50,\n3,Rug,40,60":       "row 2, column C (Start): the row has 5 cells, not 4, so the ',' after this one may be a stray",
		priced + "1,Desk,1,200,\n2,Vase,2,500,":                 "row 2, column C (Start): the row has 5 cells, not 4",
		priced + "1,Desk,50,,\n2,Vase,1,200,,":                  "row 3, column C (Start): the row has 6 cells, not 5",
		priced + "1,Desk,$1,200.50,\n2,Vase,50":                 "row 2, column C (Start)",
		priced + "1,Desk,17,50,\n2,Vase,50,":                    "row 2, column C (Start)",
		priced + "1,Desk,,100,\n2,Vase,50,":                     "row 2, column C (Start)",
		priced + "1,Desk, 1920,100,\n2,Vase,50,":                "row 2, column B (Title)",
		priced + "1,Desk,1,000\n2,Vase,50":                      `row 2, column C (Start): the comma in "1,000" makes two cells`,
		described + "1,Desk,oak,,100,\n2,Vase,,50,":             "row 2, column B (Title)",
		"Lot,Title,Value,Start\n1,Desk,1,200,\n2,Vase,50,5":     "row 2, column C (Value)",
		"Lot;Title;Pledges;Start\n1;Fund;50;100;\n2;Roof;20;":   "row 2, column C (Pledges): the row has 5 cells, not 4, so the ';'",
		"Lot\tStart\tReserve\n1\t\t100\t\n2\t50\t\n3\t40\t60\n": "row 2, column B (Start)",
	} {
		_, err := readLots([]byte(file), usd)
		wantRefusal(t, file, err, want)
	}
	const bids = "Lot,Bidder,Amount,Notes\n1,41,1,200,\n2,42,50,"
	_, err := readBids([]byte(bids), usd)
	wantRefusal(t, bids, err, "row 2, column C (Amount)")
	const steps = "From,Step,Notes\n0,5,\n1,200,50,"
	_, err = readSteps([]byte(steps), usd)
	wantRefusal(t, steps, err, "row 3, column A (From)")
}

func TestSeparatorsAtTheEndOfARowDoNoHarm(t *testing.T) {
	for _, file := range []string{
		"Lot,Title,Start,Reserve\n1,Desk,100,200\n2,Vase,50",
		"Lot,Title,Start,Reserve,\n1,Desk,100,200,\n2,Vase,50,,",
		"Lot,Title,Start,Reserve\n1,Desk,100,200,\n2,Vase,50,,",
		"Lot,Title,Start,Reserve\n1,Desk,100,200\n2,Vase,50,,,",
		"Lot,Title,Start,Reserve\n1,Desk,100.00,200.00,\n2,Vase,50,",
		"Lot, Title, Start, Reserve\n1, Desk, 100, 200\n2, Vase, 50,,",
		"Lot;Title;Start;Reserve\n1;Desk;100;200;\n2;Vase;50;",
		"Lot,Title,Description,Start,Reserve\n1,Desk,Oak,100,200,\n2,Vase,Blue,50,,",
		"Lot,Title,Start,Reserve,Donor,Notes\n1,Desk,100.00,200.00,Ann,fragile,\n2,Vase,50,,,",
	} {
		if lots, err := readLots([]byte(file), usd); summary(lots) != "1 Desk 10000 20000; 2 Vase 5000" {
			t.Errorf("%q: got %q, %v", file, summary(lots), err)
		}
	}
	if bids, err := readBids([]byte("Lot,Bidder,Amount\n1,41,200,\n2,42,50"), usd); len(bids) != 2 {
		t.Errorf("got %v, %v", bids, err)
	}
}
