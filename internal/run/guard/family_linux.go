package guard

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const sharedClock = unix.CLOCK_BOOTTIME

// self returns the path of this program. It stays right after the file has been replaced by an upgrade.
func self() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes this process the parent of any descendant that loses its own.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // every kernel that Go supports has it
}

// dieWithParent goes by the thread that forks. A guard locks none, so none of its threads ends before it does.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

// groupLingers reports whether descendants are left that the guard cannot see as its own. Here there are never any.
func groupLingers(int) bool { return false }

// descendants returns those of a process, parents first.
func descendants(pid int) []int {
	childrenOf := census()
	all := childrenOf(pid)
	for i := 0; i < len(all); i++ {
		all = append(all, childrenOf(all[i])...)
	}
	return all
}

// census returns a function that gives a process's children.
func census() func(pid int) []int {
	pid := strconv.Itoa(os.Getpid())
	if name, _ := os.Readlink("/proc/self"); name != pid { // /proc is another namespace's, whose numbers mean other processes
		return func(int) []int { return nil }
	}
	if _, err := os.Stat("/proc/self/task/" + pid + "/children"); err == nil {
		return listedChildren
	}
	return scanParents()
}

// listedChildren asks the kernel, which lists each thread's children if it was built to.
func listedChildren(pid int) (children []int) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)) // a process that has ended has none
	for _, thread := range threads {
		list, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		for word := range strings.FieldsSeq(string(list)) {
			if child, err := strconv.Atoi(word); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

// scanParents reads the parent of every process. It is slower, and misses those that /proc is set to hide.
func scanParents() func(pid int) []int {
	children := map[int][]int{}
	processes, _ := procfs.AllProcs() // without /proc, none can be found
	for _, process := range processes {
		stat, err := process.Stat()
		if err != nil {
			continue // it has ended
		}
		children[stat.PPID] = append(children[stat.PPID], process.PID)
	}
	return func(pid int) []int { return children[pid] }
}
