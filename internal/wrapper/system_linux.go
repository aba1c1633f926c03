package wrapper

import (
	"syscall"

	"golang.org/x/sys/unix"
)

const sharedClock = unix.CLOCK_BOOTTIME

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
