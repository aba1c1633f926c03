package httpapi

import (
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"slices"
	"time"
)

const writePiece = 64 << 10

// Write sends part of the answer. The time that the caller takes to read it does not count against the cluster.
func (c *call) Write(b []byte) (int, error) {
	if c.watchdog.Stop() {
		defer c.watchdog.Reset(patience)
	}
	if !c.begun {
		c.begun = true
		c.w.WriteHeader(c.status)
	}
	for piece := range slices.Chunk(b, writePiece) {
		_ = c.control.SetWriteDeadline(time.Now().Add(ioPatience)) // if it fails, so does the write
		if _, err := c.w.Write(piece); err != nil {
			return 0, err
		}
	}
	return len(b), nil
}

// live is a call whose every write leaves at once.
type live struct{ *call }

func (l live) Write(b []byte) (int, error) {
	if _, err := l.call.Write(b); err != nil {
		return 0, err
	}
	_ = l.control.SetWriteDeadline(time.Now().Add(ioPatience))
	return len(b), l.control.Flush()
}

// encode writes one line.
func encode(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func (c *call) reply(value any) error {
	c.w.Header().Set("Content-Type", "application/json")
	return encode(c, value)
}

// replyEach answers with an object whose one field is an array, and keeps only one of its items in memory.
// Nothing is written before the first item has come, so that an error until then still gets its own status.
func replyEach[From, To any](c *call, field string, items iter.Seq2[From, error], convert func(From) To) error {
	c.w.Header().Set("Content-Type", "application/json")
	text := bytes.NewBufferString(`{"` + field + `":[`)
	for item, err := range items {
		if err != nil {
			return err
		}
		if c.begun {
			text.WriteByte(',')
		}
		if err := encode(text, convert(item)); err != nil {
			return err
		}
		if _, err := text.WriteTo(c); err != nil {
			return err
		}
	}
	text.WriteString("]}\n")
	_, err := text.WriteTo(c)
	return err
}
