package guard

import (
	"testing"
)

func TestAGuardIsAliveUntilItsProcessEnds(t *testing.T) {
	g, err := OpenDetached([]string{"/bin/sh"}) // it holds the other end of the link, as a guard does
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	if !g.Alive() {
		t.Error("it is dead at once")
	}
	g.reap()
	if g.Alive() {
		t.Error("it is alive after it has been killed")
	}
}
