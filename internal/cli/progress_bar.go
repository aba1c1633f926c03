package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
)

const barWidth = 20

// progressBar shows a batch's counts on the last line of a terminal, below whatever else is printed meanwhile.
type progressBar struct {
	terminal io.Writer
	// stop erases the bar, and gives the command its own outputs back.
	stop func()

	mu    sync.Mutex
	tally baton.Tally
	// The pace is measured from when the first agent was seen to run, and how many had ended by then.
	began       time.Time
	endedBefore int
	drawn       bool
	midLine     bool // other output has left the cursor in the middle of a line, which the bar must not erase
}

// startBar is for a standard error that is a terminal.
func (a *app) startBar() *progressBar {
	stdout, stderr := a.stdout, a.stderr
	bar := &progressBar{terminal: stderr}
	a.stderr = aboveBar{stderr, bar}
	if isTerminal(stdout) {
		a.stdout = aboveBar{stdout, bar}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var drawer sync.WaitGroup
	drawer.Go(func() {
		for bell.Sleep(ctx, progressEvery) {
			bar.draw()
		}
	})
	bar.stop = func() {
		cancel()
		drawer.Wait()
		bar.erase()
		a.stdout, a.stderr = stdout, stderr
	}
	return bar
}

func (b *progressBar) update(tally baton.Tally) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tally = tally
	if b.began.IsZero() && tally.Queued < tally.Total {
		b.began = time.Now()
		b.endedBefore = tally.Ended()
	}
}

func (b *progressBar) draw() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.midLine || b.tally.Total == 0 {
		return
	}
	text := describeProgress(b.tally, b.tally.Ended()-b.endedBefore, time.Since(b.began))
	if width := terminalWidth(b.terminal); width > 0 { // a line that wraps could not be erased
		text = text[:min(len(text), width-1)]
	}
	fmt.Fprint(b.terminal, eraseLine+text)
	b.drawn = true
}

// erase is for a caller that holds the mutex, or has stopped the drawing.
func (b *progressBar) erase() {
	if b.drawn {
		fmt.Fprint(b.terminal, eraseLine)
		b.drawn = false
	}
}

// describeProgress draws a bar. The time left assumes that agents go on ending at the pace of those that ended in took.
func describeProgress(t baton.Tally, ended int, took time.Duration) string {
	filled := barWidth * t.Ended() / t.Total
	text := fmt.Sprintf("[%-*s] %d/%d", barWidth, strings.Repeat("=", filled), t.Ended(), t.Total)
	if failures := t.Ended() - t.Done; failures > 0 {
		text += fmt.Sprintf(", %d failed", failures)
	}
	text += fmt.Sprintf(", %d running", t.Running)
	if ended > 0 {
		left := time.Duration(float64(took) / float64(ended) * float64(t.Total-t.Ended()))
		text += fmt.Sprintf(", %v left", left.Round(time.Second))
	}
	return text
}

// terminalWidth returns the columns of a.stderr, or 0 if they are unknown.
func terminalWidth(w io.Writer) int {
	o, ok := w.(*output)
	if !ok {
		return 0
	}
	width, _, _ := term.GetSize(int(o.file.Fd()))
	return width
}

// aboveBar is a writer that first takes a bar out of the way. The bar comes back by itself.
type aboveBar struct {
	io.Writer
	bar *progressBar
}

func (w aboveBar) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	w.bar.mu.Lock()
	defer w.bar.mu.Unlock()
	w.bar.erase()
	w.bar.midLine = !bytes.HasSuffix(data, []byte("\n"))
	return w.Writer.Write(data)
}
