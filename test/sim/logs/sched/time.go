package sched

import "time"

// The names in this file stand for those of package time.

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func Now() time.Time                  { return epoch.Add(s.now) }
func Since(t time.Time) time.Duration { return Now().Sub(t) }
func Until(t time.Time) time.Duration { return t.Sub(Now()) }

func Sleep(d time.Duration) {
	over := false
	schedule(d, s.process, func() {
		over = true
		Touch(&over)
	})
	Wait(&over, func() bool { return over })
}

type Timer struct {
	C       chan time.Time
	process *Process
	fire    func()
	next    *event
}

func NewTimer(d time.Duration) *Timer {
	t := &Timer{C: make(chan time.Time, 1), process: s.process}
	t.fire = t.ring
	t.arm(d)
	return t
}

func After(d time.Duration) <-chan time.Time { return NewTimer(d).C }

func AfterFunc(d time.Duration, body func()) *Timer {
	t := &Timer{process: s.process}
	t.fire = func() { t.process.add(body) }
	t.arm(d)
	return t
}

func (t *Timer) arm(d time.Duration) { t.next = schedule(d, t.process, t.fire) }

func (t *Timer) ring() {
	if len(t.C) == 0 {
		t.C <- Now()
		Touch(t.C)
	}
}

func (t *Timer) Stop() bool {
	pending := t.next.do != nil
	t.next.do = nil
	if len(t.C) > 0 {
		<-t.C
		return true
	}
	return pending
}

func (t *Timer) Reset(d time.Duration) bool {
	pending := t.Stop()
	t.arm(d)
	return pending
}

type Ticker struct {
	C     <-chan time.Time
	timer *Timer
}

func NewTicker(every time.Duration) *Ticker {
	t := &Timer{C: make(chan time.Time, 1), process: s.process}
	t.fire = func() {
		t.ring()
		t.arm(every)
	}
	t.arm(every)
	return &Ticker{C: t.C, timer: t}
}

func (t *Ticker) Stop() { t.timer.Stop() }
