package catalogue

import "regexp"

// A separator in a value that has no quotes makes two cells of it, and moves the rest of the row to the right.
// If the row's last cell was empty, only the count of its cells shows that.

var (
	// These match two cells with the comma between them, as in $1,200.50 and 17,50.
	thousands = regexp.MustCompile(`^[^0-9]*[1-9][0-9]{0,2},[0-9]{3}(\.[0-9]+)?[^0-9]*$`)
	decimals  = regexp.MustCompile(`^[^0-9]*[0-9]+([. ][0-9]{3})*,[0-9]{1,2}[^0-9]*$`)
)

// usualWidth returns how many cells a row of text has if no separator has strayed.
// It may exceed the header's, since some programs end each row but the header with a separator.
func (t *table) usualWidth() int {
	narrowest := 0
	for _, r := range t.rows {
		if len(r.cells) <= len(t.header.cells) {
			return len(t.header.cells)
		}
		// A row with 1,200 in it proves nothing, since all the others may have such an amount too.
		if (narrowest == 0 || len(r.cells) < narrowest) && !t.mayHaveSplitThousands(r) {
			narrowest = len(r.cells)
		}
	}
	return max(narrowest, len(t.header.cells))
}

func (t *table) mayHaveSplitThousands(r row) bool {
	for c, place := range t.index {
		if c.money && t.delimiter == ',' && thousands.MatchString(r.joined(place)) {
			return true
		}
	}
	return false
}

// joined returns a cell and the next, with a comma between them.
func (r row) joined(place int) string { return r.at(place).text + "," + r.at(place+1).text }

// checkSeparators refuses a row of text in which a separator may have strayed.
func (t *table) checkSeparators(r row) error {
	if t.delimiter == 0 {
		return nil
	}
	if len(r.trimmed()) > len(t.header.cells) {
		return t.fault(r.number, len(r.cells)-1, "the row has more cells than the header; put quotes around any value with %q in it", t.delimiter)
	}
	if len(r.cells) > t.width {
		if place := t.findStray(r); place >= 0 {
			return t.fault(r.number, place, "the row has %d cells, not %d, so the %q after this one may be a stray; put quotes around a value that has one in it, or delete the one too many",
				len(r.cells), t.width, t.delimiter)
		}
	}
	// A row may leave out its last cells, so the count shows nothing. But 000 is no value by itself.
	for place := range r.cells {
		if t.delimiter == ',' && r.at(place+1).text == "000" && t.holdsAmount(place) && thousands.MatchString(r.joined(place)) {
			return t.fault(r.number, place, "the comma in %q makes two cells of it; put quotes around the amount, or leave the comma out", r.joined(place))
		}
	}
	return nil
}

func (t *table) holdsAmount(place int) bool {
	for c, at := range t.index {
		if c.money && at == place {
			return true
		}
	}
	return false
}

// findStray returns the place of the first cell that a stray separator could follow, or -1.
func (t *table) findStray(r row) int {
	// Beyond the columns that are read, one does no harm.
	for place := range min(t.lastRead+1, len(r.cells)) {
		if t.mayBeOneValue(r, place) {
			return place
		}
	}
	return -1
}

// mayBeOneValue reports whether a cell and the next could be the halves of one.
func (t *table) mayBeOneValue(r row, place int) bool {
	left := r.at(place)
	right := r.at(place + 1)
	holds := func(c *column) bool { return t.has(c) && t.index[c] == place }
	switch {
	case !right.isFilled():
		return false
	case !left.isFilled(): // the separator was typed twice
		return true
	case holds(lotColumn):
		return false
	case holds(pledgesColumn):
		return true
	case left.looksLikeWords() && !left.isAmount(): // as in "Desk,oak" and "Desk, 1920"
		return right.looksLikeWords() && !right.isAmount() || right.isIndented && !left.isIndented
	}
	both := r.joined(place)
	return t.delimiter == ',' && !holds(bidderColumn) && (thousands.MatchString(both) || decimals.MatchString(both))
}
