package catalogue

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/names"
)

// record reads the values of a row, and keeps the first fault.
type record struct {
	*table
	row
	err error
}

func (r *record) refuse(c *column, format string, args ...any) {
	if r.err == nil {
		r.err = r.fault(r.number, r.index[c], format, args...)
	}
}

// check finds the faults that belong to no one value.
func (r *record) check() {
	r.err = r.checkSeparators(r.row)
	r.checkTotal()
	if unit := r.text(currencyColumn); unit != "" && !r.money.isCalled(unit) {
		r.refuse(currencyColumn, "%q is not the auction's currency, %s", unit, r.money.Code)
	}
}

func (r *record) cell(c *column) cell {
	if place, ok := r.index[c]; ok {
		return r.trusted(place)
	}
	return cell{}
}

// trusted returns a cell, and refuses the row if it has a flaw.
func (r *record) trusted(place int) cell {
	value := r.at(place)
	if value.flaw != noFlaw && r.err == nil {
		r.err = r.fault(r.number, place, "%s", value.complaint())
	}
	return value
}

func (r *record) text(c *column) string { return unguard(r.cell(c).text) }

func (r *record) name(c *column) string {
	name := r.text(c)
	if err := names.Check(c.meaning, name); err != nil {
		r.refuse(c, "%v; correct it, or delete the row", err)
	} else if r.cell(c).isDashes() {
		r.refuse(c, "%.60q names no %s; correct it, or delete the row", name, c.meaning)
	}
	return name
}

// bidder returns a paddle or a name, as it is written. Package auction tells the two apart.
func (r *record) bidder() string {
	value := r.cell(bidderColumn)
	if value.isDate { // it is stored as a count of days, which would pass for a paddle
		r.refuse(bidderColumn, "the cell holds a date, and no bidder; format it as text, and type the bidder again")
	}
	return cmp.Or(value.stored, r.name(bidderColumn))
}

// lotNumber returns the row's own number or, if the lots are being numbered, the next after so many lots.
func (r *record) lotNumber(before int) string {
	first := r.layout.choices.FirstNumber
	if first == 0 {
		return r.name(lotColumn)
	}
	// With no numbers to go by, a heading, a sum or a footnote would pass for a lot.
	title := r.cell(titleColumn)
	switch {
	case r.has(titleColumn) && (title.text == "" || title.saysTotal()):
		r.refuse(titleColumn, "the row has no lot's title; give it one, or delete the row")
	case r.has(startColumn) && !r.isEmpty(r.index[startColumn]) && r.filled() == 1 && !r.cell(startColumn).isFilled() && r.err == nil:
		r.err = fault.Invalid.Errorf("row %d has one cell, like a heading; if it is a lot, give it a start price or 0, and if not, delete the row", r.number)
	}
	return strconv.FormatUint(first+uint64(before), 10)
}

// amount returns 0 for a cell that says there is none.
func (r *record) amount(c *column) int64 {
	if r.cell(c).saysNone() {
		return 0
	}
	return r.needAmount(c)
}

// Programs write 100000 as 1e+05. From 1E+11 on, a spreadsheet does so too, and drops digits.
var scientific = regexp.MustCompile(`^[0-9]([.,][0-9]{1,14})?[eE][-+]?0?[0-9]$`)

func (r *record) needAmount(c *column) int64 {
	value := r.cell(c)
	if value.stored == "" && scientific.MatchString(value.text) {
		value = cell{stored: storedNumber(strings.Replace(value.text, ",", ".", 1))}
	}
	amount, err := value.amount(r.money, r.mark)
	if err != nil {
		r.refuse(c, "%v", err)
	}
	return amount
}

func (r *record) images() (images []string) {
	for _, i := range r.pictures {
		if name := unguard(r.trusted(i).text); name != "" {
			images = append(images, name)
		}
	}
	return images
}
