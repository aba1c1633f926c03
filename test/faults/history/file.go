//go:build linux

package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Now reads a clock that all processes share, and that no fault touches.
func Now() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
		panic(err) // it fails only for a clock that does not exist
	}
	return time.Duration(now.Nano())
}

// Writer appends one life of a client to a history. It is safe for concurrent use.
type Writer struct {
	file   *os.File
	Client string
	Life   int
}

// Append opens a history for writing.
func Append(path, client string, life int) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &Writer{file, client, life}, err
}

// Add fills in who and when, unless the event says so. It panics on failure, since a history with holes proves nothing.
func (w *Writer) Add(e Event) {
	if e.Client == "" {
		e.Client, e.Life = w.Client, w.Life
	}
	if e.At == 0 {
		e.At = Now()
	}
	line, err := json.Marshal(e)
	if err == nil { // SIGKILL can cut a write short, so each starts a line of its own
		_, err = w.file.Write(append(append([]byte{'\n'}, line...), '\n'))
	}
	if err != nil {
		panic(err)
	}
}

// Close ends the writing.
func (w *Writer) Close() error { return w.file.Close() }

// Reader follows a history as it grows.
type Reader struct {
	Path   string
	offset int64
	events []Event
}

// Events returns all that has been written so far.
func (r *Reader) Events() ([]Event, error) {
	file, err := os.Open(r.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.Seek(r.offset, io.SeekStart); err != nil {
		return nil, err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return r.events, nil
		}
		if err != nil {
			return nil, err
		}
		r.offset += int64(len(line))
		if e := new(Event); len(line) > 1 && json.Unmarshal(line, e) == nil { // one that was cut short never happened
			r.events = append(r.events, *e)
		}
	}
}
