package identity

// {self} in a right stands for the identity's own name. Names never change, so it is filled in once, as the right is
// given. Whatever reads or compares rights, stations of older releases included, therefore sees only plain patterns.

import (
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/rules/ruleset"
)

// Self stands for an identity's name in a right.
const Self = "{self}"

// patternMarks are the characters that mean something in a right: as a wildcard, between its parts or levels, or in Self.
const patternMarks = "*/:+#{}"

// HasSelf reports whether a right depends on the identity's name.
func HasSelf(right string) bool { return strings.Contains(right, Self) }

// grant returns rights as the named identity is to have them, or an error if they cannot be given to it.
func grant(r kv.Reader, name string, rights ...string) ([]string, error) {
	var given []string
	for _, right := range rights {
		filled, err := withSelf(r, name, right)
		if err != nil {
			return nil, err
		}
		given = append(given, filled)
	}
	return given, checkGrant(r, given...)
}

// withSelf puts a name in place of Self, unless the right would then reach further than that name's own things.
// Under rules version 1, Self is text like any other.
func withSelf(r kv.Reader, name, right string) (string, error) {
	if !HasSelf(right) || !ruleset.Has(r, 2) {
		return right, nil
	}
	if strings.Contains(right, Self+"*") || strings.Contains(right, "*"+Self) {
		return "", fault.Invalid.Errorf("in the right %q, %s touches a *, so robot-1 would get what is robot-10's; put a / between them", right, Self)
	}
	if i := strings.IndexAny(name, patternMarks); i >= 0 {
		return "", fault.Invalid.Errorf("the name %q has a %c, which would change the meaning of the right %s; choose a name with none of %s",
			name, name[i], right, patternMarks)
	}
	return strings.ReplaceAll(right, Self, name), nil
}
