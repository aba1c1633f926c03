package catalogue

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/baton/baton/internal/base/fault"
)

var newlines = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// openText reads delimited text, by the delimiter that gives the best header.
func openText(data []byte, l *layout) (*table, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	text = strings.TrimRight(newlines.Replace(text), "\x1A\x00")
	if before, _, found := strings.Cut(text, "\x00"); found {
		return nil, fault.Invalid.Errorf("line %d has a NUL byte, so this is damaged, in a rare encoding or not a spreadsheet; save it again as CSV UTF-8 or .xlsx", strings.Count(before, "\n")+1)
	}
	// A replacement character that the file itself has is text like any other.
	if i := strings.IndexRune(text, utf8.RuneError); i >= 0 && !utf8.Valid(data) {
		return nil, fault.Invalid.Errorf("line %d is not in the encoding of the rest of the file; retype its accents and signs, and save as CSV UTF-8", strings.Count(text[:i], "\n")+1)
	}
	if clean(text) == "" {
		return nil, fault.Invalid.Errorf("the file is empty; it needs a header, such as: %s", l.example)
	}
	best := &table{}
	delimiter := byte(',')
	for _, d := range []byte(",;\t|") {
		// A fault in the quoting is reported below, if it is one under the right delimiter.
		rows, _ := split(text, d, headerWithin)
		if t := newTable(rows, l); t.beats(best) {
			best = t
			delimiter = d
		}
	}
	rows, err := split(text, delimiter, maxCells)
	if err != nil {
		return nil, err
	}
	t := newTable(rows, l)
	t.delimiter = delimiter
	return t, nil
}

// decode leaves the encoding to the library: a byte-order mark's, or UTF-8, or Windows-1252.
func decode(data []byte) (string, error) {
	// It looks at only 1,024 bytes, and a catalogue's first accent may come later. So show it the line from there.
	start := max(0, bytes.IndexFunc(data, func(r rune) bool { return r >= utf8.RuneSelf }))
	line, _, _ := bytes.Cut(data[start:], []byte("\n"))
	encoding, _, _ := charset.DetermineEncoding(slices.Concat(line, []byte("\n")), "")
	text, err := encoding.NewDecoder().Bytes(data)
	if err != nil {
		return "", fault.Invalid.Errorf("cannot decode the file (%v); save it as CSV UTF-8", err)
	}
	return strings.TrimPrefix(string(text), "\uFEFF"), nil
}

// split returns up to limit filled rows, and with an error, those before it.
//
// Package encoding/csv does not serve: strict, it refuses 12" vinyl; lazy, it lets one stray quote
// swallow the rows below; and it drops the blank rows that a spreadsheet's numbering counts.
func split(text string, delimiter byte, limit int) (rows []row, err error) {
	cells := 0
	for number := 1; text != "" && len(rows) < limit; number++ {
		r := row{number: number}
		for more := true; more; {
			value, rest, ok := field(text, delimiter)
			if !ok {
				return rows, fault.Invalid.Errorf(`row %d, column %s: a quote opens here and does not close at the cell's end; close it, and write a quote inside it as ""`,
					number, letters(len(r.cells)))
			}
			cells++
			if cells > maxCells {
				return rows, errCells
			}
			if len(r.cells) == maxColumns {
				return rows, fault.TooLarge.Errorf("row %d has more than %d columns; put each item on a line of its own", number, maxColumns)
			}
			r.cells = append(r.cells, cell{text: clean(value), isIndented: strings.HasPrefix(text, " ")})
			more = rest != "" && rest[0] == delimiter
			text = rest[min(1, len(rest)):]
		}
		if r.filled() > 0 {
			rows = append(rows, r)
		}
	}
	return rows, nil
}

// field takes one value from text. What remains is empty, or starts with the delimiter or a newline.
func field(text string, delimiter byte) (value, rest string, ok bool) {
	plain := 0
	for plain < len(text) && text[plain] != delimiter && text[plain] != '\n' {
		plain++
	}
	inside, quoted := strings.CutPrefix(strings.TrimLeft(text, " "), `"`)
	if !quoted {
		// ="007" is how programs keep a spreadsheet from dropping the zeros.
		value = text[:plain]
		if len(value) > 2 && strings.HasPrefix(value, `="`) && strings.HasSuffix(value, `"`) {
			value = value[2 : len(value)-1]
		}
		return value, text[plain:], true
	}
	for end := 0; ; end += 2 {
		i := strings.IndexByte(inside[end:], '"')
		if i < 0 {
			return "", "", false
		}
		end += i
		if strings.HasPrefix(inside[end:], `""`) {
			continue
		}
		rest = strings.TrimLeft(inside[end+1:], " ")
		if rest == "" || rest[0] == delimiter || rest[0] == '\n' {
			return strings.ReplaceAll(inside[:end], `""`, `"`), rest, true
		}
		// "Sunflowers" print: the quotes are part of the text, if they close within the cell.
		return text[:plain], text[plain:], len(text)-len(inside)+end < plain
	}
}
