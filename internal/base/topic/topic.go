// Package topic says what a message's topic and a reader's filter may be, and which topics a filter fits.
//
// Both are levels with a slash between each two, as in MQTT. In a filter, the level + stands for any one level, and a
// last level # for any number, including none. Neither stands for a first level that starts with $.
package topic

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/internal/base/fault"
)

const (
	// MaxBytes is the longest topic or filter.
	MaxBytes = 1024
	// MaxFilters is how many filters one read may have.
	MaxFilters = 256
)

// Check returns an error unless a message may have that topic.
func Check(topic string) error {
	if err := checkText("topic", topic); err != nil {
		return err
	}
	if i := strings.IndexAny(topic, "+#"); i >= 0 {
		return fault.Invalid.Errorf("the topic %q has the wildcard %c, which only a reader's filter may; name one topic", topic, topic[i])
	}
	return nil
}

// CheckFilter returns an error unless a reader may give that filter.
func CheckFilter(filter string) error {
	if err := checkText("filter", filter); err != nil {
		return err
	}
	for rest, more := filter, true; more; {
		var level string
		level, rest, more = strings.Cut(rest, "/")
		switch {
		case level == "#" && more:
			return fault.Invalid.Errorf("the filter %q has # before its last level; use + for one level", filter)
		case len(level) > 1 && strings.ContainsAny(level, "+#"):
			return fault.Invalid.Errorf("the filter %q has a wildcard inside the level %q; + and # each stand for whole levels, as in robots/+/state",
				filter, level)
		}
	}
	return nil
}

// CheckFilters is CheckFilter for all of a read's.
func CheckFilters(filters []string) error {
	if len(filters) > MaxFilters {
		return fault.TooLarge.Errorf("the read has %d filters, and the limit is %d; use + or # to join some", len(filters), MaxFilters)
	}
	for _, filter := range filters {
		if err := CheckFilter(filter); err != nil {
			return err
		}
	}
	return nil
}

func checkText(kind, text string) error {
	switch {
	case text == "":
		return fault.Invalid.Errorf("the %s is empty; write levels with slashes between them, as in robots/r7/state", kind)
	case len(text) > MaxBytes:
		return fault.TooLarge.Errorf("the %s has %d bytes; the limit is %d", kind, len(text), MaxBytes)
	case !utf8.ValidString(text):
		return fault.Invalid.Errorf("the %s %q is not UTF-8", kind, text)
	case !IsText(text):
		return fault.Invalid.Errorf("the %s %q has a control character, or one of Unicode's noncharacters", kind, text)
	}
	return nil
}

// IsText reports whether every MQTT client takes s as text. Some drop their connection at any other.
func IsText(s string) bool {
	unfit := func(r rune) bool {
		return unicode.IsControl(r) || (r > unicode.MaxLatin1 && unicode.Is(unicode.Noncharacter_Code_Point, r))
	}
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unfit)
}

// Match reports whether a topic fits a filter. A message with no topic fits none.
func Match(filter, topic string) bool {
	if topic == "" || (topic[0] == '$' && !strings.HasPrefix(filter, "$")) {
		return false
	}
	for {
		want, restOfFilter, filterGoesOn := strings.Cut(filter, "/")
		if want == "#" {
			return true
		}
		level, restOfTopic, topicGoesOn := strings.Cut(topic, "/")
		if want != "+" && want != level {
			return false
		}
		if !filterGoesOn || !topicGoesOn {
			return filterGoesOn == topicGoesOn || restOfFilter == "#"
		}
		filter, topic = restOfFilter, restOfTopic
	}
}

// MatchAny reports whether a topic fits one of some filters.
func MatchAny(filters []string, topic string) bool {
	return slices.ContainsFunc(filters, func(filter string) bool { return Match(filter, topic) })
}

// Stems returns texts, in order, of which every topic that fits one of the filters starts with exactly one.
// With no filters, that is the empty text alone.
func Stems(filters []string) []string {
	if len(filters) == 0 {
		return []string{""}
	}
	var all []string
	for _, filter := range filters {
		if i := strings.IndexAny(filter, "+#"); i >= 0 {
			filter = strings.TrimSuffix(filter[:i], "/") // since a/# fits a
		}
		all = append(all, filter)
	}
	slices.Sort(all)
	stems := all[:1]
	for _, stem := range all[1:] {
		if !strings.HasPrefix(stem, stems[len(stems)-1]) {
			stems = append(stems, stem)
		}
	}
	return stems
}
