// Package catalogue reads lots, bids and increment tables from spreadsheets, as people save them:
// CSV, TSV or xlsx, told apart by content. A file is read whole or refused, by row and column.
package catalogue

import (
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/fault"
	"github.com/baton/baton/internal/names"
)

// The limits on a file.
const (
	MaxLots  = 100_000
	MaxBids  = 1_000_000
	MaxSteps = 1000
	MaxBytes = 64 << 20
)

// Lot is a row of a catalogue. Amounts are in minor units, and 0 if absent.
type Lot struct {
	Row                                               int // as a spreadsheet numbers it
	ID, Title, Description                            string
	LowEstimate, HighEstimate, Start, Reserve, BuyNow int64
	Images                                            []string // file names or URLs
}

// Bid is a row of a file of floor or absentee bids.
type Bid struct {
	Row         int
	Lot, Bidder string
	Amount      int64
}

// Step is the increment for amounts of From and above.
type Step struct{ From, Step int64 }

// ReadLots reads a catalogue.
func ReadLots(data []byte, m Money) ([]Lot, error) {
	seen := map[string]int{}
	return read(data, m, &lotsLayout, func(r *record) Lot {
		lot := Lot{
			Row: r.number, ID: r.name(lotColumn), Title: r.text(titleColumn), Description: r.text(descriptionColumn),
			LowEstimate: r.amount(lowColumn), HighEstimate: r.amount(highColumn),
			Start: r.amount(startColumn), Reserve: r.amount(reserveColumn), BuyNow: r.amount(buyNowColumn),
			Images: r.images(),
		}
		// 27a and 27A sound the same in a sale room.
		key := strings.ToLower(lot.ID)
		switch first, repeated := seen[key]; {
		case repeated:
			r.refuse(lotColumn, "lot %q is also on row %d; give each lot its own number", lot.ID, first)
		case r.has(titleColumn) && r.filled() == 1:
			r.refuse(titleColumn, "lot %q has nothing but its number; give it a title, or delete the row", lot.ID)
		case lot.HighEstimate != 0 && lot.HighEstimate < lot.LowEstimate:
			r.refuse(highColumn, "the high estimate is below the low one; correct one of them")
		}
		seen[key] = r.number
		return lot
	})
}

// ReadBids reads bids, in the file's order.
func ReadBids(data []byte, m Money) ([]Bid, error) {
	return read(data, m, &bidsLayout, func(r *record) Bid {
		return Bid{Row: r.number, Lot: r.name(lotColumn), Bidder: r.name(bidderColumn), Amount: r.needAmount(amountColumn)}
	})
}

// ReadSteps reads an increment table, whose rows must rise.
func ReadSteps(data []byte, m Money) ([]Step, error) {
	last := int64(-1)
	return read(data, m, &stepsLayout, func(r *record) Step {
		step := Step{From: r.needAmount(fromColumn), Step: r.needAmount(stepColumn)}
		if step.From <= last {
			r.refuse(fromColumn, "%q is not above the row before; list each amount once, lowest first", r.text(fromColumn))
		}
		if step.Step == 0 {
			r.refuse(stepColumn, "a step must be more than zero")
		}
		last = step.From
		return step
	})
}

func read[T any](data []byte, m Money, l *layout, parse func(*record) T) ([]T, error) {
	t, err := open(data, l)
	if err != nil {
		return nil, err
	}
	if err := t.bind(m); err != nil {
		return nil, err
	}
	switch n := len(t.rows); {
	case n == 0:
		return nil, fault.Invalid.Errorf("there are no %s below the header on row %d", l.what, t.header.number)
	case n > l.limit:
		return nil, fault.TooLarge.Errorf("the file has %d %s; the limit is %d", n, l.what, l.limit)
	}
	items := make([]T, len(t.rows))
	for i, row := range t.rows {
		r := record{table: t, row: row}
		r.check()
		if items[i] = parse(&r); r.err != nil {
			return nil, r.err
		}
	}
	return items, nil
}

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
	width := len(r.header.cells)
	if r.delimiter != 0 && len(r.cells) > width && slices.ContainsFunc(r.cells[width:], cell.isFilled) {
		r.err = r.fault(r.number, len(r.cells)-1,
			"the row has more cells than the header; put quotes around any value with %q in it", r.delimiter)
	}
	if unit := r.text(currencyColumn); unit != "" && !r.money.isCalled(unit) {
		r.refuse(currencyColumn, "%q is not the auction's currency, %s", unit, r.money.Code)
	}
}

func (r *record) cell(c *column) cell {
	if i, ok := r.index[c]; ok {
		return r.at(i)
	}
	return cell{}
}

func (r *record) text(c *column) string { return unguard(r.cell(c).text) }

func (r *record) name(c *column) string {
	name := r.text(c)
	if err := names.Check(c.names[0], name); err != nil {
		r.refuse(c, "%v; correct it, or delete the row", err)
	}
	return name
}

// amount returns 0 for a cell that says there is none.
func (r *record) amount(c *column) int64 {
	switch strings.ToLower(r.text(c)) {
	case "", "-", "–", "—", "n/a", "na", "none", "null", "no reserve":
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
		if name := unguard(r.at(i).text); name != "" {
			images = append(images, name)
		}
	}
	return images
}
