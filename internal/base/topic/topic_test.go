package topic

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

func TestWhichTopicsAFilterFits(t *testing.T) {
	topics := []string{"", "a", "a/", "a/b", "a/b/c", "ab", "/a", "$sys", "$sys/a"}
	for filter, want := range map[string]string{
		"#":      "a a/ a/b a/b/c ab /a",
		"+":      "a ab",
		"+/+":    "a/ a/b /a",
		"+/a":    "/a",
		"a":      "a",
		"a/#":    "a a/ a/b a/b/c",
		"a/+":    "a/ a/b",
		"a/+/#":  "a/ a/b a/b/c",
		"a/+/c":  "a/b/c",
		"A":      "",
		"$sys/#": "$sys $sys/a",
	} {
		fits := slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return !Match(filter, topic) })
		if got := strings.Join(fits, " "); got != want {
			t.Errorf("%q fits %q, want %q", filter, got, want)
		}
	}
}

func TestAnErrorNamesWhatIsMalformed(t *testing.T) {
	for _, c := range []struct {
		check      func(string) error
		text, says string
	}{
		{Check, "", "empty"},
		{Check, "a/+", "wildcard +"},
		{Check, "a#", "wildcard #"},
		{Check, "a\x00", "control"},
		{Check, "\xff", "UTF-8"},
		{CheckFilter, "a/#/b", "before its last level"},
		{CheckFilter, "a/b+", `"b+"`},
		{CheckFilter, "a/##", `"##"`},
	} {
		if err := c.check(c.text); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.says)
		}
	}
	if err := Check(strings.Repeat("a", MaxBytes+1)); !errors.Is(err, fault.TooLarge) {
		t.Errorf("a long topic: %v", err)
	}
	if err := CheckFilters(slices.Repeat([]string{"a"}, MaxFilters+1)); !errors.Is(err, fault.TooLarge) {
		t.Errorf("many filters: %v", err)
	}
}

func FuzzATopicThatFitsHasOneStem(f *testing.F) {
	f.Add("a/#", "a/b/+", "a")
	f.Add("+/b", "a", "a/b")
	f.Add("a", "ab/+", "ab/c")
	f.Fuzz(func(t *testing.T, one, other, topic string) {
		filters := []string{one, other}
		if CheckFilters(filters) != nil || Check(topic) != nil || !MatchAny(filters, topic) {
			return
		}
		stems := slices.DeleteFunc(Stems(filters), func(stem string) bool { return !strings.HasPrefix(topic, stem) })
		if len(stems) != 1 {
			t.Errorf("%q fits %q, and has the stems %q", topic, filters, stems)
		}
	})
}
