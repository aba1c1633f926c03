package catalogue

import (
	"regexp"
	"strings"

	"github.com/baton/baton/internal/base/fault"
)

var (
	// A bare comma may be part of an amount, so one parts two amounts only before a space.
	listSeparator = regexp.MustCompile(`[;|/\n；、]|,\s`)
	// 100,250 and 100 250 may each be one amount, or two.
	oneOrTwo = regexp.MustCompile(`[0-9][, ][0-9]`)
)

// ParsePledges reads a typed list of amounts, such as "50; 100; 250". The desk has the same reader, in lot-fields.js.
func ParsePledges(text string, m Money) ([]int64, error) {
	return parseList(clean(text), m, m.customaryMark())
}

func parseList(text string, m Money, mark byte) (amounts []int64, err error) {
	parts := listSeparator.Split(text, -1)
	if len(parts) == 1 && oneOrTwo.MatchString(plainFigures(text)) {
		return nil, fault.Invalid.Errorf("%.60q could be one amount or several; put a semicolon after each, as in 50; 100; 250", text)
	}
	for _, part := range parts {
		if strings.TrimSpace(part) == "" {
			continue
		}
		amount, err := cell{text: clean(part)}.amount(m, mark)
		if err != nil {
			return nil, err
		}
		amounts = append(amounts, amount)
	}
	return amounts, nil
}

// pledges returns the amounts of a pledge lot, or nothing for any other.
func (r *record) pledges() []int64 {
	value := r.cell(pledgesColumn)
	switch {
	case value.saysNone():
		return nil
	case value.stored != "":
		return []int64{r.needAmount(pledgesColumn)}
	}
	amounts, err := parseList(value.text, r.money, r.mark)
	if err != nil {
		r.refuse(pledgesColumn, "%v", err)
	}
	return amounts
}
