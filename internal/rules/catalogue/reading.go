package catalogue

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Choices settles what a file leaves open. The zero value chooses nothing.
type Choices struct {
	// Columns are of the form MEANING=COLUMN, where COLUMN is a header, a letter as in "F" or "column F", or "none".
	Columns []string
	// FirstNumber, if not 0, numbers the lots from it, in the file's order.
	FirstNumber uint64
	// HiddenRows is "skip" or "read". If it is empty, a workbook with hidden rows is refused.
	HiddenRows string
}

// Reading is how a file was read. A refused file has one too, if its header was found.
type Reading struct {
	Columns    []Column
	Open       []string // the meanings for which a column, or none, must be chosen
	HiddenRows int
	Notes      []string // what the user should know of a file that is accepted
}

// Column is a column of the file. Long text is cut short.
type Column struct {
	Letters, Header string
	Sample          string // its first value
	Meaning         string // such as "start", or "lot, title"; empty if it is not read
}

// maxListed bounds the unread columns in a Reading.
const maxListed = 100

func (t *table) note(format string, args ...any) {
	t.reading.Notes = append(t.reading.Notes, fmt.Sprintf(format, args...))
}

// listColumns describes each column that has a header or a value.
func (t *table) listColumns() (columns []Column) {
	meanings := map[int][]string{}
	for _, c := range t.layout.columns() {
		if place, ok := t.index[c]; ok {
			meanings[place] = append(meanings[place], c.meaning)
		}
	}
	for _, place := range t.pictures {
		meanings[place] = []string{"picture"}
	}
	places := slices.Collect(maps.Keys(t.samples))
	for place, header := range t.header.cells {
		if header.isFilled() && t.isEmpty(place) {
			places = append(places, place)
		}
	}
	slices.Sort(places)
	for _, place := range places {
		if len(columns) >= maxListed && !slices.Contains(slices.Collect(maps.Values(t.index)), place) {
			continue
		}
		column := Column{
			Letters: letters(place),
			Header:  brief(t.header.at(place).text),
			Meaning: strings.Join(meanings[place], ", "),
		}
		if !t.isEmpty(place) {
			column.Sample = brief(t.samples[place][0].text)
		}
		columns = append(columns, column)
	}
	return columns
}

// brief returns the start of text, on one line.
func brief(text string) string {
	const longest = 40
	line := []rune(strings.Join(strings.Fields(fmt.Sprintf("%.*s", 4*longest, text)), " "))
	if len(line) > longest {
		return string(line[:longest-1]) + "…"
	}
	return string(line)
}
