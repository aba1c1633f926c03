package steady

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

func TestABatchKeepsItsAgeInAFile(t *testing.T) {
	for _, c := range []struct {
		name     string
		boot     uint64
		setBy    time.Duration // the wall clock, while the batch was in the file
		age      time.Duration
		outlived bool
	}{
		{name: "the clock is set back", boot: 1, setBy: -time.Hour, age: time.Minute},
		{name: "the clock is set forward", boot: 1, setBy: time.Hour, age: time.Minute},
		{name: "the machine restarts", boot: 2, age: time.Minute},
		{name: "it restarts with no battery", boot: 2, setBy: -time.Hour, outlived: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			first := &Clock{start: time.Now(), boot: 1, up: time.Hour}
			send := &proto.GroupSend{Written: first.Now(), Labels: []*proto.GroupLabel{{Life: 5}, {}}}
			first.Save(send)
			send.Written -= int64(c.setBy)
			time.Sleep(time.Minute)

			second := &Clock{start: time.Now(), boot: c.boot, up: time.Hour + time.Minute}
			second.Load(send)
			age := time.Duration(second.Now() - send.Written)
			if age != c.age || (send.Labels[0].Life < 0) != c.outlived || send.Labels[1].Life != 0 {
				t.Errorf("%s: the age is %v, with the labels %v", c.name, age, send.Labels)
			}
		})
	}
}
