package identity

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func TestWhichRightLiesWithinWhich(t *testing.T) {
	for _, c := range []struct {
		narrow, wide      string
		inside, partially bool
	}{
		{"pub:ops", "group:*", true, true},
		{"sub:ops:a/#", "group:ops", true, true},
		{"sub:ops:a/+", "sub:*:a/#", true, true},
		{"group:ops", "pub:ops", false, true},
		{"sub:ops", "sub:ops:#", false, true}, // it has the messages with no topic too
		{"sub:ops:+/b", "sub:ops:a/+", false, true},
		{"pub:ops", "sub:ops", false, false},
		{"sub:ops:a/#", "sub:ops:b/#", false, false},
		{"sub:ops:a", "sub:*a", false, false}, // a pattern of groups does not reach into the topics
		{"sub:ops:a", "group:ops:a", false, false},
		{"lock:a:b", "lock:a*b", true, true},
	} {
		if got := within(c.narrow, c.wide); got != c.inside {
			t.Errorf("%s within %s: %v", c.narrow, c.wide, got)
		}
		if got := rightsOverlap(c.narrow, c.wide); got != c.partially || rightsOverlap(c.wide, c.narrow) != got {
			t.Errorf("%s overlaps %s: %v", c.narrow, c.wide, got)
		}
	}
}

func TestAMalformedTopicRightIsRefused(t *testing.T) {
	for right, says := range map[string]string{
		"pub:ops:": "empty", "pub::a": "group name is empty", "sub:ops:a/*": "write +", "sub:ops:a/#/b": "before its last level",
	} {
		if err := CheckRights([]string{right}); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", right, err)
		}
	}
	old := &enrolments{t: t}
	old.raise(1)
	if _, err := old.token("r7", "sub:ops"); !errors.Is(err, fault.Conflict) {
		t.Errorf("under rules version 1: %v", err)
	}
}

func TestAKeyKeepsWithinItsIdentitysTopics(t *testing.T) {
	e := newEnrolments(t)
	ring := keyring{t, e}
	amend := func(a *proto.Amendment) error {
		a.Name = "r7"
		return Amend(e, "admin", a)
	}
	e.spend(e.token("r7", "sub:ops:robots/{self}/#", "pub:ops"))
	for _, wider := range []string{"sub:ops", "sub:ops:robots/+/state", "group:ops"} {
		_, err := ring.create(1, "r7", &proto.BearerKey{Rights: []string{wider}})
		ring.want(fault.Denied, err)
	}
	key, err := ring.create(1, "r7", &proto.BearerKey{Rights: []string{"sub:ops:robots/{self}/+"}})
	ring.want(nil, err)
	expect := func(filters ...string) {
		t.Helper()
		id, err := ring.through(key, 1)
		ring.want(nil, err)
		if read := TopicsOf(id, Sub, "ops"); read.All || !slices.Equal(read.Filters, filters) || !TopicsOf(id, Pub, "ops").None() {
			t.Errorf("the key has %q", id.Rights)
		}
	}
	expect("robots/r7/+")

	ring.want(fault.Conflict, amend(&proto.Amendment{Body: &proto.Amendment_Deny{Deny: "pub:ops:orders/#"}}))
	ring.want(nil, amend(&proto.Amendment{Body: &proto.Amendment_Deny{Deny: "group:ops"}}))
	expect()
	ring.want(nil, amend(&proto.Amendment{Body: &proto.Amendment_Allow{Allow: "sub:ops:robots/{self}/state"}}))
	expect("robots/r7/state")
}
