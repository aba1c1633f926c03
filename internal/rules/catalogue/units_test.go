package catalogue

import "testing"

func TestAHeaderThatCountsInOtherUnits(t *testing.T) {
	const percentages, scaled = "the header says that these are percentages", "amounts must be in USD"
	for header, want := range map[string]string{
		"Reserve (%)":              percentages,
		"Reserve %":                percentages,
		"% Reserve":                percentages,
		"Reserve [% of estimate]":  percentages,
		"Reserve (per cent)":       percentages,
		"Reserve percentage":       percentages,
		"reserve_pct":              percentages,
		"Reserve in cents":         scaled,
		"reserve_cents":            scaled,
		"Reserve (thousand)":       scaled,
		"Reserve ('000)":           scaled,
		"Reserve (x1000)":          scaled,
		"Reserve (× 100)":          scaled,
		"Reserve (m)":              scaled,
		"Reserve ($)":              "",
		"Reserve (80% of value)":   "",
		"Reserve (80 per cent)":    "",
		"Reserve (incl. 20 % VAT)": "",
		"Reserve (max 1000)":       "",
		"Köpgräns":                 "",
		"Recent reserve":           "",
	} {
		file := "Lot,Title,Start," + header + "\n1,Pen,1000,80"
		lots, _, err := ReadLots([]byte(file), usd, choosing("reserve=D"))
		if want != "" {
			wantRefusal(t, file, err, "row 1, column D ("+header+"): "+want)
		} else if summary(lots) != "1 Pen 100000 8000" {
			t.Errorf("%s: got %q, %v", header, summary(lots), err)
		}
	}

	if _, err := readLots([]byte("Lot,Title,Start (Kč)\n1,Pen,1000"), Money{"CZK", 2}); err != nil {
		t.Errorf("a currency that starts with k: %v", err)
	}
	const steps = "From,Increment (%)\n0,10"
	_, err := readSteps([]byte(steps), usd)
	wantRefusal(t, steps, err, percentages)
	if _, err := readLots([]byte("Lot,Title,Start,Reserve (%)\n1,Pen,1000,"), usd); err != nil {
		t.Errorf("an empty column of percentages: %v", err)
	}
}
