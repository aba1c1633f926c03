package catalogue

import "regexp"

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

// A spreadsheet would drop the zero of 0770, round a long number, and take 1E5 for a number and 3/4 for a date.
var mistakable = regexp.MustCompile(`^(0[0-9]+|[0-9]{12,}|[0-9]+[eE][0-9]+|[0-9]{1,2}[-/][0-9]{1,2}([-/][0-9]+)?)$`)

// Text is Cell for a name or a telephone number, which a spreadsheet must not rewrite either.
func Text(text string) string {
	if mistakable.MatchString(text) {
		return "'" + text
	}
	return Cell(text)
}
