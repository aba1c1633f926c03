package sched

import "context"

// The names in this file stand for those of packages sync and errgroup.

type Mutex struct{ locked bool }

func (m *Mutex) Lock() {
	Preempt()
	if m.locked {
		Wait(m, func() bool { return !m.locked })
	}
	m.locked = true
}

func (m *Mutex) Unlock() {
	m.locked = false
	Touch(m)
}

type WaitGroup struct{ count int }

func (g *WaitGroup) Add(n int) {
	g.count += n
	Touch(g)
}

func (g *WaitGroup) Done() { g.Add(-1) }

func (g *WaitGroup) Go(body func()) {
	g.Add(1)
	Go(func() {
		defer g.Done()
		body()
	})
}

func (g *WaitGroup) Wait() {
	Preempt()
	Wait(g, func() bool { return g.count == 0 })
}

type Group struct {
	tasks  WaitGroup
	cancel context.CancelCauseFunc
	first  error
}

func WithContext(parent context.Context) (*Group, context.Context) {
	ctx, cancel := WithCancelCause(parent)
	return &Group{cancel: cancel}, ctx
}

func (g *Group) Go(body func() error) {
	g.tasks.Go(func() {
		if err := body(); err != nil && g.first == nil {
			g.first = err
			g.cancel(err)
		}
	})
}

func (g *Group) Wait() error {
	g.tasks.Wait()
	g.cancel(g.first)
	return g.first
}
