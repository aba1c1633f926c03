package rig

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/baton/baton/internal/run/launch"
)

// Process is a command that runs in the background until it ends or the test does.
type Process struct {
	// Name, Dir and Address are set for servers that have them.
	Name, Dir, Address string
	// Stdout holds what the latest run has printed, and Stderr what all runs have.
	Stdout, Stderr *Output

	shell Shell
	args  []string
	run   *launch.Process // the latest
}

// Output is what a process has printed so far.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Start runs a program in the background. If the test fails, it shows what the program logged.
func (s Shell) Start(program string, args ...string) *Process {
	s.T.Helper()
	p := &Process{Stderr: new(Output), shell: s, args: append([]string{program}, args...)}
	p.start()
	s.T.Cleanup(func() {
		p.Kill()
		log := p.Stderr.String()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "\ngoroutine ") {
			s.T.Errorf("a process crashed")
		}
		if s.T.Failed() && log != "" {
			s.T.Logf("%.100s:\n%s", strings.Join(p.args, " "), log[max(0, len(log)-8000):])
		}
	})
	return p
}

// Serve starts a server, and waits until it is ready.
func (s Shell) Serve(args ...string) *Process {
	s.T.Helper()
	p := s.Start("baton", args...)
	if i := slices.Index(args, "--data"); i >= 0 {
		p.Dir = args[i+1]
	}
	p.awaitReady()
	return p
}

func (p *Process) start() {
	p.shell.T.Helper()
	p.Stdout = new(Output)
	// A test may start its servers, and then wait for its turn until nearly all the others have run.
	cmd := p.shell.commandWithin(10*Patience, p.args[0], p.args[1:]...)
	cmd.Stdout, cmd.Stderr = p.Stdout, p.Stderr
	run, err := launch.Start(cmd)
	if err != nil {
		p.shell.T.Fatal(err)
	}
	p.run = run
}

func (p *Process) awaitReady() {
	p.shell.T.Helper()
	where, err := p.run.Ready(Context(p.shell.T))
	if err != nil {
		p.shell.T.Fatalf("waiting until the server is ready: %v\n%s", err, p.Stderr)
	}
	if i := slices.Index(p.args, "--listen"); i >= 0 {
		p.Address = where
		p.args[i+1] = where // a restart takes the same port
	}
}

// Restart starts servers that have ended again, at their old addresses, and waits until all are ready.
func Restart(servers ...*Process) {
	for _, p := range servers {
		p.Kill()
		p.start()
	}
	for _, p := range servers {
		p.awaitReady()
	}
}

// Upgrade stops a server with SIGTERM, which it must take well, and starts Binary in its place.
func (p *Process) Upgrade() {
	p.shell.T.Helper()
	p.Signal(syscall.SIGTERM)
	if code := p.Wait(); code != 0 {
		p.shell.T.Fatalf("the server stopped with exit code %d", code)
	}
	p.shell = p.shell.Using(Binary)
	Restart(p)
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool { return p.run.Running() }

// Pid returns the process's id.
func (p *Process) Pid() int { return p.run.Pid() }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(s os.Signal) { _ = p.run.Signal(s) }

// Kill ends the process with SIGKILL.
func (p *Process) Kill() { p.run.Kill() }

// Wait returns the exit code once the process has ended. As in a shell, that is 128 plus the signal that killed it.
func (p *Process) Wait() int {
	p.shell.T.Helper()
	Until(p.shell.T, "the process ends", func() bool { return !p.Running() })
	state := p.run.State()
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// Addresses returns where servers listen.
func Addresses(servers ...*Process) []string {
	addresses := make([]string, len(servers))
	for i, p := range servers {
		addresses[i] = p.Address
	}
	return addresses
}
