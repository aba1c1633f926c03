package catalogue

import (
	"fmt"
	"testing"
)

func TestAListOfPledgesIsNeverTakenForOneAmount(t *testing.T) {
	for text, want := range map[string]string{
		"50; 100; 1,000": "[5000 10000 100000]", "$50, $100": "[5000 10000]", "12.50|25/50": "[1250 2500 5000]", "50": "[5000]", "1,000;": "[100000]", "": "[]",
		"50,100,250": "refused", "100 250": "refused", "25,50": "refused", "50; lots": "refused",
	} {
		lots, _, err := ReadLots(fmt.Appendf(nil, "Lot,Title,Pledges\n1,Roof,%q\n2,Door,5\n", text), Money{"USD", 2}, Choices{})
		got := "refused"
		if err == nil {
			got = fmt.Sprint(lots[0].Pledges)
		}
		if got != want {
			t.Errorf("%q gives %s, not %s (%v)", text, got, want, err)
		}
	}
}

func TestANameOrATelephoneNumberStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"07700900123": "'07700900123", "+44 20 7946 0000": "'+44 20 7946 0000", "3/4": "'3/4", "1E5": "'1E5", "=1+1": "'=1+1",
		"1.10": "'1.10", "1,10": "'1,10", "1.2.3": "'1.2.3", "7.": "'7.", "1:10": "'1:10", "1.5E+3": "'1.5E+3", "(5)": "'(5)",
		"1 3/4": "'1 3/4", "2024-05": "'2024-05", "5/2024": "'5/2024", "3 May": "'3 May", "MAR1": "'MAR1",
		"May": "May", "27A": "27A", "1 27A 90": "1 27A 90", "1.10 1.1": "1.10 1.1",
		"41": "41", "Zoë": "Zoë", "555-0100": "555-0100",
	} {
		if got := Text(text); got != want {
			t.Errorf("%q is written as %q, not %q", text, got, want)
		}
	}
}
