package topic

import "strings"

// Index holds items under filters, and finds those for a topic at a cost that does not grow with the other filters.
// The zero value is empty. It is not safe for concurrent use.
type Index[T comparable] struct {
	below map[string]*Index[T] // by the next level
	items map[T]int            // how often each has been added under the filter that ends here
}

// Add puts an item under a filter, once more.
func (x *Index[T]) Add(filter string, item T) {
	for level := range strings.SplitSeq(filter, "/") {
		if x.below == nil {
			x.below = map[string]*Index[T]{}
		}
		if x.below[level] == nil {
			x.below[level] = new(Index[T])
		}
		x = x.below[level]
	}
	if x.items == nil {
		x.items = map[T]int{}
	}
	x.items[item]++
}

// Remove undoes one Add.
func (x *Index[T]) Remove(filter string, item T) {
	level, rest, more := strings.Cut(filter, "/")
	next := x.below[level]
	switch {
	case next == nil:
		return
	case more:
		next.Remove(rest, item)
	case next.items[item] > 1:
		next.items[item]--
	default:
		delete(next.items, item)
	}
	if len(next.items)+len(next.below) == 0 {
		delete(x.below, level)
	}
}

// Find calls found for each item under each filter that a topic fits. It must not change the index.
func (x *Index[T]) Find(topic string, found func(T)) {
	if topic != "" {
		x.find(topic, topic[0] != '$', found)
	}
}

func (x *Index[T]) find(topic string, wild bool, found func(T)) {
	level, rest, more := strings.Cut(topic, "/")
	branches := [2]*Index[T]{x.below[level]}
	if wild {
		branches[1] = x.below["+"]
		x.below["#"].each(found)
	}
	for _, next := range branches {
		switch {
		case next == nil:
		case more:
			next.find(rest, true, found)
		default:
			next.each(found)
			next.below["#"].each(found)
		}
	}
}

func (x *Index[T]) each(found func(T)) {
	if x != nil {
		for item := range x.items {
			found(item)
		}
	}
}
