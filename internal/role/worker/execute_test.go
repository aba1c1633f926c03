package worker

import (
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/proto"
)

func TestNoTwoClonesShareAFolder(t *testing.T) {
	got := folders([]*proto.AgentStep{{Name: "a/b-c"}, {Name: "a/b.c"}, {Name: "a_b_c_"}, {Name: ".."}, {Name: "plain"}})
	if want := []string{"a_b_c__", "a_b_c___", "a_b_c_", "___", "plain"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
