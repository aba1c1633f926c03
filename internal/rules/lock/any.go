package lock

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Named returns the locks that a request concerns: all of its set, or all of the list of which it wants one.
func Named(r *proto.LockRequest) []string {
	if len(r.GetAny()) > 0 {
		return r.Any
	}
	return r.GetNames()
}

// Ranked returns names as a request for any of them lists them: in the caller's order, each once.
func Ranked(names []string) []string {
	var ranked []string
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name] = true
			ranked = append(ranked, name)
		}
	}
	return ranked
}

// checkNamed returns an error unless r has either a good set or a good ranked list.
func checkNamed(r *proto.LockRequest) error {
	ranked := r.GetAny()
	switch {
	case len(ranked) == 0:
		return CheckSet(r.GetNames())
	case len(r.Names) > 0:
		return fault.Invalid.Errorf("a request is for all of a set or for any of a list, and not both")
	case len(ranked) > MaxSet:
		return fault.TooLarge.Errorf("the list has %d locks; the limit is %d", len(ranked), MaxSet)
	}
	return CheckSet(slices.Sorted(slices.Values(ranked)))
}

// NoneFree is the answer to a try for any of a list that fails.
func NoneFree(ranked []string) error {
	return fault.Busy.Errorf("each of the locks %s is held or has waiters", strings.Join(ranked, ","))
}

// ExplainRefusal returns a request's refusal as its caller should read it.
// A station or hub that does not know of ranked lists finds no name in such a request, and says just that.
func ExplainRefusal(r *proto.LockRequest, refusal error) error {
	if len(r.Any) > 0 && refusal.Error() == CheckSet(nil).Error() {
		return fault.Conflict.Errorf("asking for any of several locks needs rules version 2; upgrade every hub and this station, and try again")
	}
	return refusal
}
