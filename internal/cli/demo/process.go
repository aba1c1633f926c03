package demo

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/baton/baton/guest"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
)

// grace is how long a node may take to stop once its input has closed.
const grace = 3 * time.Second

// process is a child. It ends when its input does, so it cannot outlive the demo however that dies.
type process struct {
	cmd      *exec.Cmd
	input    io.Closer
	expected atomic.Bool // whether its end is no news
	ended    chan struct{}
}

// tail keeps the end of a log.
type tail struct{ text []byte }

func (t *tail) Write(b []byte) (int, error) {
	t.text = append(t.text, b...)
	t.text = t.text[max(0, len(t.text)-4000):]
	return len(b), nil
}

func (t *tail) String() string { return strings.TrimSpace(string(t.text)) }

// launch starts a server, and returns what it says is ready. If it ends unasked after that, died gets its last words.
func launch(ctx context.Context, program string, args []string, died func(log string)) (p *process, ready string, err error) {
	p = &process{cmd: exec.Command(program, args...), ended: make(chan struct{})}
	log := new(tail)
	p.cmd.Stderr, p.cmd.WaitDelay = log, grace
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BATON_") })
	output, err := p.cmd.StdoutPipe()
	if err == nil {
		p.input, err = p.cmd.StdinPipe()
	}
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, "", fault.CannotRun.Errorf("%w", err)
	}
	first := make(chan string, 1)
	go func() {
		defer close(p.ended)
		line, _ := bufio.NewReader(output).ReadString('\n') // without one, the log says why
		first <- line
		if _ = p.cmd.Wait(); line != "" && !p.expected.Load() {
			died(log.String())
		}
	}()
	select {
	case line := <-first:
		if ready, ok := strings.CutPrefix(line, "ready "); ok {
			return p, strings.TrimSpace(ready), nil
		}
		p.kill()
		return nil, "", fault.CannotRun.Errorf("%s", log)
	case <-ctx.Done():
		p.kill()
		return nil, "", ctx.Err()
	}
}

// kill ends the process as a power cut would. Like stop, it does nothing to one that never started.
func (p *process) kill() {
	if p != nil {
		p.expected.Store(true)
		_ = p.cmd.Process.Kill() // it may have ended already
		<-p.ended
	}
}

// stop asks the process to end, and waits until it has.
func (p *process) stop() {
	if p != nil {
		p.expected.Store(true)
		_ = p.input.Close()
		defer time.AfterFunc(2*grace, p.kill).Stop()
		<-p.ended
	}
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
