package sim

import (
	"time"

	"github.com/baton/baton/internal/rules/lock"
)

// epoch is the true time of day when a run begins.
const epoch = 1_800_000_000 * int64(time.Second)

// machine is one process, from its start to its crash, and the clocks that it reads.
type machine struct {
	*world
	name string
	dead bool

	born   time.Duration
	drift  time.Duration // in parts per million
	offset time.Duration // of the wall clock
	slept  time.Duration
	clock  lock.Clock

	frozen   bool
	asleepAt time.Duration // by its own crystal, or 0
	backlog  []func()
}

func (w *world) boot(name string) *machine {
	m := &machine{world: w, name: name, born: w.now}
	if d := w.weather.drift; d > 0 {
		m.drift = pick(w, -d, d, w.between(-d, d))
	}
	m.offset = w.between(-w.weather.offset, w.weather.offset)
	return m
}

// crystal is how long the machine has been on, by its own measure. It is never 0.
func (m *machine) crystal() time.Duration {
	on := m.now - m.born
	return 1 + on + time.Duration(int64(on)*int64(m.drift)/1e6)
}

// peek returns what the process would read now, and the clock that this would leave it with.
func (m *machine) peek() (lock.Time, lock.Clock) {
	clock, awake := m.clock, m.crystal()
	if m.asleepAt != 0 {
		awake = m.asleepAt
	}
	now := clock.Read(awake-m.slept, epoch+int64(m.born+m.offset+m.crystal()))
	return now, clock
}

func (m *machine) read() (now lock.Time) {
	now, m.clock = m.peek()
	return now
}

// do runs f in the process: now, when it resumes, or never.
func (m *machine) do(f func()) {
	switch {
	case m.dead:
	case m.frozen:
		m.backlog = append(m.backlog, f)
	default:
		f()
	}
}

func (m *machine) later(d time.Duration, f func()) { m.after(d, func() { m.do(f) }) }

// freeze stops the process for d. In a sleep its monotonic clock stops too.
func (m *machine) freeze(d time.Duration, sleep bool) {
	if m.frozen {
		return
	}
	if m.frozen = true; sleep {
		m.asleepAt = m.crystal()
	}
	m.note(m.name, "stops for "+d.String())
	m.after(d, func() {
		if sleep {
			m.slept += m.crystal() - m.asleepAt
		}
		backlog := m.backlog
		m.frozen, m.asleepAt, m.backlog = false, 0, nil
		for _, f := range backlog {
			m.do(f)
		}
	})
}

// pipe is one direction of a connection. As with TCP, what arrives is a prefix of what was sent.
type pipe struct {
	to    *machine
	delay time.Duration
	free  time.Duration // nothing more arrives before this
	cut   bool
}

func (p *pipe) send(arrive func()) {
	w := p.to.world
	p.free = max(p.free, w.now+w.between(p.delay/2, p.delay))
	w.after(p.free-w.now, func() {
		if !p.cut {
			p.to.do(arrive)
		}
	})
}

func (p *pipe) stall(d time.Duration) { p.free = max(p.free, p.to.now+d) }
