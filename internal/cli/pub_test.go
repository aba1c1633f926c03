package cli

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/group"
)

func readLines(t *testing.T, input io.Reader) (lines []string) {
	for r := newLineReader(input); ; {
		switch line, err := r.next(); {
		case errors.Is(err, io.EOF):
			return lines
		case errors.Is(err, fault.TooLarge):
			lines = append(lines, "too large")
		case err != nil:
			t.Fatal(err)
		default:
			lines = append(lines, string(line))
		}
	}
}

func TestLinesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	want := []string{"a", "", "café 🙂", " b "}
	clean := strings.Join(want, "\n")
	for _, text := range []string{clean, clean + "\n", strings.ReplaceAll(clean+"\n", "\n", "\r\n")} {
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{text, "\uFEFF" + text, little, big} {
			if got := readLines(t, iotest.OneByteReader(strings.NewReader(saved))); !slices.Equal(got, want) {
				t.Errorf("%q reads as %q", saved, got)
			}
		}
	}
	for saved, want := range map[string][]string{"": nil, "\uFEFF": nil, "\xff\x00\n\xe9": {"\xff\x00", "\xe9"}} {
		if got := readLines(t, strings.NewReader(saved)); !slices.Equal(got, want) {
			t.Errorf("%q reads as %q", saved, got)
		}
	}
}

func TestALongLineIsPassedOver(t *testing.T) {
	most := strings.Repeat("x", group.MaxMessage)
	got := readLines(t, strings.NewReader(most+"\r\n"+most+"x\n"+most+most+most+"\nend"))
	if !slices.Equal(got, []string{most, "too large", "too large", "end"}) {
		t.Errorf("got %.20q", got)
	}
}

func TestAShortFirstLineIsNotHeldBack(t *testing.T) {
	input := strings.NewReader("a\nb")
	if line, err := newLineReader(iotest.OneByteReader(input)).next(); string(line) != "a" || err != nil || input.Len() != 1 {
		t.Errorf("got %q, %v, with %d bytes unread", line, err, input.Len())
	}
}

func TestAMessageCannotDriveATerminal(t *testing.T) {
	if got := harmless("\x1b[2J\ra\tb"); got != "\uFFFD[2J\uFFFDa\tb" {
		t.Errorf("got %q", got)
	}
}
