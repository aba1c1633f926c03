package topic

import "strings"

// Covers reports whether every topic that fits the narrow filter fits the wide one.
func Covers(wide, narrow string) bool {
	if isReserved(narrow) && !isReserved(wide) {
		return false
	}
	want, have := strings.Split(wide, "/"), strings.Split(narrow, "/")
	for i, level := range want {
		switch {
		case level == "#":
			return true
		case i == len(have) || have[i] == "#":
			return false
		case level != "+" && level != have[i]:
			return false
		}
	}
	return len(want) == len(have)
}

// Overlap reports whether some topic fits both filters.
func Overlap(a, b string) bool {
	if isReserved(a) != isReserved(b) {
		return false
	}
	short, long := strings.Split(a, "/"), strings.Split(b, "/")
	if len(short) > len(long) {
		short, long = long, short
	}
	for i, level := range short {
		switch {
		case level == "#" || long[i] == "#":
			return true
		case level != long[i] && level != "+" && long[i] != "+":
			return false
		}
	}
	return len(long) == len(short) || long[len(short)] == "#"
}

// isReserved reports whether a filter is for topics that start with $, which no wildcard stands for.
func isReserved(filter string) bool { return strings.HasPrefix(filter, "$") }
