package place

import (
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

func TestATryThatMeetsAMoveIsBusy(t *testing.T) {
	for code, want := range map[fault.Code]string{
		fault.Busy:        "the log's own words",
		fault.Conflict:    "wh/a,wh/b is moving",
		fault.Unavailable: "wh/a,wh/b is moving",
	} {
		err := StillMoving([]string{"wh/a", "wh/b"}, fault.Elsewhere(code, "the log's own words"))
		if fault.CodeOf(err) != fault.Busy || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("a refusal with the code %s became %q, with the code %s", code, err, fault.CodeOf(err))
		}
	}
}
