package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/group"
)

// readAhead is how many lines may be read before they are asked for.
const readAhead = 16

// inputLine is a message, or the reason why a line is none. Its number is 0 if it came as an argument.
type inputLine struct {
	number int
	data   []byte
	err    error
}

// readLinesInto closes lines at the end of the input, or after a line that could not be read.
func readLinesInto(ctx context.Context, input io.Reader, lines chan<- inputLine) {
	reader := newLineReader(input)
	for number := 1; ; number++ {
		data, err := reader.next()
		if errors.Is(err, io.EOF) {
			break
		}
		select {
		case lines <- inputLine{number, bytes.Clone(data), err}:
		case <-ctx.Done():
			return
		}
		if err != nil && !errors.Is(err, fault.TooLarge) {
			break
		}
	}
	close(lines)
}

// lineReader reads messages from text, however it was saved, and yields each as soon as its line ends.
type lineReader struct {
	input *bufio.Reader
	line  []byte
}

func newLineReader(input io.Reader) *lineReader {
	r := bufio.NewReader(input)
	first, err := r.Peek(1)
	switch {
	case err != nil: // Peek has used the error up, and a terminal would not give it again
		r = bufio.NewReader(failedReader{err})
	case first[0] == 0xef || first[0] == 0xfe || first[0] == 0xff:
		// Only then, since looking for a byte-order mark holds back a first line of under three bytes.
		r = bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	}
	return &lineReader{input: r}
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

// next returns a line that is valid until the next call, or io.EOF.
// A line that is too large is passed over in bounded memory, with fault.TooLarge.
func (r *lineReader) next() ([]byte, error) {
	r.line = r.line[:0]
	dropped := 0 // bytes of this line that have been passed over
	for {
		part, err := r.input.ReadSlice('\n')
		r.line = append(r.line, part...)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			last := len(r.line) - 1
			if last > group.MaxMessage {
				dropped += last
				r.line = append(r.line[:0], r.line[last]) // the last byte stays, in case it starts the line break
			}
			continue
		case errors.Is(err, io.EOF):
			r.input.Reset(failedReader{io.EOF}) // a terminal says so only once, and another read would wait
			if len(r.line) == 0 {
				return nil, io.EOF
			}
		case err != nil:
			return nil, fault.Invalid.Errorf("standard input cannot be read: %w", err)
		}
		line := bytes.TrimSuffix(bytes.TrimSuffix(r.line, []byte("\n")), []byte("\r"))
		return line, group.CheckSize(dropped + len(line))
	}
}
