package auction

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

// The desk's reader is held to the same table, in test/browser.
func TestTheTableOfPaddles(t *testing.T) {
	var table struct {
		Paddles map[string]uint64
		Names   []string
		Refused map[string][]string // by words of the message
	}
	file, err := os.ReadFile("testdata/paddles.json")
	if err := errors.Join(err, json.Unmarshal(file, &table)); err != nil {
		t.Fatal(err)
	}
	for text, want := range table.Paddles {
		if got, err := ReadPaddle(text); got != want || err != nil {
			t.Errorf("%q is read as %d, %v; want %d", text, got, err, want)
		}
	}
	for _, name := range table.Names {
		if got, err := ReadBidder(name); got != name || err != nil {
			t.Errorf("%q is read as %q, %v", name, got, err)
		}
	}
	for want, texts := range table.Refused {
		for _, text := range texts {
			if got, err := ReadBidder(text); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
				t.Errorf("%q is read as %q, %v; want %q", text, got, err, want)
			}
		}
	}
}
