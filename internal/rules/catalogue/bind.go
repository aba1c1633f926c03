package catalogue

import (
	"cmp"
	"slices"
)

// sampled is how many of a column's values show what it holds.
const sampled = 200

// bind drops the rows that are not data, places the columns, and settles the decimal mark.
func (t *table) bind(m Money) error {
	t.money = m
	t.headings = headings(t.header)
	t.index = map[*column]int{}
	if err := t.checkTitles(); err != nil {
		return err
	}
	t.noteTitles()
	t.dropRepeatedHeaders()
	t.rows = slices.DeleteFunc(t.rows, row.isRule)
	t.passOverHiddenRows()
	if len(t.rows) == 0 {
		return nil
	}
	t.sample()
	err := t.place()
	t.reading.Columns = t.listColumns()
	if err != nil {
		return err
	}
	t.rows = slices.DeleteFunc(t.rows, t.isBlank)
	if err := t.checkSections(); err != nil {
		return err
	}
	t.dropTotals()
	t.width = t.usualWidth()
	t.mark = t.decimalMark()
	return cmp.Or(t.checkUnits(), t.doubts())
}

func (t *table) passOverHiddenRows() {
	for _, r := range t.rows {
		if r.hidden {
			t.reading.HiddenRows++
		}
	}
	if t.reading.HiddenRows > 0 && t.layout.choices.HiddenRows == "skip" {
		t.rows = slices.DeleteFunc(t.rows, row.isHidden)
		t.note("left out %s", plural(t.reading.HiddenRows, "hidden row"))
	}
}

// sample keeps the first values of each column.
func (t *table) sample() {
	t.samples = map[int][]cell{}
	for _, r := range t.rows {
		for place, value := range r.cells {
			if t.delimiter != 0 && place >= len(t.header.cells) {
				break // record.check refuses the row
			}
			if value.isFilled() && len(t.samples[place]) < sampled && !value.saysNone() {
				t.samples[place] = append(t.samples[place], value)
			}
		}
	}
}

func (t *table) isEmpty(place int) bool { return len(t.samples[place]) == 0 }

// place gives each meaning the column that the user chose, or else the one whose header names it.
// It goes on after a fault, so that the reading shows all that is clear.
func (t *table) place() (first error) {
	refuse := func(c *column, err error) {
		t.reading.Open = append(t.reading.Open, c.meaning)
		first = cmp.Or(first, err)
	}
	free := slices.Clone(t.headings)
	for _, c := range t.layout.columns() {
		if which := t.layout.chosen[c]; which == "" || which == none {
			continue
		}
		place, err := t.findChosen(c)
		if err != nil {
			refuse(c, err)
			continue
		}
		t.index[c] = place
		if place < len(free) {
			free[place] = heading{}
		}
	}
	for _, c := range t.layout.columns() {
		if t.layout.chosen[c] != "" {
			continue
		}
		places := c.find(free, t.isEmpty)
		switch {
		case len(places) == 1:
			t.index[c] = places[0]
		case len(places) > 1:
			refuse(c, t.fault(t.header.number, places[1], "column %s means the same; choose one of them", letters(places[0])))
		}
	}
	for place, h := range free {
		if imageHeader.MatchString(h.name) {
			t.pictures = append(t.pictures, place)
			t.lastRead = place
		}
	}
	for _, place := range t.index {
		t.lastRead = max(t.lastRead, place)
	}
	return first
}

// isBlank reports whether r is no item, although it has something in the columns that are not read.
func (t *table) isBlank(r row) bool {
	dashes := false
	for _, place := range t.index {
		value := r.at(place)
		if value.isFilled() && !value.isDashes() {
			return false
		}
		dashes = dashes || value.isDashes()
	}
	// A template may have formulas far below its last item.
	onlyFormulas := !slices.ContainsFunc(r.cells, func(c cell) bool { return c.isFilled() && c.flaw != unsavedFormula })
	return dashes || onlyFormulas
}

// decimalMark goes by the amounts that can be read only one way, and failing those, by custom.
func (t *table) decimalMark() byte {
	shown := map[byte]bool{}
	for c, i := range t.index {
		if !c.money {
			continue
		}
		for _, r := range t.rows {
			if value := r.at(i); value.stored == "" {
				_, figures, _ := splitAmount(value.text)
				shown[markOf(figures)] = true
			}
		}
	}
	switch {
	case shown['.'] && shown[',']:
		return 0
	case shown[',']:
		return ','
	case shown['.'], t.delimiter == ',':
		return '.'
	case t.delimiter == ';':
		return 0
	}
	return t.money.customaryMark()
}
