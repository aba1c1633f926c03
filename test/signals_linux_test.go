package test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// deathOf waits for a command, and returns the signal that killed it, or -1.
func deathOf(t *testing.T, cmd *exec.Cmd) syscall.Signal {
	t.Helper()
	_ = cmd.Wait() // the test's shell kills it in the end
	return cmd.ProcessState.Sys().(syscall.WaitStatus).Signal()
}

func TestCtrlCStopsTheScriptThatRunsBaton(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("this test needs bash, which goes on after Ctrl-C unless its command dies of it")
	}
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.AddWorker(c.Hubs[0], shService...)
	client := c.Dial(baton.Config{})
	mustLock(t, client, "taken")
	c.Run("group", "create", "g")
	c.Run("pub", "g", "up")
	const waits = `echo up >&2; read line < /dev/tty`
	// The wrapper learns of a Ctrl-C that the command catches from a cat, which joins the group just after the start.
	const witnessed = `until grep -qs "(cat) . [0-9]* $$ " /proc/[0-9]*/stat; do sleep 0.05; done; `
	for _, command := range []string{
		`baton lock a sh -c '` + waits + `'`,
		`baton lock a sh -c 'echo up; exec sleep 600' | cat`,
		`baton lock a sh -c 'echo up; exec sleep 600' < /dev/null`,
		`baton lock a sh -c 'trap "exit 0" INT; ` + witnessed + waits + `'`,
		`baton lock a sh -c 'trap "exit 1" INT; echo up; while :; do sleep 0.05; done' < /dev/null`,
		`baton lock taken true`,
		`baton sub g --from 1`,
		`baton run --service sh 'echo up >&2; sleep 600'`,
	} {
		script := c.Command("bash", "-c", command+"; echo deployed")
		terminal, err := pty.Start(script)
		if err != nil {
			t.Skip("there is no terminal to be had:", err)
		}
		screen, copied := new(rig.Output), make(chan struct{})
		go func() {
			defer close(copied)
			_, _ = io.Copy(screen, terminal)
		}()
		rig.Until(t, command+" is under way", func() bool {
			return strings.Contains(screen.String(), "up\r\n") || len(lockInfo(t, client, "taken").Waiters) > 0
		})
		_, _ = terminal.WriteString("\x03")
		death := deathOf(t, script)
		<-copied
		_ = terminal.Close()
		if death != syscall.SIGINT || strings.Contains(screen.String(), "deployed") {
			t.Errorf("after %s the script ended with %v, and showed %q", command, script.ProcessState, screen)
		}
		awaitParties(t, client, "taken", 1, 0)
	}
}

func TestACommandThatHandlesTermKeepsItsExitCode(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	p, _ := startWrapped(c.Shell, "a", "sh", "-c", `trap 'exit 7' TERM; sleep 600 & echo $$ $!; wait`)
	if p.Signal(syscall.SIGTERM); p.Wait() != 7 {
		t.Errorf("exit code %d", p.Wait())
	}
}

// unreadPipe returns a small pipe that nobody reads, and a way to wait until it is full.
func unreadPipe(t *testing.T) (pipe *os.File, awaitFull func()) {
	reader, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = reader.Close(), pipe.Close() })
	if _, err := unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 4096); err != nil {
		t.Fatal(err)
	}
	return pipe, func() {
		rig.Until(t, "the pipe is full", func() bool {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLOUT}}, 0)
			return err == nil && ready == 0
		})
	}
}

func TestTermEndsACommandThatIsBlocked(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.AddWorker(c.Hubs[0], shService...)
	start := func(cmd *exec.Cmd) {
		t.Helper()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
	}
	terminate := func(cmd *exec.Cmd) {
		t.Helper()
		if _ = cmd.Process.Signal(syscall.SIGTERM); deathOf(t, cmd) != syscall.SIGTERM {
			t.Errorf("%q ended with %v", cmd.Args, cmd.ProcessState)
		}
	}

	t.Log("on an input that never ends")
	fifo := filepath.Join(c.Home, "slow.wasm")
	if err := unix.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	stuck := c.Command("baton", "run", fifo)
	start(stuck)
	writer, err := os.OpenFile(fifo, os.O_WRONLY, 0) // returns once the command has opened it
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	_ = stuck.Process.Signal(syscall.SIGTERM)

	t.Log("on its output; a cursor stays before what was not printed")
	c.Run("group", "create", "g")
	long := strings.Repeat("x", 100_000)
	c.Run("pub", "g", long)
	pipe, awaitFull := unreadPipe(t)
	sub := c.Command("baton", "sub", "g", "--from", "1", "--cursor", "mine")
	sub.Stdout = pipe
	start(sub)
	awaitFull()
	terminate(sub)
	if got := c.Run("sub", "g", "--from", "1", "--cursor", "mine", "--no-follow"); got != long {
		t.Errorf("the next read got %d bytes", len(got))
	}

	t.Log("on its log; the agent is still cancelled")
	pipe, awaitFull = unreadPipe(t)
	run := c.Command("baton", "run", "--service", "sh", "seq 100000 >&2; sleep 600")
	run.Stderr = pipe
	start(run)
	awaitFull()
	terminate(run)
	if list := c.Run("agent", "list"); !strings.Contains(list, "cancelled") {
		t.Errorf("the list is\n%s", list)
	}

	t.Log("a server still stops cleanly")
	pipe, awaitFull = unreadPipe(t)
	if _, err := pipe.Write(make([]byte, os.Getpagesize())); err != nil {
		t.Fatal(err)
	}
	awaitFull()
	data := filepath.Join(t.TempDir(), "data")
	server := c.Command("baton", "serve", "--data", data, "--listen", "127.0.0.1:0")
	server.Stdout, server.Stderr = pipe, pipe
	start(server)
	rig.Until(t, "the server has begun", func() bool {
		_, err := os.Stat(data)
		return err == nil
	})
	_ = server.Process.Signal(syscall.SIGTERM)
	if err := server.Wait(); err != nil {
		t.Errorf("the server ended with %v", err)
	}

	if deathOf(t, stuck) != syscall.SIGTERM {
		t.Errorf("the command that could not read ended with %v", stuck.ProcessState)
	}
}
