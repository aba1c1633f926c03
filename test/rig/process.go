package rig

import (
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Process is a command that runs in the background until it ends or the test does.
type Process struct {
	// Name, Dir and Address are set for servers that have them.
	Name, Dir, Address string
	// Stdout holds what the latest run has printed, and Stderr what all runs have.
	Stdout, Stderr *Output

	shell Shell
	args  []string
	cmd   *exec.Cmd
	done  chan struct{}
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
	p.launch()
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

func (p *Process) launch() {
	p.shell.T.Helper()
	cmd, done := p.shell.Command(p.args[0], p.args[1:]...), make(chan struct{})
	p.cmd, p.done, p.Stdout = cmd, done, new(Output)
	cmd.Stdout, cmd.Stderr = p.Stdout, p.Stderr
	if err := cmd.Start(); err != nil {
		p.shell.T.Fatal(err)
	}
	go func() {
		defer close(done)
		_ = cmd.Wait() // Wait reports the exit code
	}()
}

func (p *Process) awaitReady() {
	p.shell.T.Helper()
	Until(p.shell.T, "the server is ready", func() bool { return !p.Running() || strings.HasSuffix(p.Stdout.String(), "\n") })
	where, ok := strings.CutPrefix(strings.TrimSpace(p.Stdout.String()), "ready ")
	if !ok {
		p.shell.T.Fatalf("the server printed %q, not that it is ready:\n%s", p.Stdout, p.Stderr)
	}
	if i := slices.Index(p.args, "--listen"); i >= 0 {
		p.Address, p.args[i+1] = where, where
	}
}

// Restart starts servers that have ended again, at their old addresses, and waits until all are ready.
func Restart(servers ...*Process) {
	for _, p := range servers {
		p.Kill()
		p.launch()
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
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Kill ends the process with SIGKILL.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// Wait returns the exit code once the process has ended. As in a shell, that is 128 plus the signal that killed it.
func (p *Process) Wait() int {
	p.shell.T.Helper()
	Until(p.shell.T, "the process ends", func() bool { return !p.Running() })
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Addresses returns where servers listen.
func Addresses(servers ...*Process) []string {
	addresses := make([]string, len(servers))
	for i, p := range servers {
		addresses[i] = p.Address
	}
	return addresses
}
