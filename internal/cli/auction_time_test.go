package cli

import (
	"strings"
	"testing"
	"time"
)

func TestClosingTimes(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2030, 6, 1, 12, 0, 0, 0, zone)
	for text, want := range map[string]string{
		"90":                        "1m30s",
		"2h":                        "2h0m0s",
		"21:30":                     "2030-06-01T19:30:00Z",
		" 2030-12-01  21:30:15":     "2030-12-01T20:30:15Z",
		"2030-10-27T01:59":          "2030-10-26T23:59:00Z",
		"2030-10-27 03:00":          "2030-10-27T02:00:00Z",
		"2030-10-27T02:30:00+01:00": "2030-10-27T01:30:00Z",
		"2030-10-27 02:30 +0200":    "2030-10-27T00:30:00Z",
		"2030-10-27t02:30:00.000z":  "2030-10-27T02:30:00Z",
		"2030-10-27 02:30":          "ambiguous",
		"2030-10-27 02:00":          "ambiguous",
		"2030-03-31 02:30":          "does not exist",
		"01/02/2030 21:30":          "not a closing time",
		"2030-06-01":                "not a closing time",
		"2030-06-01 21:30 CST":      "not a closing time",
		"0":                         "not a closing time",
	} {
		closing, err := parseClosing(text, now)
		got := closing.After.String()
		if err != nil {
			got = err.Error()
		} else if !closing.At.IsZero() {
			got = closing.At.UTC().Format(time.RFC3339)
		}
		if got != want && (err == nil || !strings.Contains(got, want)) {
			t.Errorf("%q gives %s, not %s", text, got, want)
		}
	}
}
