package sandbox

import (
	"os"
	"os/exec"

	"github.com/baton/baton/internal/wrapper"
)

// guard has no process here, and there are no groups: only the worker itself stops a step, and not its children.
type guard struct {
	hold  wrapper.Hold
	group int
}

func tether(*exec.Cmd, int) {}

func startGuard(_ []string, _ int, hold wrapper.Hold) (*guard, error) { return &guard{hold: hold}, nil }

func startLastingGuard(command []string) (*guard, error) { return startGuard(command, 0, nil) }

func (g *guard) lasting() bool { return false }

func (g *guard) tell() bool { return false }

func (g *guard) renew() bool { return g.hold == nil || g.hold.Remaining() > killMargin }

func (g *guard) killGroup() {}

func (g *guard) dismiss() {}

func signalOf(*os.ProcessState) int { return 0 }
