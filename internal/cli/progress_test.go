package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressShowsOnlyForLongWorkAndLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for took, want := range map[time.Duration]string{
			progressAfter - 1:                 "",
			progressAfter + progressEvery + 1: eraseLine + "busy (1s)" + eraseLine + "busy (1s)" + eraseLine,
		} {
			var terminal strings.Builder
			stop := showProgress(&terminal, func() string { return "busy" })
			time.Sleep(took)
			stop()
			if stop(); terminal.String() != want {
				t.Errorf("work of %v showed %q", took, &terminal)
			}
		}
	})
}
