package catalogue

import (
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
)

// A table has one header, with only titles above it. A sheet in sections has several,
// and one that was sorted together with its header has items above that.

var (
	// Such as 7, 27A, S-101, 3.1, Lot 7 or B.
	lotLike = regexp.MustCompile(`(?i)^(lot |#)?(\pL*-?[0-9]+([-./][0-9]+)?[- ]?\pL?|\pL)$`)
	year    = regexp.MustCompile(`^20[1-4][0-9]$`)
)

// checkTitles refuses a table that has an item above its header.
func (t *table) checkTitles() error {
	item, header, found := t.itemAbove()
	switch {
	case !found:
		return nil
	case header.number != t.header.number:
		return t.twoHeaders(header, t.header)
	}
	return fault.Invalid.Errorf("row %d looks like one of the %s, but is above the header on row %d; move the header to the top, or delete the row",
		item.number, t.layout.what, t.header.number)
}

// noteTitles tells of the rows above the header that have cells enough for an item, since no test for one is sure.
func (t *table) noteTitles() {
	enough := min(2, t.header.filled())
	wide := slices.DeleteFunc(slices.Clone(t.above), func(r row) bool { return r.isRule() || r.filled() < enough })
	if len(wide) > 0 {
		t.note("left out %s above the header, the first on row %d", plural(len(wide), "row"), wide[0].number)
	}
}

// itemAbove returns the first item above the table's header, and the header under which it is one.
func (t *table) itemAbove() (item, header row, found bool) {
	headers := []row{t.header}
	for _, r := range t.above {
		if r.hidden && t.layout.choices.HiddenRows == "skip" {
			continue
		}
		if t.isHeader(r) {
			headers = []row{r, t.header}
			continue
		}
		for _, header := range headers {
			if t.layout.isItem(r, header) {
				return r, header, true
			}
		}
	}
	return row{}, row{}, false
}

// isHeader reports whether r could head a section of the table.
func (t *table) isHeader(r row) bool {
	if r.hasFigures() {
		return false
	}
	score, missing := t.layout.score(r)
	return score > 1 && (missing == nil || missing == t.missing)
}

// isItem reports whether r would be a lot, a bid or a step if it stood below the header.
func (l *layout) isItem(r, header row) bool {
	t := &table{layout: l, header: header, headings: headings(header), rows: []row{r}, index: map[*column]int{}}
	t.sample()
	_ = t.place() // the columns that are clear will do
	if place, ok := t.index[lotColumn]; ok {
		lot := r.at(place)
		if !lot.isDate && lotLike.MatchString(lot.text) && r.filled() >= min(2, header.filled()) {
			return true
		}
	}
	return t.isPriced(r) && !t.isTotal(r)
}

// isPriced reports whether r has all that an item has, with an amount.
func (t *table) isPriced(r row) bool {
	priced := false
	for c, place := range t.index {
		value := r.at(place)
		needed := c == titleColumn || slices.Contains(t.layout.need, c)
		switch {
		case strings.HasSuffix(value.text, ":"): // a label, as in "Sale number:"
			return false
		case value.saysNone():
			if needed {
				return false
			}
		case c.money && !value.isAmount():
			return false
		case c.money && !year.MatchString(value.text): // the commas of "Gala, May 12, 2026" make it three cells
			priced = true
		}
	}
	return priced
}

// dropRepeatedHeaders drops the rows that are the header again, apart from case and spacing, as on each page of a printed list.
func (t *table) dropRepeatedHeaders() {
	header := t.header.trimmed()
	t.rows = slices.DeleteFunc(t.rows, func(r row) bool {
		return slices.EqualFunc(r.trimmed(), header, func(a, b cell) bool { return sameText(a.text, b.text) })
	})
}

// checkSections refuses a table that has another header among its rows.
func (t *table) checkSections() error {
	// A file with more rows is refused for its size.
	for _, r := range t.rows[:min(len(t.rows), t.layout.limit)] {
		// Reading a row as a header is slow, and a digit rules out nearly all of them.
		if !t.hasNumberOrAmount(r) && t.isHeader(r) {
			return t.twoHeaders(t.header, r)
		}
	}
	return nil
}

func (t *table) hasNumberOrAmount(r row) bool {
	for c, place := range t.index {
		if (c == lotColumn || c.money) && strings.ContainsFunc(r.at(place).text, isDigit) {
			return true
		}
	}
	return false
}

func (t *table) twoHeaders(first, second row) error {
	return fault.Invalid.Errorf("row %d is a second header, which differs from that on row %d; put all the %s under one header",
		second.number, first.number, t.layout.what)
}
