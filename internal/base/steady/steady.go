// Package steady has the clock by which a waiting message ages. Setting the machine's time does not move it, it runs
// on while the machine sleeps, and its times keep their meaning in a file for as long as the machine stays up.
package steady

import (
	"sync"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// jitter is how far apart two clocks that were read together may seem to have moved.
const jitter = 20 * time.Millisecond

// Clock gives times in nanoseconds, which start out as Unix time. It is safe for concurrent use.
type Clock struct {
	start time.Time
	// boot names the machine's present start, and up is how long before start that was. Boot is 0 if the system does not say.
	boot uint64
	up   time.Duration

	mu sync.Mutex
	// gap is how far the wall clock had run ahead of the monotonic one when that last changed, and slept is the
	// part of it that the machine was asleep for.
	gap, slept time.Duration
}

// New returns a clock that starts now.
func New() *Clock { return &Clock{start: time.Now(), boot: bootID(), up: uptime()} }

// Now returns the time.
func (c *Clock) Now() int64 {
	now, _ := c.read()
	return now
}

func (c *Clock) read() (now, wall int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := time.Now()
	awake := t.Sub(c.start)
	gap := time.Duration(t.UnixNano()-c.start.UnixNano()) - awake
	if step := gap - c.gap; step.Abs() > jitter { // the machine has slept, or its time has been set
		c.gap = gap
		if c.boot != 0 {
			c.slept = max(c.slept, uptime()-c.up-awake)
		} else { // there is no telling which, and a message must not seem younger than it is
			c.slept += max(step, 0)
		}
	}
	return c.start.UnixNano() + int64(awake+c.slept), t.UnixNano()
}

// Save puts a batch's time of writing, which is by this clock, into the form that a file keeps.
func (c *Clock) Save(send *proto.GroupSend) {
	if send.Written == 0 {
		return
	}
	if c.boot != 0 {
		send.Uptime = &proto.GroupUptime{Boot: c.boot, Nanoseconds: send.Written - c.start.UnixNano() + int64(c.up)}
	}
	now, wall := c.read()
	send.Written += wall - now
}

// Load reverses Save, in this process or a later one. Once the machine has started again, only its wall clock is left
// to go by. If that has gone back, nobody knows how old the messages are, so those that can expire have.
func (c *Clock) Load(send *proto.GroupSend) {
	saved := send.Uptime
	send.Uptime = nil
	now, wall := c.read()
	switch {
	case send.Written == 0:
	case saved != nil && saved.Boot == c.boot:
		send.Written = saved.Nanoseconds - int64(c.up) + c.start.UnixNano()
	case send.Written <= wall:
		send.Written += now - wall
	default:
		send.Written = now
		for _, label := range send.Labels {
			if label.Life > 0 {
				label.Life = -1
			}
		}
	}
}
