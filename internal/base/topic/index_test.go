package topic

import (
	"slices"
	"testing"
)

func TestAnIndexAgreesWithMatch(t *testing.T) {
	// Every text of up to three of some levels.
	texts := func(levels ...string) (all []string) {
		for _, a := range levels {
			all = append(all, a)
			for _, b := range levels {
				all = append(all, a+"/"+b)
				for _, c := range levels {
					all = append(all, a+"/"+b+"/"+c)
				}
			}
		}
		return all
	}
	filters := slices.DeleteFunc(texts("a", "", "$b", "+", "#"), func(filter string) bool { return CheckFilter(filter) != nil })
	slices.Sort(filters)
	var index Index[string]
	for _, filter := range slices.Concat(filters, filters) {
		index.Add(filter, filter)
	}
	for _, filter := range filters {
		index.Remove(filter, filter)
	}
	for _, topic := range texts("a", "", "$b", "c") {
		var got []string
		index.Find(topic, func(filter string) { got = append(got, filter) })
		slices.Sort(got)
		want := slices.DeleteFunc(slices.Clone(filters), func(filter string) bool { return !Match(filter, topic) })
		if !slices.Equal(got, want) {
			t.Errorf("for %q it finds %q, want %q", topic, got, want)
		}
	}
	for _, filter := range filters {
		index.Remove(filter, filter)
	}
	if len(index.below) > 0 {
		t.Errorf("an empty index keeps %v", index.below)
	}
}
