//go:build unix

package wrapper

import (
	"os/exec"
	"syscall"
)

// witness is an idle process in the command's group. While that group has the terminal, Ctrl-C reaches nobody else,
// and a command that catches it leaves no sign. The witness dies of it. Nil means that there is none.
//
// It is cat, which catches no signal, so the kernel has settled its fate before the command can react.
type witness struct{ cmd *exec.Cmd }

// startWitness returns nil if there is no cat, or the group has ended already.
func startWitness(group int) *witness {
	cmd := exec.Command("cat")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if _, err := cmd.StdinPipe(); err != nil { // so it ends with the wrapper at the latest
		return nil
	}
	if cmd.Start() != nil {
		return nil
	}
	return &witness{cmd}
}

// dismiss ends the witness, and reports whether the group has had SIGINT.
func (w *witness) dismiss() bool {
	if w == nil {
		return false
	}
	_ = w.cmd.Process.Kill() // it may be dead
	_ = w.cmd.Wait()         // the state is read below
	if w.cmd.ProcessState == nil {
		return false
	}
	status, ok := w.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == syscall.SIGINT
}
