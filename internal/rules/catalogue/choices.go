package catalogue

import (
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/baton/baton/internal/base/fault"
)

// none is the choice of no column.
const none = "none"

// choose returns a copy of l that follows the user's choices.
func (l layout) choose(choices Choices) (*layout, error) {
	l.choices = choices
	l.chosen = map[*column]string{}
	if !slices.Contains([]string{"", "skip", "read"}, choices.HiddenRows) {
		return nil, fault.Usage.Errorf("%.60q is not a choice for hidden rows; say skip or read", choices.HiddenRows)
	}
	for _, choice := range choices.Columns {
		meaning, which, _ := strings.Cut(choice, "=")
		c := l.meaning(meaning)
		which = clean(which)
		switch {
		case c == nil || which == "":
			return nil, fault.Usage.Errorf("%.60q does not choose a column; write MEANING=HEADER or MEANING=none, where MEANING is one of: %s", choice, l.meanings())
		case l.chosen[c] != "":
			return nil, fault.Usage.Errorf("the %s column is chosen twice; choose it once", c.meaning)
		case strings.EqualFold(which, none):
			which = none
		}
		l.chosen[c] = which
	}
	if choices.FirstNumber != 0 {
		if which := l.chosen[lotColumn]; which != "" && which != none {
			return nil, fault.Usage.Errorf("either choose the column of lot numbers, or have the lots numbered")
		}
		l.chosen[lotColumn] = none
	}
	return &l, nil
}

// meaning returns the column that a word such as start or StartPrice stands for, or nil.
func (l *layout) meaning(word string) *column {
	name := parseHeading(word).name
	for _, c := range l.columns() {
		if slices.Contains(c.names, name) {
			return c
		}
	}
	return nil
}

func (l *layout) meanings() string {
	var all []string
	for _, c := range l.columns() {
		all = append(all, c.meaning)
	}
	return strings.Join(all, ", ")
}

// headed returns the places of the header cells that have this text, apart from case and spacing.
func headed(header row, text string) (places []int) {
	for place, c := range header.cells {
		if c.text != "" && sameText(c.text, text) {
			places = append(places, place)
		}
	}
	return places
}

// findChosen returns the place of the column that the user named for c.
// A header goes before bare letters, since ID is both. The form "column B" is always taken for letters.
func (t *table) findChosen(c *column) (int, error) {
	which := t.layout.chosen[c]
	name, byLetters := strings.CutPrefix(which, "column ")
	if places := headed(t.header, which); !byLetters && len(places) > 0 {
		if len(places) > 1 {
			return 0, t.fault(t.header.number, places[1], "column %s has the same header; choose the %s column by its letter", letters(places[0]), c.meaning)
		}
		return places[0], nil
	}
	number, err := excelize.ColumnNameToNumber(name)
	if err != nil || t.isEmpty(number-1) && !t.header.at(number-1).isFilled() {
		return 0, fault.Invalid.Errorf("row %d: the header has no %.60q, which was chosen as the %s column", t.header.number, which, c.meaning)
	}
	return number - 1, nil
}
