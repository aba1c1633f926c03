package catalogue

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/baton/baton/internal/fault"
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
		return nil, fault.Invalid.Errorf("line %d has a NUL byte, so this is damaged or not a spreadsheet; save it again as CSV or .xlsx", strings.Count(before, "\n")+1)
	}
	if clean(text) == "" {
		return nil, fault.Invalid.Errorf("the file is empty; it needs a header, such as: %s", l.example)
	}
	best, delimiter := &table{}, byte(',')
	for _, d := range []byte(",;\t|") {
		// A fault in the quoting is reported below, if it is one under the right delimiter.
		rows, _ := split(text, d, headerWithin)
		if t := newTable(rows, l); t.beats(best) {
			best, delimiter = t, d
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

func decode(data []byte) (string, error) {
	var from encoding.Encoding
	starts := func(mark string) bool { return bytes.HasPrefix(data, []byte(mark)) }
	// In UTF-16, every other byte of a header is zero.
	head := bytes.TrimRight(data[:min(len(data), 200)], "\x00")
	wide := bytes.Count(head, []byte{0}) > len(head)/4
	switch {
	case starts("\xFF\xFE\x00\x00"), starts("\x00\x00\xFE\xFF"):
		from = utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\xFF\xFE"), starts("\xFE\xFF"), wide && bytes.IndexByte(head, 0)%2 == 1:
		from = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case wide:
		from = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case utf8.Valid(data):
		return strings.TrimPrefix(string(data), "\uFEFF"), nil
	default:
		if line := strayLine(data); line > 0 {
			return "", fault.Invalid.Errorf("line %d is not UTF-8, as the rest of the file is; retype its accents and signs, and save again", line)
		}
		from = charmap.Windows1252
	}
	text, err := from.NewDecoder().Bytes(data)
	if err != nil {
		return "", fault.Invalid.Errorf("cannot decode the file (%v); save it as CSV UTF-8", err)
	}
	return string(text), nil
}

// strayLine returns the first line with a bad byte in a file that is mostly UTF-8, or 0 if it is not.
// Such a file, read as Windows-1252, would have every good accent garbled.
func strayLine(data []byte) int {
	var good, bad, first int
	for i := 0; i < len(data); {
		r, size := utf8.DecodeRune(data[i:])
		if size > 1 {
			good++
		} else if r == utf8.RuneError {
			if bad++; bad == 1 {
				first = i
			}
		}
		i += size
	}
	if good < bad && !bytes.HasPrefix(data, []byte("\uFEFF")) {
		return 0
	}
	return bytes.Count(data[:first], []byte("\n")) + 1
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
			if cells++; cells > maxCells {
				return rows, errCells
			}
			r.cells = append(r.cells, cell{text: clean(value)})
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
		if value = text[:plain]; len(value) > 2 && strings.HasPrefix(value, `="`) && strings.HasSuffix(value, `"`) {
			value = value[2 : len(value)-1]
		}
		return value, text[plain:], true
	}
	for end := 0; ; end += 2 {
		i := strings.IndexByte(inside[end:], '"')
		if i < 0 {
			return "", "", false
		}
		if end += i; strings.HasPrefix(inside[end:], `""`) {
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
