package ruleset

import (
	"errors"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
)

func TestTheVersionOnlyRisesAndOnlyToWhatThisProgramKnows(t *testing.T) {
	var state kv.Memory
	if err := Raise(&state, Latest-1); err != nil {
		t.Fatal(err)
	}
	if err := Require(&state, Latest, "this"); !errors.Is(err, fault.Conflict) {
		t.Errorf("a newer rule ran under older rules: %v", err)
	}
	if err := Raise(&state, Latest); err != nil || Require(&state, Latest, "this") != nil {
		t.Errorf("the latest rules are not in force (%v)", err)
	}
	if err := Raise(&state, Latest-1); err != nil || InForce(&state) != Latest {
		t.Errorf("a late repeat left version %d (%v)", InForce(&state), err)
	}
	if err := Raise(&state, Latest+1); err == nil {
		t.Error("this program went on under rules that it does not know")
	}
}
