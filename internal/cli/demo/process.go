package demo

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/baton/baton/guest"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/run/launch"
)

// grace is how long a node may take to stop once its input has closed.
const grace = 3 * time.Second

// process is a running node. It ends when its input does, so it cannot outlive the demo however that dies.
type process struct {
	child    *launch.Process
	input    io.Closer
	expected atomic.Bool   // whether its end is no news
	reported chan struct{} // closed once it has ended, and any news of that has been told
}

// tail keeps the last tailBytes of a log.
type tail struct{ text []byte }

const tailBytes = 4000

func (t *tail) Write(b []byte) (int, error) {
	t.text = append(t.text, b...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(b), nil
}

func (t *tail) String() string { return strings.TrimSpace(string(t.text)) }

// startProcess starts a node, and returns where it is ready. If it ends unasked after that, died gets its last words.
func startProcess(ctx context.Context, program string, args []string, died func(log string)) (p *process, where string, err error) {
	log := new(tail)
	cmd := exec.Command(program, args...)
	cmd.Env = launch.Environ()
	cmd.Stderr = log
	cmd.WaitDelay = grace
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, "", fault.CannotRun.Errorf("%w", err)
	}
	child, err := launch.Start(cmd)
	if err != nil {
		return nil, "", fault.CannotRun.Errorf("%w", err)
	}
	where, err = child.Ready(ctx)
	if err != nil {
		child.Kill()
		if ctx.Err() != nil {
			return nil, "", ctx.Err()
		}
		return nil, "", fault.CannotRun.Errorf("%s", log) // the node's own words name the cause
	}

	p = &process{child: child, input: input, reported: make(chan struct{})}
	go func() {
		defer close(p.reported)
		<-child.Ended()
		if !p.expected.Load() {
			died(log.String())
		}
	}()
	return p, where, nil
}

// kill ends the process as a power cut would. Like stop, it does nothing to one that never started.
func (p *process) kill() {
	if p == nil {
		return
	}
	p.expected.Store(true)
	p.child.Kill()
	<-p.reported
}

// stop asks the process to end, and waits until it has. One that takes too long is killed.
func (p *process) stop() {
	if p == nil {
		return
	}
	p.expected.Store(true)
	_ = p.input.Close()
	overdue := time.AfterFunc(2*grace, p.kill)
	defer overdue.Stop()
	<-p.reported
}

// Tethered runs a node until input, which only the demo holds open, has closed.
func Tethered(ctx context.Context, input io.Reader, node func(context.Context) error) error {
	signal.Ignore(os.Interrupt, syscall.SIGHUP) // a terminal sends these to the whole job, and the demo sets the order
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() { // it ends with the process
		_, _ = io.Copy(io.Discard, input)
		stop()
		time.Sleep(grace)
		os.Exit(1)
	}()
	return node(ctx)
}

// service is the name under which the workers offer Step.
const service = "inspect"

// Step is the program of the demo's agents. It takes its time, and adds its site to the state.
func Step(ctx context.Context, state io.Reader, output, log io.Writer) error {
	before, err := io.ReadAll(state)
	if err != nil {
		return err
	}
	for aisle := 1; aisle <= 3; aisle++ {
		if !bell.Sleep(ctx, 500*time.Millisecond) {
			return ctx.Err()
		}
		fmt.Fprintf(log, "%s: aisle %d of 3 is in order\n", guest.Site(), aisle)
	}
	_, err = fmt.Fprintf(output, "%s%s\n", before, guest.Site())
	return err
}
