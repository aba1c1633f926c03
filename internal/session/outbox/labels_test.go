package outbox

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

func TestALabelThatAnOldStationWouldDropHoldsUpOnlyItsGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := start(t, "ann", State{})
		labelled := text("labelled")
		labelled.Label = &proto.GroupLabel{Topic: "state"}
		o.add(text("before"))
		o.add(labelled) // with no link yet
		o.add(text("after"))
		if _, err := o.Add(t.Context(), group.Ref{Name: "other"}, text("other")); err != nil {
			t.Fatal(err)
		}

		old := &spoolStation{old: true}
		old.serve(o)
		if _, err := o.Add(t.Context(), orders, labelled); !errors.Is(err, errOldStation) {
			t.Errorf("a further message with a label got %v", err)
		}
		synctest.Wait()
		if !slices.Equal(old.offered, []string{"before", "other"}) || o.Obstacle() == nil {
			t.Errorf("the old station was sent %q, and the obstacle is %v", old.offered, o.Obstacle())
		}

		upgraded := new(spoolStation)
		upgraded.serve(o)
		synctest.Wait()
		if !slices.Equal(upgraded.offered, []string{"labelled", "after"}) {
			t.Errorf("the next station was sent %q", upgraded.offered)
		}
	})
}
