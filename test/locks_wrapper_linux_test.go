package test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// processState returns a process's state letter, or "" if it has ended.
func processState(pid string) string {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat")
	_, rest, _ := strings.Cut(string(stat), ") ")
	state, _, _ := strings.Cut(rest, " ")
	return strings.Trim(state, "ZX")
}

// stubborn is a command with a child. Both note a TERM and carry on.
const stubborn = `trap 'echo TERM' TERM
(trap 'echo child TERM' TERM; read pid rest < /proc/self/stat; echo $$ $pid; while :; do sleep 0.05; done) &
while :; do wait; done 2> /dev/null`

// startWrapped returns a wrapper once its command has printed the ids of its processes.
func startWrapped(s rig.Shell, args ...string) (*rig.Process, []string) {
	p := s.Start("baton", append([]string{"lock"}, args...)...)
	rig.Until(s.T, "the command has started", func() bool { return strings.Contains(p.Stdout.String(), "\n") || !p.Running() })
	pids := strings.Fields(p.Stdout.String())
	if len(pids) != 2 || processState(pids[0]) == "" || processState(pids[1]) == "" {
		s.T.Fatalf("the command printed %q", p.Stdout)
	}
	return p, pids
}

func awaitDead(t *testing.T, pids []string) {
	t.Helper()
	rig.Until(t, "the command's processes have ended", func() bool { return processState(pids[0])+processState(pids[1]) == "" })
}

func TestTheWrapperBehavesLikeFlock(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	s := c.With("SHELL=/bin/sh")
	for _, try := range []struct {
		args   []string
		stdout string
		code   int
	}{
		{[]string{"a", "--", "cat"}, "input", 0},
		{[]string{"-x", "a", "echo", "-n", "--", "$HOME; ls"}, "-- $HOME; ls", 0},
		{[]string{"a", "-c", "test $BATON_FENCE -gt 0 && exit 7"}, "", 7},
		{[]string{"-sn", "a", "--ttl", "1m", "--", "sh", "-c", "kill -KILL $$"}, "", 137},
		{[]string{"-w", "0", "-E", "9", "a,b", "false"}, "", 1},
	} {
		if r := s.Try("input", append([]string{"lock"}, try.args...)...); r.Stdout != try.stdout || r.Code != try.code || r.Stderr != "" {
			t.Errorf("%q gave %+v", try.args, r)
		}
	}
	s.Fails(69, `cannot run "missing"`, "lock", "a", "missing")
	if err := os.WriteFile(filepath.Join(s.Home, "junk"), []byte{0, 1}, 0o700); err != nil {
		t.Fatal(err)
	}
	s.Fails(69, "exec format error", "lock", "a", "./junk")
	s.Fails(65, "control character", "lock", "a\tb", "true")
	s.Fails(65, "name is empty", "lock", "a,", "true")
	s.Fails(65, "the limit is 255", "lock", strings.Repeat("a", 256), "true")
	for _, args := range [][]string{
		{}, {"a"}, {"a", "-c", "true", "true"}, {"--ttl", "1", "a", "true"}, {"-w", "soon", "a", "true"}, {"--bogus", "a", "true"},
		{"--keep", "a"}, {"--keep", "--owner", "r", "a", "true"}, {"-s", "--limit", "2", "a", "true"}, {"--limit", "0", "a", "true"},
		{"--priority", "601", "a", "true"},
	} {
		s.Fails(64, "baton lock --help", append([]string{"lock"}, args...)...)
	}
	if left := s.Run("locks"); left != "" {
		t.Errorf("these are left:\n%s", left)
	}
}

func TestTheWrapperLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	client := c.Dial(baton.Config{})

	t.Log("a signal reaches the whole group")
	p, pids := startWrapped(c.Shell, "signals", "sh", "-c", stubborn)
	p.Signal(syscall.SIGTERM)
	rig.Until(t, "both have had TERM", func() bool { return strings.Count(p.Stdout.String(), "TERM") == 2 })
	awaitParties(t, client, "signals", 1, 0)

	t.Log("a waiter that is interrupted leaves the queue")
	waiter := c.Start("baton", "lock", "signals", "true")
	awaitParties(t, client, "signals", 1, 1)
	if waiter.Signal(syscall.SIGTERM); waiter.Wait() != 143 || len(lockInfo(t, client, "signals").Waiters) != 0 {
		t.Errorf("the waiter exited with %d", waiter.Wait())
	}

	t.Log("killing the wrapper kills the group")
	p.Signal(syscall.SIGKILL)
	awaitDead(t, pids)

	t.Log("a child that outlives a terminated command does not outlive the hold")
	p, pids = startWrapped(c.Shell, "orphans", "sh", "-c", strings.TrimPrefix(stubborn, "trap 'echo TERM' TERM"))
	if p.Signal(syscall.SIGTERM); p.Wait() != 143 {
		t.Errorf("exit code %d", p.Wait())
	}
	awaitDead(t, pids)

	t.Log("a force stops the command")
	p, pids = startWrapped(c.Shell, "forced", "sh", "-c", stubborn)
	if err := client.Force(rig.Context(t), "forced", lockInfo(t, client, "forced").Holders[0].Fence, "a drill"); err != nil {
		t.Fatal(err)
	}
	if p.Wait() != 76 || !strings.Contains(p.Stderr.String(), "a drill") {
		t.Errorf("exit code %d: %s", p.Wait(), p.Stderr)
	}
	awaitDead(t, pids)
}

func TestTheCommandIsDeadBeforeAnotherIsGranted(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	client, link := c.Dial(baton.Config{}), rig.NewLink(t, 0, c.Hubs[0].Address)
	cutOff, cutOffPids := startWrapped(c.With("BATON_STATION="+link.Addresses[0]), "--ttl", "6", "cut-off", "sh", "-c", stubborn)
	paused, pausedPids := startWrapped(c.Shell, "--ttl", "6", "paused", "sh", "-c", stubborn)
	link.Cut()
	paused.Signal(syscall.SIGSTOP)

	alive := make(chan string)
	for name, pids := range map[string][]string{"cut-off": cutOffPids, "paused": pausedPids} {
		go func() {
			_, err := client.Lock(t.Context(), name)
			alive <- fmt.Sprintf("%s: %v %q", name, err, processState(pids[0])+processState(pids[1]))
		}()
	}
	for range 2 {
		if got := <-alive; !strings.HasSuffix(got, `<nil> ""`) {
			t.Errorf("at the next grant, %s", got)
		}
	}
	paused.Signal(syscall.SIGCONT)
	for _, p := range []*rig.Process{cutOff, paused} {
		if p.Wait() != 76 || !strings.Contains(p.Stderr.String(), "is lost") {
			t.Errorf("exit code %d: %s", p.Wait(), p.Stderr)
		}
	}
	if strings.Count(cutOff.Stdout.String(), "TERM") != 2 {
		t.Errorf("TERM did not come before KILL: %q", cutOff.Stdout)
	}
}

func TestInteractiveCommandsWorkOnATerminal(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	shell := c.With("PS1=prompt> ", "ENV=").Command("sh", "-i")
	terminal, err := pty.Start(shell)
	if err != nil {
		t.Skip("there is no terminal to be had:", err)
	}
	screen, copied := new(rig.Output), make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(screen, terminal)
	}()
	defer func() {
		_ = shell.Process.Kill()
		_ = shell.Wait()
		_ = terminal.Close()
		if <-copied; t.Failed() {
			t.Log(screen)
		}
	}()
	seen := 0
	keys := func(typed, want string) {
		t.Helper()
		_, _ = io.WriteString(terminal, typed)
		rig.Until(t, fmt.Sprintf("the terminal shows %q", want), func() bool { return strings.Contains(screen.String()[seen:], want) })
		seen += strings.Index(screen.String()[seen:], want) + len(want)
	}
	const ask = `sh -c 'echo ask$((1+1)); read word; echo "got $word"'`
	keys("", "prompt> ")

	keys("baton lock tty "+ask+"\n", "ask2")
	keys("\x1a", "prompt> ") // Ctrl-Z
	keys("fg\n", "baton lock")
	keys("one\n", "got one")
	keys("", "prompt> ")

	keys("baton lock tty "+ask+" | cat\n", "ask2")
	keys("two\n", "got two")
	keys("", "prompt> ")

	keys("baton lock tty "+ask+"\n", "ask2")
	keys("\x03", "prompt> ") // Ctrl-C
	keys("echo code $?; baton lock -n tty echo free$((1+1))\n", "code 130")
	keys("", "free2")
}
