package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/internal/base/bell"
)

const (
	progressAfter = time.Second
	progressEvery = 200 * time.Millisecond
	eraseLine     = "\r\x1b[K"
)

// progress shows a line of status while work goes on, if standard error is a terminal.
// Call stop before anything else is printed. It may be called again.
func (a *app) progress(status func() string) (stop func()) {
	if !isTerminal(a.stderr) {
		return func() {}
	}
	return showProgress(a.stderr, status)
}

func showProgress(terminal io.Writer, status func() string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var drawer sync.WaitGroup
	drawer.Go(func() {
		start := time.Now()
		if !bell.Sleep(ctx, progressAfter) {
			return
		}
		defer fmt.Fprint(terminal, eraseLine)
		for {
			fmt.Fprintf(terminal, "%s%s (%v)", eraseLine, status(), time.Since(start).Truncate(time.Second))
			if !bell.Sleep(ctx, progressEvery) {
				return
			}
		}
	})
	return func() {
		cancel()
		drawer.Wait()
	}
}

// byteCount shows how much has been written to it. A write fails once ctx has ended.
type byteCount struct {
	ctx   context.Context
	bytes atomic.Int64
	stop  func()
}

func (a *app) newByteCount(ctx context.Context, verb string) *byteCount {
	c := &byteCount{ctx: ctx}
	c.stop = a.progress(func() string { return fmt.Sprintf("%s %.1f MiB", verb, float64(c.bytes.Load())/(1<<20)) })
	return c
}

func (c *byteCount) Write(b []byte) (int, error) {
	c.bytes.Add(int64(len(b)))
	return len(b), c.ctx.Err()
}

// afterProgress is a writer that first stops a line of status.
type afterProgress struct {
	io.Writer
	stop func()
}

func (w afterProgress) Write(b []byte) (int, error) {
	w.stop()
	return w.Writer.Write(b)
}

// untilOutput shows progress until the command has something else to say, or stop is called.
func (a *app) untilOutput(status func() string) (stop func()) {
	stdout, stderr := a.stdout, a.stderr
	erase := a.progress(status)
	a.stderr = afterProgress{stderr, erase}
	if isTerminal(stdout) {
		a.stdout = afterProgress{stdout, erase}
	}
	return func() {
		erase()
		a.stdout, a.stderr = stdout, stderr
	}
}
