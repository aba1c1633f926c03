package sandbox

import (
	"time"

	"github.com/baton/baton/internal/base/fault"
	guards "github.com/baton/baton/internal/run/guard"
	"github.com/baton/baton/internal/run/wrapper"
)

// guard is a process that kills a step if the worker dies, or is paused until the step's hold runs out.
type guard struct {
	*guards.Guard
	hold     wrapper.Hold // nil if the step has no locks
	deadline time.Duration
}

func openGuard(command []string) (*guard, error) {
	process, err := guards.OpenDetached(command)
	if err != nil {
		return nil, fault.CannotRun.Errorf("the worker cannot start the process that guards a step: %w", err)
	}
	return &guard{Guard: process}, nil
}

// startGuard guards a process group until its hold runs out.
func startGuard(command []string, group int, hold wrapper.Hold) (*guard, error) {
	g, err := openGuard(command)
	if err != nil {
		return nil, err
	}
	g.assign(hold)
	if g.deadline <= guards.Clock() {
		g.dismiss()
		return nil, lapsed(hold)
	}
	g.Watch(group, g.deadline)
	return g, nil
}

// takeGuard returns a guard that can run a service. Starting one costs more than many a service, so they are kept.
func (p *Pool) takeGuard() (*guard, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.guards) > 0 {
		last := len(p.guards) - 1
		g := p.guards[last]
		p.guards = p.guards[:last]
		if g.Alive() {
			return g, nil
		}
		g.dismiss()
	}
	return openGuard(p.Guard)
}

// putGuard takes back a guard that has nothing left to guard.
func (p *Pool) putGuard(g *guard) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g.hold = nil
	p.guards = append(p.guards, g)
}

// assign sets the first deadline of a new step.
func (g *guard) assign(hold wrapper.Hold) {
	g.hold = hold
	g.deadline = guards.Never
	if hold != nil {
		g.deadline = g.latest()
	}
}

// latest returns the latest deadline that the hold allows.
func (g *guard) latest() time.Duration {
	now := guards.Clock() // first, so that a pause here shortens the deadline
	return now + g.hold.Remaining() - killMargin
}

// renew moves the deadline on as far as the hold allows. It reports false once the step must be dead.
func (g *guard) renew() bool {
	latest := g.latest()
	if min(latest, g.deadline) <= guards.Clock() {
		return false
	}
	if latest-g.deadline > lookEvery {
		g.deadline = latest
		g.MoveDeadline(latest)
	}
	return true
}

// dismiss ends the guard, if there is one.
func (g *guard) dismiss() {
	if g != nil {
		g.Close()
	}
}
