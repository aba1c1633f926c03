//go:build unix

package wrapper

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminal is the controlling terminal, which only its foreground group may read. Nil means that there is none.
//
// A command that has it for both input and output gets it from the start. Any other gets it only when it
// stops for want of it, so that a pager later in the pipeline keeps working.
type terminal struct {
	file   *os.File
	wanted bool
}

func openTerminal() *terminal {
	file, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return &terminal{file: file}
}

func (t *terminal) close() {
	if t != nil {
		_ = t.file.Close()
	}
}

func (t *terminal) heldBy(group int) bool {
	if t == nil {
		return false
	}
	foreground, err := unix.IoctlGetInt(int(t.file.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == group
}

func (t *terminal) give(group int) bool {
	return unix.IoctlSetPointerInt(int(t.file.Fd()), unix.TIOCSPGRP, group) == nil
}

// offer returns the terminal if the command is interactive, and so should start in its foreground.
func (t *terminal) offer() *os.File {
	if t.heldBy(syscall.Getpgrp()) && term.IsTerminal(syscall.Stdin) && term.IsTerminal(syscall.Stdout) {
		t.wanted = true
		return t.file
	}
	return nil
}

// recover undoes offer for a command that failed to start.
func (t *terminal) recover() {
	if t != nil && t.wanted {
		signal.Ignore(syscall.SIGTTOU) // which a background group gets for this
		t.give(syscall.Getpgrp())
	}
}

// lend gives a group the terminal, if the wrapper's job has it.
func (t *terminal) lend(group int) bool {
	t.wanted = true
	return t.heldBy(syscall.Getpgrp()) && t.give(group)
}

// resume lends the terminal again to a group that had it before the job was stopped.
func (t *terminal) resume(group int) {
	if t != nil && t.wanted {
		t.lend(group)
	}
}

// takeBack reports whether the group had the terminal.
func (t *terminal) takeBack(group int) bool {
	had := t.heldBy(group)
	if had {
		t.recover()
	}
	return had
}
