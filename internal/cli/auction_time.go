package cli

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // or a machine with no zone files would take every local time for UTC

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
)

// parseClosing reads a duration, a time with an offset, or a local time in now's zone. A time alone is today's.
func parseClosing(text string, now time.Time) (baton.Closing, error) {
	if text == "" {
		return baton.Closing{}, nil
	}
	var after duration
	if after.Set(text) == nil && after > 0 {
		return baton.Closing{After: time.Duration(after)}, nil
	}
	plain := strings.Join(strings.Fields(strings.Replace(strings.ToUpper(text), "T", " ", 1)), " ")
	for _, clock := range []string{"15:04:05", "15:04"} {
		layout := time.DateOnly + " " + clock
		for _, zone := range []string{"Z07:00", " Z07:00", "Z0700", " Z0700"} {
			if at, err := time.Parse(layout+zone, plain); err == nil {
				return baton.Closing{At: at}, nil
			}
		}
		for _, dated := range []string{plain, now.Format(time.DateOnly) + " " + plain} {
			if wall, err := time.Parse(layout, dated); err == nil {
				return localClosing(wall, now.Location())
			}
		}
	}
	return baton.Closing{}, fault.Invalid.Errorf("%q is not a closing time; write a duration such as 90m, a local time such as \"2030-06-01 21:30\", "+
		"or one with its offset, such as 2030-06-01T21:30+02:00", text)
}

// localClosing finds the one moment at which a zone's clocks read what wall reads in UTC.
func localClosing(wall time.Time, zone *time.Location) (baton.Closing, error) {
	// Any offset that could apply is in force at some time within a day of it. One counts if it is in force at the moment that it gives.
	var moments []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 0, 24 * time.Hour} {
		_, offset := wall.Add(near).In(zone).Zone()
		at := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		_, then := at.Zone()
		if then == offset && !slices.ContainsFunc(moments, at.Equal) {
			moments = append(moments, at)
		}
	}
	shown := wall.Format(time.DateTime)
	switch len(moments) {
	case 0:
		return baton.Closing{}, fault.Invalid.Errorf("the local time %s does not exist, since the clocks go forward then; choose another, or give its offset", shown)
	case 1:
		return baton.Closing{At: moments[0]}, nil
	default:
		return baton.Closing{}, fault.Invalid.Errorf("the local time %s is ambiguous, since the clocks go back then; write %s or %s",
			shown, moments[0].Format(time.RFC3339), moments[1].Format(time.RFC3339))
	}
}
