package timetable

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
)

func TestTheTimesOfALine(t *testing.T) {
	// Each row has a moment, and then the times that follow it.
	for _, row := range [][3]string{
		{"30 2 * * *", "", "2030-06-01T02:30:00Z 2030-06-02T02:30:00Z"},
		{" 0\t9 * * MON-FRI\n", "Asia/Kolkata", "2030-06-01T00:00:00Z 2030-06-03T09:00:00+05:30"},
		{"0 0 13 * 5", "UTC", "2030-06-08T00:00:00Z 2030-06-13T00:00:00Z 2030-06-14T00:00:00Z"},
		{"0 0 * * 7", "UTC", "2030-06-01T00:00:00Z 2030-06-02T00:00:00Z"},
		{"*/20 * * * * *", "UTC", "2030-06-01T00:00:41Z 2030-06-01T00:01:00Z 2030-06-01T00:01:20Z"},
		{"@every 90s", "UTC", "2030-06-01T00:00:00Z 2030-06-01T00:01:30Z"},
		{"0 0 29 2 *", "Europe/Berlin", "2037-06-01T00:00:00Z 2040-02-29T00:00:00+01:00 2044-02-29T00:00:00+01:00"},
		{"@DAILY", "Europe/Berlin", "2040-12-30T12:00:00Z 2040-12-31T00:00:00+01:00 2041-01-01T00:00:00+01:00 2041-01-02T00:00:00+01:00"},
		// The clocks go forward.
		{"15,30 2 * * *", "Europe/Berlin", "2030-03-30T12:00:00Z 2030-03-31T03:00:00+02:00 2030-04-01T02:15:00+02:00"},
		{"30 * * * *", "Europe/Berlin", "2030-03-31T01:30:00+01:00 2030-03-31T03:30:00+02:00"},
		{"@daily", "America/Santiago", "2025-09-06T12:00:00Z 2025-09-07T01:00:00-03:00 2025-09-08T00:00:00-03:00"},
		// The clocks go back.
		{"30 2 * * *", "Europe/Berlin", "2030-10-26T12:00:00Z 2030-10-27T02:30:00+02:00 2030-10-28T02:30:00+01:00"},
		{"30 2 * * *", "Europe/Berlin", "2030-10-27T02:10:00+01:00 2030-10-28T02:30:00+01:00"},
		{"0 3 * * *", "Europe/Berlin", "2030-10-26T12:00:00Z 2030-10-27T03:00:00+01:00"},
		{"0 * * * *", "Europe/Berlin", "2030-10-27T01:00:00+02:00 2030-10-27T02:00:00+02:00 2030-10-27T02:00:00+01:00 2030-10-27T03:00:00+01:00"},
	} {
		table, err := Parse(row[0], row[1])
		if err != nil {
			t.Fatal(err)
		}
		var at time.Time
		for i, text := range strings.Fields(row[2]) {
			want, err := time.Parse(time.RFC3339, text)
			if got := table.Next(at); err != nil || (i > 0 && !got.Equal(want)) {
				t.Errorf("%q in %s gives %v after %v; want %s", row[0], row[1], got, at, text)
			}
			at = want
		}
	}
}

func TestWhatIsNoLineOrZoneIsRefusedByName(t *testing.T) {
	for _, line := range []string{"", "30 2", "61 * * * *", "0 0 30 2 *", "*/0 * * * *", "30 2 * * * backup.sh", "@reboot", "@manual", "@every 1ms", "TZ=UTC 0 2 * * *"} {
		if _, err := Parse(line, ""); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), `"`+line+`"`) {
			t.Errorf("%q gave %v", line, err)
		}
	}
	for _, zone := range []string{"Mars/Olympus", "Local", "../etc"} {
		if _, err := Parse("@daily", zone); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), zone) {
			t.Errorf("%q gave %v", zone, err)
		}
	}
}

func TestAnIntervalHasALimit(t *testing.T) {
	if _, err := Parse("@every 876000h", ""); err != nil {
		t.Error(err)
	}
	for _, line := range []string{"@every 876000h1s", "@every 2100000h"} {
		if _, err := Parse(line, ""); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), "the limit is 100 years") {
			t.Errorf("%q gave %v", line, err)
		}
	}
}
