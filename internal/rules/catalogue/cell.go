package catalogue

import (
	"regexp"
	"strings"
)

// A spreadsheet set up for semicolons or tabs starts a new cell after one, so those places count too.
const (
	cellStart = `(^|[;\t])`
	formula   = `(['"\s]*[-=+@＝＋－＠])`
)

var (
	unguarded = regexp.MustCompile(cellStart + formula)
	guarded   = regexp.MustCompile(cellStart + `'` + formula)
)

// Cell makes text safe to write in a CSV file: an apostrophe goes before whatever a spreadsheet
// would run as a formula. The readers of this package take it off again. Cell does no CSV quoting.
func Cell(text string) string { return unguarded.ReplaceAllString(text, "$1'$2") }

func unguard(text string) string { return guarded.ReplaceAllString(text, "$1$2") }

const month = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`

// mistakable matches text that a spreadsheet would take for a number or a date, and then show in another way.
var mistakable = regexp.MustCompile(`(?i)^(` + strings.Join([]string{
	`0[0-9]+`,                               // 0770 would lose its zero
	`[0-9]{12,}`,                            // a long number would be rounded
	`[0-9]*([.,:][0-9]+)+|[0-9]+[.,]`,       // 1.10 would be 1.1; in some countries 1.1 is a date; 1:10 is a time
	`[0-9.,]+e[-+]?[0-9]+`,                  // 1E5
	`\([0-9.,]+\)|[0-9.,]+%`,                // (5) would be -5
	`([0-9]+ )?[0-9]{1,2}[-/][0-9]{1,2}`,    // 3/4 is a date, and 1 3/4 a fraction
	`[0-9]{1,4}[-/][0-9]{1,2}([-/][0-9]+)?`, // 2024-05 and 3/4/25
	`[0-9]{1,2}[-/][0-9]{4}`,                // 5/2024
	`[0-9]{1,2}[-/ ]?` + month,              // 3 May
	month + `[-/ ]?[0-9]{1,4}`,              // MAR1
}, "|") + `)$`)

// Text is Cell for a name or a telephone number, which a spreadsheet must not rewrite either.
func Text(text string) string {
	if mistakable.MatchString(text) {
		return "'" + text
	}
	return Cell(text)
}
