package catalogue

import (
	"regexp"
	"slices"
)

// Such as "Furniture total", which a spreadsheet's own subtotals write.
var totalWord = regexp.MustCompile(`(?i)\b((sub|sous)?tota(l|ls|le|al)|(zwischen|gesamt)?summe|gesamt)\b`)

func (c cell) saysTotal() bool {
	return slices.Contains([]string{"total", "totals", "subtotal", "subtotals", "grandtotal", "sum"}, parseHeading(c.text).name)
}

// mentionsTotal reports whether c has such a word among others. That marks no total in a title, such as Total Recall.
func (c cell) mentionsTotal() bool {
	const shortest = len("total") // which spares most lots' numbers the search
	return len(c.text) >= shortest && totalWord.MatchString(c.text)
}

// dropTotals drops the totals and subtotals.
func (t *table) dropTotals() {
	// A last row that is plainly called Total needs no note.
	if last := len(t.rows) - 1; last >= 0 && t.isTotal(t.rows[last]) && slices.ContainsFunc(t.rows[last].cells, cell.saysTotal) {
		t.rows = t.rows[:last]
	}
	// Further up, only the lack of a lot's number tells a total from an item of that name.
	if !t.has(lotColumn) {
		return
	}
	if first := slices.IndexFunc(t.rows, t.isTotal); first >= 0 {
		number := t.rows[first].number
		before := len(t.rows)
		t.rows = slices.DeleteFunc(t.rows, t.isTotal)
		t.note("left out %s, the first on row %d", plural(before-len(t.rows), "subtotal"), number)
	}
}

// isTotal reports whether r holds the word Total and, in the other known columns, only amounts.
func (t *table) isTotal(r row) bool {
	var words []cell
	for c, place := range t.index {
		if value := r.at(place); value.text != "" && !value.isDashes() && !c.money && c != currencyColumn {
			words = append(words, value)
		}
	}
	if len(words) == 0 { // the word may be in a column that is not read
		return slices.ContainsFunc(r.cells, cell.saysTotal)
	}
	if len(words) > 1 {
		return false
	}
	place, numbered := t.index[lotColumn]
	return words[0].saysTotal() || numbered && r.at(place).mentionsTotal()
}

// checkTotal refuses a row that has Total for a lot's number, and more than a total has.
func (r *record) checkTotal() {
	if lot := r.cell(lotColumn); lot.mentionsTotal() {
		r.refuse(lotColumn, "%.60q looks like a total; delete the row, or give the lot another number", lot.text)
	}
}

// runningSums finds the subtotals among lots that have no numbers, by their start prices.
type runningSums struct {
	sum     int64
	earlier map[int64]bool // the sum before each lot
}

// add reports whether amount is the sum of one or more amounts just before it.
func (s *runningSums) add(amount int64) (isSum bool) {
	if s.earlier == nil {
		s.earlier = map[int64]bool{}
	}
	isSum = amount != 0 && s.earlier[s.sum-amount]
	s.earlier[s.sum] = true
	s.sum += amount
	return isSum
}
