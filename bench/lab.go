//go:build linux

package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/cli/load"
	"github.com/baton/baton/internal/link/wan"
	"github.com/baton/baton/internal/run/launch"
)

const (
	// wanDelay is each way, between a site and the servers.
	wanDelay = 20 * time.Millisecond
	// patience bounds each trial beyond its window, and each wait for a server.
	patience = 2 * time.Minute
)

// lab is a temporary directory, and the programs that have been built in it.
type lab struct {
	options
	dir    string
	built  map[string]string
	serial int
	// keep leaves the directory, for the servers' logs.
	keep bool
}

func newLab(o options) (*lab, error) {
	dir, err := os.MkdirTemp("", "baton-bench-")
	return &lab{options: o, dir: dir, built: map[string]string{}}, err
}

func (l *lab) close() {
	if l.keep {
		fmt.Fprintln(os.Stderr, "bench: the servers' logs are in", l.dir)
		return
	}
	_ = os.RemoveAll(l.dir) // it is a temporary directory
}

// name returns one that has not been used.
func (l *lab) name(kind string) string {
	l.serial++
	return kind + strconv.Itoa(l.serial)
}

// window counts for a multiple of the usual time.
func (l *lab) window(times int) load.Window {
	count := l.count * time.Duration(times)
	return load.Window{Warm: count / 4, Count: count}
}

// build returns the program of a package, as the module in a directory builds it.
func (l *lab) build(ctx context.Context, module, pkg string) (string, error) {
	if l.built[pkg] == "" {
		path := filepath.Join(l.dir, l.name("program"))
		cmd := exec.CommandContext(ctx, "go", "build", "-C", module, "-o", path, pkg)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w; run this in the bench directory\n%s", pkg, err, out)
		}
		l.built[pkg] = path
	}
	return l.built[pkg], nil
}

// scope owns servers, links and clients. It closes them in reverse order.
type scope struct {
	*lab
	closers []func()
}

func (s *scope) onClose(f func()) { s.closers = append(s.closers, f) }

func (s *scope) close() {
	for _, f := range slices.Backward(s.closers) {
		f()
	}
	s.closers = nil
}

// server is a process, with a directory for its data.
type server struct {
	*launch.Process
	address, log string
}

// dataDir returns a path that is removed with the scope.
func (s *scope) dataDir(kind string) string {
	dir := filepath.Join(s.dir, s.name(kind))
	s.onClose(func() { _ = os.RemoveAll(dir) }) // the lab tries again
	return dir
}

// start runs a server that dies with the scope, or with this process.
func (s *scope) start(address, program string, args ...string) (*server, error) {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return s.run(address, cmd)
}

// run is start for a command that has been prepared.
func (s *scope) run(address string, cmd *exec.Cmd) (*server, error) {
	log, err := os.Create(filepath.Join(s.dir, s.name("server")+".log"))
	if err != nil {
		return nil, err
	}
	s.onClose(func() { _ = log.Close() }) // it is only a log
	cmd.Stdout, cmd.Stderr = log, log
	process, err := launch.Start(cmd)
	if err != nil {
		return nil, err
	}
	s.onClose(process.Kill)
	return &server{Process: process, address: address, log: log.Name()}, nil
}

// resident returns the megabytes of memory that a server has.
func (s *server) resident() (float64, error) {
	process, err := procfs.NewProc(s.Pid())
	if err != nil {
		return 0, err
	}
	status, err := process.NewStatus()
	return float64(status.VmRSS) / 1e6, err
}

// link returns a way to some servers, with a delay in each direction.
func (s *scope) link(delay time.Duration, targets ...string) (*wan.Link, error) {
	link := wan.New(delay)
	s.onClose(link.Close)
	for _, target := range targets {
		if _, err := link.Add("127.0.0.1:0", target); err != nil {
			return nil, err
		}
	}
	return link, nil
}

// freeAddresses returns some addresses on loopback that nothing listens at.
func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

// until tries something, with a time limit for each try, until it works.
func until(ctx context.Context, each time.Duration, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		once, cancel := context.WithTimeout(ctx, each)
		err := try(once)
		cancel()
		if err == nil || !bell.Sleep(ctx, 5*time.Millisecond) {
			return err
		}
	}
}
