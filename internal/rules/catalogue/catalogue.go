// Package catalogue reads lots, bids and increment tables from spreadsheets, as people save them:
// CSV, TSV or xlsx, told apart by content. A file is read whole or refused, by row and column.
// It touches no state and does no I/O of its own: it is given the file, and returns what is in it.
package catalogue

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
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
	Pledges                                           []int64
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
func ReadLots(data []byte, m Money, choices Choices) ([]Lot, Reading, error) {
	seen := map[string]int{}
	var starts runningSums
	lots, reading, err := read(data, m, lotsLayout, choices, func(r *record) Lot {
		lot := Lot{
			Row:          r.number,
			ID:           r.lotNumber(len(seen)),
			Title:        r.text(titleColumn),
			Description:  r.text(descriptionColumn),
			LowEstimate:  r.amount(lowColumn),
			HighEstimate: r.amount(highColumn),
			Start:        r.amount(startColumn),
			Reserve:      r.amount(reserveColumn),
			BuyNow:       r.amount(buyNowColumn),
			Images:       r.images(),
			Pledges:      r.pledges(),
		}
		isSum := choices.FirstNumber != 0 && starts.add(lot.Start)
		// 27a and 27A sound the same in a sale room.
		key := strings.ToLower(lot.ID)
		switch first, repeated := seen[key]; {
		case repeated:
			r.refuse(lotColumn, "lot %q is also on row %d; give each lot its own number", lot.ID, first)
		case choices.FirstNumber == 0 && r.has(titleColumn) && lot.Title == "" && r.filled() == 1:
			r.refuse(titleColumn, "lot %q has nothing but its number; give it a title, or delete the row", lot.ID)
		case isSum && r.cell(titleColumn).mentionsTotal():
			r.refuse(titleColumn, "%.60q looks like a total of the start prices above; delete the row, or give the lot another title", lot.Title)
		case lot.HighEstimate != 0 && lot.HighEstimate < lot.LowEstimate:
			r.refuse(highColumn, "the high estimate is below the low one; correct one of them")
		}
		seen[key] = r.number
		return lot
	})
	// Where most lots have a start price, a missing one may be an oversight.
	unpriced := slices.DeleteFunc(slices.Clone(lots), func(lot Lot) bool { return lot.Start != 0 || lot.Pledges != nil })
	if len(unpriced) > 0 && slices.ContainsFunc(lots, func(lot Lot) bool { return lot.Start != 0 }) {
		reading.Notes = append(reading.Notes, fmt.Sprintf("no start price for %s, the first on row %d", plural(len(unpriced), "lot"), unpriced[0].Row))
	}
	if len(lots) > 0 && !slices.ContainsFunc(lots, func(lot Lot) bool { return lot.Title != "" }) {
		reading.Notes = append(reading.Notes, "no lot has a title")
	}
	return lots, reading, err
}

// ReadBids reads bids, in the file's order.
func ReadBids(data []byte, m Money, choices Choices) ([]Bid, Reading, error) {
	return read(data, m, bidsLayout, choices, func(r *record) Bid {
		return Bid{Row: r.number, Lot: r.name(lotColumn), Bidder: r.bidder(), Amount: r.needAmount(amountColumn)}
	})
}

// ReadSteps reads an increment table, whose rows must rise.
func ReadSteps(data []byte, m Money, choices Choices) ([]Step, Reading, error) {
	last := int64(-1)
	return read(data, m, stepsLayout, choices, func(r *record) Step {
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

func read[T any](data []byte, m Money, kind layout, choices Choices, parse func(*record) T) ([]T, Reading, error) {
	l, err := kind.choose(choices)
	if err != nil {
		return nil, Reading{}, err
	}
	t, err := open(data, l)
	if err != nil {
		return nil, Reading{}, err
	}
	if err := t.bind(m); err != nil {
		return nil, t.reading, err
	}
	switch n := len(t.rows); {
	case n == 0:
		return nil, t.reading, fault.Invalid.Errorf("there are no %s below the header on row %d", l.what, t.header.number)
	case n > l.limit:
		return nil, t.reading, fault.TooLarge.Errorf("the file has %d %s; the limit is %d", n, l.what, l.limit)
	}
	items := make([]T, len(t.rows))
	for i, row := range t.rows {
		r := record{table: t, row: row}
		r.check()
		items[i] = parse(&r)
		if r.err != nil {
			return nil, t.reading, r.err
		}
	}
	return items, t.reading, nil
}
