package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
)

const (
	writePiece = 64 << 10
	// keepAlive is the longest that a stream of events is silent, so that proxies keep it and a dead caller is noticed.
	keepAlive = 15 * time.Second
)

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

// event sends a server-sent event. JSON has no bare line break, so no text in it can pass for a field.
func (c *call) event(name, id string, value any) error {
	var text bytes.Buffer
	if name != "" {
		fmt.Fprintf(&text, "event: %s\n", name)
	}
	if id != "" {
		fmt.Fprintf(&text, "id: %s\n", id)
	}
	text.WriteString("data: ")
	if err := encode(&text, value); err != nil {
		return err
	}
	text.WriteByte('\n')
	_, err := text.WriteTo(live{c})
	return err
}

// streamQuery are the parameters of a stream of events.
var streamQuery = []string{"from", "count", "follow"}

// readOptions says where a stream starts and stops. Last-Event-ID outranks from, since a caller resumes at the same URL.
func (c *call) readOptions() (options []baton.ReadOption, err error) {
	from, err := c.number("from")
	if err != nil {
		return nil, err
	}
	if from != nil {
		options = append(options, baton.From(*from))
	}
	count, err := c.number("count")
	if err != nil {
		return nil, err
	}
	if count != nil {
		options = append(options, baton.Count(*count))
	}
	follow, err := c.flag("follow")
	if err != nil {
		return nil, err
	}
	if (follow != nil && !*follow) || c.r.Method == http.MethodHead {
		options = append(options, baton.NoFollow())
	}
	if id := c.r.Header.Get("Last-Event-ID"); id != "" {
		seen, err := parseEventID(id)
		if err != nil {
			return nil, err
		}
		options = append(options, baton.After(seen))
	}
	return options, nil
}

// parseEventID reads INCARNATION-LAST. The incarnation keeps a caller from resuming in another group of the same name.
func parseEventID(id string) (baton.Entry, error) {
	before, after, _ := strings.Cut(id, "-")
	incarnation, badIncarnation := strconv.ParseUint(before, 10, 64)
	last, badLast := strconv.ParseUint(after, 10, 63)
	if badIncarnation != nil || badLast != nil {
		return baton.Entry{}, fault.Invalid.Errorf("%.50q is not the id of an event; send one as it came, or start at a number with ?from=", id)
	}
	return baton.Entry{Incarnation: incarnation, Last: last}, nil
}

type startEvent struct {
	Next uint64 `json:"next"`
}

// sendEvents answers with what read yields. Convert returns an item's JSON form, and the last place in the order that it stands for.
//
// The first event has the id of the place where the read began, so that a caller who gets no other still resumes with no gap.
func sendEvents[From, To any](c *call, read func(context.Context, ...baton.ReadOption) iter.Seq2[From, error], convert func(From) (To, uint64)) error {
	options, err := c.readOptions()
	if err != nil {
		return err
	}
	var (
		writing     sync.Mutex
		pinger      sync.WaitGroup
		incarnation uint64
	)
	ctx, cancel := context.WithCancel(c.ctx)
	defer pinger.Wait()
	defer cancel()
	send := func(name string, last uint64, value any) {
		writing.Lock()
		defer writing.Unlock()
		if c.event(name, fmt.Sprint(incarnation, "-", last), value) != nil {
			cancel()
		}
	}
	started := baton.Started(func(before baton.Entry) {
		c.watchdog.Stop()
		c.w.Header().Set("Content-Type", "text/event-stream")
		c.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
		c.events = true
		incarnation = before.Incarnation
		send("start", before.Last, startEvent{before.Last + 1})
		pinger.Go(func() { c.ping(ctx, &writing) })
	})
	for item, err := range read(ctx, append(options, started)...) {
		if err != nil {
			return err
		}
		value, last := convert(item)
		send("", last, value)
	}
	return ctx.Err()
}

func (c *call) ping(ctx context.Context, writing *sync.Mutex) {
	ticker := time.NewTicker(keepAlive)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		writing.Lock()
		_, err := live{c}.Write([]byte(":\n\n"))
		writing.Unlock()
		if err != nil {
			c.cancel(err)
		}
	}
}
