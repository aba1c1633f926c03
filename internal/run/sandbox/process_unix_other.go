//go:build unix && !linux

package sandbox

import (
	"os/exec"
	"syscall"
)

// tether puts a process in a group, or in its own if that is 0. It dies with the worker by its guard, or by seeing its input end.
func tether(cmd *exec.Cmd, group int) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
}
