package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	// readerPatience is how long one piece of output may wait for its reader after a signal.
	readerPatience = 500 * time.Millisecond
	outputPiece    = 64 << 10
	// roomLasts is how long a measure of room is trusted, since another process may write to the same pipe.
	roomLasts = time.Millisecond
)

var errUnread = fmt.Errorf("nothing is reading the output: %w", context.Canceled)

// output is standard output or standard error, with writes that a signal can end. A write to a full pipe or a paused
// terminal cannot be interrupted, so another goroutine makes it, and is left behind if need be.
type output struct {
	file        *os.File
	interrupted <-chan struct{}

	mu sync.Mutex
	// piece is a copy, since a write that is left behind outlives the caller's bytes.
	piece     []byte
	pieces    chan []byte
	results   chan writeResult
	abandoned bool
	// room is how many bytes the file can take without waiting, as of measured.
	room     int
	measured time.Time
}

type writeResult struct {
	n   int
	err error
}

// newOutput returns a writer that lasts as long as the process.
func newOutput(file *os.File, interrupted <-chan struct{}) io.Writer {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() { // it waits for no reader
		return file
	}
	o := &output{file: file, interrupted: interrupted, pieces: make(chan []byte), results: make(chan writeResult, 1)}
	go func() {
		for piece := range o.pieces {
			n, err := file.Write(piece)
			o.results <- writeResult{n, err}
		}
	}()
	return o
}

func (o *output) Write(data []byte) (written int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for written < len(data) && err == nil {
		result := o.writePiece(data[written:min(len(data), written+outputPiece)])
		written += result.n
		err = result.err
	}
	return written, err
}

func (o *output) writePiece(data []byte) writeResult {
	if o.abandoned {
		return writeResult{err: errUnread}
	}

	// What the file has room for cannot block, and is written here.
	// Handing each line to the other goroutine would double the cost of a long output.
	now := time.Now()
	if len(data) > o.room || now.Sub(o.measured) > roomLasts {
		o.room = roomIn(o.file)
		o.measured = now
	}
	o.room -= len(data)
	if o.room >= 0 {
		n, err := o.file.Write(data)
		return writeResult{n, err}
	}

	// This write may block. It may take any time until a signal comes, and then only a little more.
	o.piece = append(o.piece[:0], data...)
	o.pieces <- o.piece
	select {
	case result := <-o.results:
		return result
	case <-o.interrupted:
	}
	select {
	case result := <-o.results:
		return result
	case <-time.After(readerPatience):
		o.abandoned = true
		return writeResult{err: errUnread}
	}
}

// isTerminal reports whether a.stdout or a.stderr is one.
func isTerminal(w io.Writer) bool {
	if o, ok := w.(*output); ok {
		w = o.file
	}
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
