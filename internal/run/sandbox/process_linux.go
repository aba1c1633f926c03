package sandbox

import (
	"os"
	"os/exec"
	"syscall"

	"github.com/prometheus/procfs"

	"github.com/baton/baton/internal/base/heap"
)

// Self returns the path of this program. It stays right after the file has been replaced by an upgrade.
func Self() (string, error) { return "/proc/self/exe", nil }

// prepare asks the kernel, should memory run out, to kill this child before its worker.
func prepare() {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // it is only advice
	heap.Pace(heap.Usual)
}

// attend runs a guest on the goroutine that read its order. The kernel ends a child whose worker dies, so none need read on.
func attend(guest func()) { guest() }

// stayResponsive has nothing to do, since a child needs to do nothing to die with its worker.
func stayResponsive() (undo func()) { return func() {} }

// resident returns the bytes of memory that a process uses, or 0 if that is unknown.
func resident(pid int) uint64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	memory, err := process.Statm()
	if err != nil {
		return 0
	}
	return memory.ResidentBytes()
}

// tether puts a process in a group, or in its own if that is 0, and has the kernel kill it when the worker dies.
// Being in another group keeps a terminal's Ctrl-C from it.
func tether(cmd *exec.Cmd, group int) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true, Pgid: group}
}
