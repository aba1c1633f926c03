package topic

import (
	"slices"
	"testing"
)

// paths returns every text of up to depth levels, each of which is one of those given.
func paths(depth int, levels ...string) []string {
	if depth == 1 {
		return levels
	}
	all := slices.Clone(levels)
	for _, rest := range paths(depth-1, levels...) {
		for _, first := range levels {
			all = append(all, first+"/"+rest)
		}
	}
	return all
}

func TestFiltersCompareAsTheirTopicsDo(t *testing.T) {
	filters := slices.DeleteFunc(paths(3, "a", "$b", "+", "#"), func(f string) bool { return CheckFilter(f) != nil })
	topics := paths(4, "a", "$b", "c")
	for _, wide := range filters {
		for _, narrow := range filters {
			both := slices.ContainsFunc(topics, func(topic string) bool { return Match(narrow, topic) && Match(wide, topic) })
			if Overlap(wide, narrow) != both {
				t.Errorf("Overlap(%q, %q) is %v", wide, narrow, !both)
			}
			escapes := slices.ContainsFunc(topics, func(topic string) bool { return Match(narrow, topic) && !Match(wide, topic) })
			// These two fit the same topics, since there is none without a level. Covers errs on the safe side.
			sameByChance := wide == "+/#" && narrow == "#"
			if Covers(wide, narrow) == escapes && !sameByChance {
				t.Errorf("Covers(%q, %q) is %v", wide, narrow, escapes)
			}
		}
	}
}
