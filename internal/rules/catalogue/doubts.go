package catalogue

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/baton/baton/internal/base/fault"
)

// No list of headers is complete. So a value is never taken to be absent
// while the file has an unread column that could hold it: the user is asked.

// doubts returns an error that names every question that the file leaves open, or nil.
func (t *table) doubts() error {
	var questions []string
	for _, c := range t.layout.columns() {
		if question := t.doubt(c); question != "" {
			t.reading.Open = append(t.reading.Open, c.meaning)
			questions = append(questions, question)
		}
	}
	if len(questions) > 0 {
		return fault.Invalid.Errorf("row %d: %s", t.header.number, strings.Join(questions, "; "))
	}
	// A hidden row that was blank, or a total, has been dropped by now.
	hidden := slices.IndexFunc(t.rows, row.isHidden)
	if t.layout.choices.HiddenRows != "" || hidden < 0 {
		return nil
	}
	first := t.rows[hidden].number
	return fault.Invalid.Errorf("row %d is hidden or filtered out (%s in all); say whether such rows count, or unhide or delete them", first, plural(t.reading.HiddenRows, "row"))
}

func (t *table) doubt(c *column) string {
	place, placed := t.index[c]
	_, chosen := t.layout.chosen[c]
	needed := slices.Contains(t.layout.need, c)
	switch {
	case c == lotColumn && t.layout.choices.FirstNumber != 0:
		return ""
	case needed && !placed:
		return fmt.Sprintf("the header has no %s column", c.meaning)
	case c == lotColumn && t.isEmpty(place):
		return fmt.Sprintf("the lot column, %s, is empty", t.label(place))
	case chosen || c.hint == nil:
		return ""
	}

	absent := !placed || t.isEmpty(place)
	if !absent && t.headings[place].name != c.weak {
		return ""
	}
	// Any column may be a missing title or start price. Otherwise its header must suggest the meaning.
	anyHeader := absent && (c == titleColumn || c == startColumn)
	var rivals []string
	for _, other := range t.unread() {
		if (anyHeader || c.hint.MatchString(parseHeading(t.header.at(other).text).name)) && t.couldHold(c, other) {
			rivals = append(rivals, t.label(other))
		}
	}
	if len(rivals) == 0 {
		return ""
	}
	const named = 4
	if len(rivals) > named {
		rivals = append(rivals[:named], "another")
	}
	if absent {
		return fmt.Sprintf("no %s was read, but it could be column %s", c.noun, strings.Join(rivals, " or "))
	}
	return fmt.Sprintf("the %s could be column %s or %s", c.noun, t.label(place), strings.Join(rivals, " or "))
}

// unread returns the places of the columns that have values, and no meaning.
func (t *table) unread() []int {
	places := maps.Clone(t.samples)
	for _, place := range slices.Concat(slices.Collect(maps.Values(t.index)), t.pictures) {
		delete(places, place)
	}
	return slices.Sorted(maps.Keys(places))
}

// couldHold reports whether a fair part of a column is of c's kind. The rest may be remarks, such as "priceless".
func (t *table) couldHold(c *column, place int) bool {
	fitting := 0
	for _, value := range t.samples[place] {
		if value.flaw == unsavedFormula || c.money && value.looksLikeAmount() || !c.money && value.looksLikeWords() {
			fitting++
		}
	}
	return 4*fitting >= len(t.samples[place])
}

func (c cell) looksLikeWords() bool {
	return c.stored == "" && !scientific.MatchString(c.text) && strings.ContainsFunc(c.text, unicode.IsLetter)
}

// looksLikeAmount is lenient: it takes any currency, either decimal mark, and a remark as in "about 25".
func (c cell) looksLikeAmount() bool {
	const longest = 30
	if c.stored != "" || scientific.MatchString(c.text) {
		return !c.isDate
	}
	if len(c.text) > longest {
		return false
	}
	before, figures, after := splitAmount(c.text)
	if figures == "" {
		return false
	}
	if strings.ContainsFunc(c.text, isSign) {
		return true
	}
	isNumber := strings.TrimFunc(digitsOf(figures), isDigit) == ""
	return isNumber && len(strings.Fields(before+" "+after)) <= 1
}

// isAmount is stricter: it takes nothing beside the figures but a currency.
func (c cell) isAmount() bool {
	before, _, after := splitAmount(c.text)
	unit := before + after
	return c.looksLikeAmount() && !notMoney.MatchString(c.text) && (c.stored != "" || unit == "" || isUnit(unit))
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
