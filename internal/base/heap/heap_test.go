package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestPaceFollowsWhatIsLive(t *testing.T) {
	t.Setenv("GOGC", "")
	await := func(want uint64) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			runtime.GC()
			if metrics.Read(percent); percent[0].Value.Uint64() == want {
				return
			}
		}
		t.Fatalf("the percentage is %d, not %d", percent[0].Value.Uint64(), want)
	}
	Pace(33)
	await(400)
	large := make([]byte, 64<<20)
	await(33)
	runtime.KeepAlive(large)
	await(400)
}
