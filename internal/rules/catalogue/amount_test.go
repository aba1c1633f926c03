package catalogue

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

var (
	usd = Money{"USD", 2}
	eur = Money{"EUR", 2}
)

// The pages' reader is held to the same table, in test/browser.
func TestTheTableOfAmounts(t *testing.T) {
	var table []struct {
		Currency string
		Decimals int
		Marks    string // the writer's usual decimal mark; a case may hold for both
		Read     map[string]int64
		Refused  map[string][]string // by words of the message
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/amounts.json")), &table))
	for _, group := range table {
		m := Money{group.Currency, group.Decimals}
		marks := []byte(group.Marks)
		if len(marks) == 2 {
			marks = append(marks, 0) // then it also holds if the mark is unknown
		}
		for _, mark := range marks {
			for text, want := range group.Read {
				if got, err := (cell{text: clean(text)}).amount(m, mark); got != want || err != nil {
					t.Errorf("%q in %s, mark %q: got %d, %v; want %d", text, m.Code, mark, got, err, want)
				}
			}
			for want, texts := range group.Refused {
				for _, text := range texts {
					got, err := cell{text: clean(text)}.amount(m, mark)
					if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
						t.Errorf("%q in %s, mark %q: got %d, %v; want %q", text, m.Code, mark, got, err, want)
					}
				}
			}
		}
	}
}

func TestTheCurrencyDecidesATypedAmountOnlyIfAllItsUsersAgree(t *testing.T) {
	if got, err := ParseAmount("1,200", usd); got != 120000 {
		t.Errorf("got %d, %v", got, err)
	}
	for _, m := range []Money{eur, {"TND", 3}} {
		for _, text := range []string{"1,200", "1.200"} {
			if got, err := ParseAmount(text, m); err == nil || !strings.Contains(err.Error(), "ambiguous") {
				t.Errorf("%q in %s: got %d, %v", text, m.Code, got, err)
			}
		}
	}
}

func TestAnAmountThatAProgramSendsHasAPoint(t *testing.T) {
	tnd := Money{"TND", 3}
	for _, c := range []struct {
		text  string
		money Money
		want  int64 // 0 if it is refused
	}{
		{"12.345", tnd, 12_345},
		{"1.200", Money{"CLF", 4}, 1_2000},
		{"177,50", eur, 177_50},
		{"12,345", tnd, 0},
		{"1,200", eur, 0},
		{"1.200", eur, 0},
	} {
		if got, err := ParseSentAmount(c.text, c.money); got != c.want || (err != nil) != (c.want == 0) {
			t.Errorf("%q in %s: got %d, %v; want %d", c.text, c.money.Code, got, err, c.want)
		}
	}
}
