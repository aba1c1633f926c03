package cli

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
)

func TestTheLinesOfABatchReadAlikeHoweverTheyWereSaved(t *testing.T) {
	const clean = "a b.txt\ncafé; $(x) \"q\"\n#3\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, saved := range []string{
		clean, windows, wide, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r"), strings.TrimSpace(clean),
		"\n" + strings.ReplaceAll(clean, "\n", "\n \t\n"), strings.ReplaceAll(clean, "\n", "\n\ufeff"),
	} {
		if got, err := splitLines("f", []byte(saved)); err != nil || !slices.Equal(got, []string{"a b.txt", `café; $(x) "q"`, "#3"}) {
			t.Errorf("%q gave %q, %v", saved, got, err)
		}
	}
	if got, _ := splitLines("f", []byte("caf\xe9\n")); !slices.Equal(got, []string{"caf\xe9"}) {
		t.Errorf("a file's name that is not UTF-8 became %q", got)
	}
	for saved, want := range map[string]string{"": "f is empty", "\ufeff\r\n \n": "f is empty", "a\nb\x00c": "f, line 2"} {
		if _, err := splitLines("f", []byte(saved)); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", saved, err)
		}
	}
}

func TestTheBarHasCountsAndTimeLeftAndKeepsOutOfTheWay(t *testing.T) {
	tally := baton.Tally{Total: 200, Queued: 146, Running: 4, Done: 47, Failed: 2, Lost: 1}
	if got := describeProgress(tally, 25, 10*time.Second); got != "[=====               ] 50/200, 3 failed, 4 running, 1m0s left" {
		t.Errorf("got %q", got)
	}
	var screen bytes.Buffer
	bar := &progressBar{terminal: &screen, tally: baton.Tally{Total: 1, Queued: 1}}
	for _, piece := range []string{"half", " a line\n"} {
		bar.draw()
		_, _ = aboveBar{&screen, bar}.Write([]byte(piece))
	}
	bar.draw()
	drawn := eraseLine + describeProgress(bar.tally, 0, 0)
	if want := drawn + eraseLine + "half a line\n" + drawn; screen.String() != want {
		t.Errorf("got %q, want %q", &screen, want)
	}
}
