//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/baton/baton/internal/run/launch"
	"github.com/baton/baton/test/faults/skew"
)

// process is a server or a client, through all of its lives. Faults may overlap: it runs when none keeps it from that.
type process struct {
	*machine
	name    string
	cluster *cluster
	// wasReady says that a server has been ready, in any life.
	wasReady atomic.Bool

	mu             sync.Mutex
	command        func(life int) []string // nil until it is launched, and once it is retired
	lives          int
	life           *life // the latest
	downs, stopped int
}

// life is one run of a process.
type life struct {
	*launch.Process
	began time.Time
	done  chan struct{} // closed once it has ended, and its end has been judged
	// Why it may end, under the process's mutex.
	termed, dismissed bool
}

// tethered keeps a child from hearing Ctrl-C before the runner does, and from outliving the runner.
func tethered() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func (p *process) logPath() string { return filepath.Join(p.cluster.dir, p.name+".log") }

func (p *process) log() []byte {
	log, _ := os.ReadFile(p.logPath()) // one that has yet to start has none
	return log
}

func (p *process) launch(command func(life int) []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.command = command
	p.start()
}

// start begins a new life, unless something prevents it. The mutex is held, and the last life has ended.
func (p *process) start() {
	if p.downs > 0 || p.command == nil {
		return
	}
	p.lives++
	if err := p.beginLife(); err != nil {
		p.cluster.find("runner", "starting %s: %v", p.name, err)
	}
}

func (p *process) beginLife() error {
	log, err := os.OpenFile(p.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	fmt.Fprintf(log, "--- life %d, at %s\n", p.lives, p.cluster.elapsed())

	args := p.command(p.lives)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = p.cluster.dir
	cmd.SysProcAttr = tethered()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = []string{
		"HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "PATH=" + os.Getenv("PATH"),
		skew.ClockVariable + "=" + p.clockPath, skew.HostVariable + "=" + p.host, skew.PlantVariable + "=" + p.cluster.plant,
	}
	started, err := launch.Start(cmd)
	if err != nil {
		_ = log.Close()
		return err
	}
	l := &life{Process: started, began: time.Now(), done: make(chan struct{})}
	p.life = l
	p.cluster.lives.Go(func() {
		defer log.Close()
		p.follow(l)
	})
	return nil
}

// age is the time since the latest life began.
func (p *process) age() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life == nil {
		return 0
	}
	return time.Since(p.life.began)
}

// follow notes whether a life becomes ready, which a client's never does, and judges how it ends.
func (p *process) follow(l *life) {
	defer close(l.done)
	if _, err := l.Ready(context.Background()); err == nil {
		p.wasReady.Store(true)
	}
	state := l.State()
	status := state.Sys().(syscall.WaitStatus)

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case l.dismissed:
	case !l.termed && status.ExitStatus() == noHubs && !p.enrolled(): // a new node does not wait out a long outage
		p.start()
	case !l.termed:
		p.cluster.find("exits", "%s ended by itself (%v): %s", p.name, state, p.lastWords())
	case status.ExitStatus() != 0 && status.Signal() != syscall.SIGTERM: // the signal may come before its handler
		p.cluster.find("exits", "%s did not stop cleanly on SIGTERM (%v): %s", p.name, state, p.lastWords())
	}
}

// noHubs is the exit code for no station or no hubs.
const noHubs = 75

func (p *process) enrolled() bool {
	_, err := os.Stat(filepath.Join(p.cluster.dir, p.name, "node.creds"))
	return err == nil
}

// crash returns the line with which the log reports a crash, in any life, or nil.
func (p *process) crash() []byte {
	for line := range bytes.Lines(p.log()) {
		if slices.ContainsFunc([]string{"panic: ", "fatal error: ", "WARNING: DATA RACE", "http: panic"}, func(s string) bool { return bytes.Contains(line, []byte(s)) }) {
			return bytes.TrimSpace(line)
		}
	}
	return nil
}

func (p *process) lastWords() []byte {
	if crash := p.crash(); crash != nil {
		return crash
	}
	log := bytes.TrimSpace(p.log())
	return log[bytes.LastIndexByte(log, '\n')+1:]
}

// signal sends a signal to the latest life, if there is one. The mutex is held.
func (p *process) signal(s syscall.Signal) {
	if l := p.life; l != nil {
		l.termed = l.termed || s == syscall.SIGTERM
		l.dismissed = l.dismissed || s == syscall.SIGKILL || s == syscall.SIGQUIT
		_ = l.Signal(s) // it may have ended
	}
}

// end ends the process with a signal, and keeps it down until restart is called.
func (p *process) end(ctx context.Context, s syscall.Signal) (restart func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := p.life
	p.downs++
	if p.downs == 1 || s != syscall.SIGTERM { // a second SIGTERM would mean something else
		p.signal(s)
	}
	return func() {
		if l != nil {
			select {
			case <-l.done:
			case <-ctx.Done():
			case <-time.After(patience):
				p.cluster.find("exits", "%s was still running %v after the signal %q", p.name, patience, s)
				p.kill(syscall.SIGQUIT)
			}
			p.kill(syscall.SIGKILL)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.downs--
		p.start()
	}
}

// kill returns once the latest life has ended.
func (p *process) kill(s syscall.Signal) {
	p.mu.Lock()
	l := p.life
	p.signal(s)
	p.signal(syscall.SIGCONT)
	p.mu.Unlock()
	if l != nil {
		<-l.done
	}
}

func (p *process) stop() (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped++
	p.signal(syscall.SIGSTOP)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stopped--
		if p.stopped == 0 {
			p.signal(syscall.SIGCONT)
		}
	}
}

// dismiss lets the process end by itself, and starts it no more.
func (p *process) dismiss() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.command = nil
	if p.life != nil {
		p.life.dismissed = true
	}
}

// retire ends the process for good. SIGQUIT has it log its goroutines first.
func (p *process) retire(s syscall.Signal) {
	p.dismiss()
	p.kill(s)
}
