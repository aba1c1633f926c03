// Package timetable works out the times that a cron line gives in a time zone.
//
// The line is matched against what the zone's clocks read. When they change, it does as cron(8) does. A line that names
// its hours runs once for each reading: at the change if the clocks jump over it, and the first time if they repeat it.
// A line for every hour goes by the time that passes.
//
// It reads the machine's zone files, and has a copy for a machine that has none. It takes the time as an argument.
package timetable

import (
	"cmp"
	"strings"
	"time"
	_ "time/tzdata"

	cron "github.com/netresearch/go-cron"

	"github.com/baton/baton/internal/base/fault"
)

const (
	// searchYears is the longest gap between two 29ths of February.
	searchYears = 8
	allHours    = 1<<24 - 1
	// maxBytes bounds a line and its zone together.
	maxBytes = 500
	// maxInterval is the longest that @every takes. It keeps the next time within an int64 of nanoseconds.
	maxInterval = 100 * 365 * 24 * time.Hour
)

// As in cron(8), a line that names both days of the month and days of the week runs on either.
var parser = cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom).
	WithMaxSearchYears(searchYears)

// Timetable is a cron line in a zone.
type Timetable struct {
	line cron.Schedule
	zone *time.Location
}

// Parse reads a cron line, and the name of a zone, which is UTC if it is empty.
func Parse(line, zone string) (Timetable, error) {
	if len(line)+len(zone) > maxBytes {
		return Timetable{}, fault.TooLarge.Errorf("the cron line and its zone have %d bytes; the limit is %d", len(line)+len(zone), maxBytes)
	}
	location, err := time.LoadLocation(cmp.Or(strings.TrimSpace(zone), "UTC"))
	if err != nil || location == time.Local { // whose own zone would that be, the user's or the station's?
		return Timetable{}, fault.Invalid.Errorf("%.100q is not a time zone; give a name such as Europe/Berlin or UTC", zone)
	}
	plain := strings.Join(strings.Fields(strings.ToLower(line)), " ")
	if strings.Contains(plain, "tz=") {
		return Timetable{}, fault.Invalid.Errorf("the cron line %.100q names a time zone; give that by itself, as with --zone", line)
	}
	schedule, err := parser.Parse(plain)
	if err != nil {
		return Timetable{}, fault.Invalid.Errorf("%.100q is not a cron line (%.200s); write minute, hour, day, month and weekday in quotes, as in '30 2 * * *'", line, err)
	}
	if every, ok := schedule.(cron.ConstantDelaySchedule); ok && every.Delay > maxInterval {
		return Timetable{}, fault.Invalid.Errorf("the interval in %.100q is too long; the limit is 100 years, or %.0fh", line, maxInterval.Hours())
	}
	t := Timetable{line: schedule, zone: location}
	if t.Next(time.Unix(0, 0)).IsZero() {
		return Timetable{}, fault.Invalid.Errorf("the cron line %.100q gives no time; check its day and its month", line)
	}
	return t, nil
}

// Next returns the first time that is later than after, or the zero time if there is none.
func (t Timetable) Next(after time.Time) time.Time {
	spec, byClock := t.line.(*cron.SpecSchedule)
	if !byClock { // as in @every 10m
		return t.line.Next(after)
	}
	namesHours := spec.Hour&allHours != allHours
	period := after.In(t.zone)
	passed := reading(period)
	if start, _ := period.ZoneBounds(); namesHours && !start.IsZero() {
		// If the clocks have just gone back, what they read before that has had its turn.
		if before := reading(start.Add(-time.Second)); before.After(passed) {
			passed = before
		}
	}
	// Each round looks in one period during which the zone's offset stays the same.
	for {
		next := spec.Next(passed)
		if next.IsZero() {
			return next
		}
		_, offset := period.Zone()
		at := next.Add(-time.Duration(offset) * time.Second)
		start, end := period.ZoneBounds()
		if at.Before(start) { // the clocks jumped over it
			return start
		}
		if end.IsZero() || at.Before(end) {
			return at
		}
		if !end.After(period) { // on the last day of a leap year, package time may give an end that has passed
			end = end.Add(24 * time.Hour)
			if at.Before(end) {
				return at
			}
		}
		period = end.In(t.zone)
		if !namesHours {
			passed = reading(period).Add(-time.Second)
		}
	}
}

// Resume is Next for a schedule that is under way. Known is any one of its times, earlier or later than after.
// An interval counts from that, so its times stay the same however late the last was dealt with.
func (t Timetable) Resume(known, after time.Time) time.Time {
	every, isInterval := t.line.(cron.ConstantDelaySchedule)
	if !isInterval {
		return t.Next(after)
	}
	// Its times are whole seconds. In those, the gap between two times cannot overflow.
	interval := int64(every.Delay / time.Second)
	wait := (known.Unix() - after.Unix()) % interval
	if wait <= 0 {
		wait += interval
	}
	return time.Unix(after.Unix()+wait, 0)
}

// reading returns what the clocks in t's zone read at t, as a time in UTC.
func reading(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
