package hubside

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

func TestADelayOutlastsARestartAndIgnoresOldTimers(t *testing.T) {
	const stamp = 1
	state := new(kv.Memory)
	count := func(commands []*proto.LockCommand, want time.Duration) {
		t.Helper()
		for _, c := range commands {
			Begin(state, stamp).countDown(c.GetCountDown())
		}
		if left := DelayLeft(state, stamp); left != want || Quiet(state) != (want > 0) {
			t.Fatalf("%v is left, want %v; whether it is quiet is %v", left, want, Quiet(state))
		}
	}
	Begin(state, stamp).Delay(time.Minute)

	var first, restarted delayTimer
	count(first.look(state, time.Hour), time.Minute)
	late := first.look(state, time.Hour+10*time.Second)
	count(first.look(state, time.Hour+20*time.Second), 40*time.Second)
	count(late, 40*time.Second)

	count(restarted.look(state, 0), 40*time.Second)
	ending := restarted.look(state, 40*time.Second)
	Begin(state, stamp).Delay(time.Second)
	count(ending, 40*time.Second)
	count(restarted.look(state, 41*time.Second), 40*time.Second)
	count(restarted.look(state, 81*time.Second), 0)
}

func TestAQuietThatTheFirstReleaseBeganEndsAtItsTime(t *testing.T) {
	const until = 100
	state := new(kv.Memory)
	kv.SetNumber(state, quietKey, until)
	for _, stamp := range []int64{until - 1, until} {
		Begin(state, stamp).endQuiet()
		if Quiet(state) != (stamp < until) {
			t.Errorf("at %d, whether it is quiet is %v", stamp, Quiet(state))
		}
	}
}
