package httpapi

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/bell"
	"github.com/baton/baton/internal/base/fault"
)

// keepAlive is the longest that a stream of events is silent, so that proxies keep it and either end notices a dead link.
const keepAlive = 5 * time.Second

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
		seen, err := parseEventID(strings.TrimSuffix(id, retainedDue))
		if err != nil {
			return nil, err
		}
		options = append(options, baton.After(seen))
	}
	return options, nil
}

// retainedDue ends the id of a place whose retained messages the caller has yet to get.
const retainedDue = "-retained"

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

// eventID returns the id of the event that stands for an entry, or for the place after it.
func eventID(e baton.Entry) string { return fmt.Sprint(e.Incarnation, "-", e.Last) }

type startEvent struct {
	Next uint64 `json:"next"`
}

// stream is an answer that is made of server-sent events. Until the first, an error still gets its own status.
type stream struct {
	c *call
	// ctx ends with the call, or when an event cannot be sent.
	ctx    context.Context
	cancel context.CancelFunc

	writing sync.Mutex
	pinger  sync.WaitGroup
}

// newStream returns a stream, which the caller must close.
func (c *call) newStream() *stream {
	s := &stream{c: c}
	s.ctx, s.cancel = context.WithCancel(c.ctx)
	return s
}

func (s *stream) close() {
	s.cancel()
	s.pinger.Wait()
}

// start sends the id of the place where a read began, so that a caller who gets no other event still resumes with no gap.
func (s *stream) start(before baton.Entry) {
	s.send("start", eventID(before), startEvent{before.Last + 1})
}

func (s *stream) send(name, id string, value any) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if c := s.c; !c.events {
		c.events = true
		c.watchdog.Stop()
		c.w.Header().Set("Content-Type", "text/event-stream")
		c.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
		s.pinger.Go(s.ping)
	}
	if s.c.event(name, id, value) != nil {
		s.cancel()
	}
}

func (s *stream) ping() {
	for bell.Sleep(s.ctx, keepAlive) {
		s.writing.Lock()
		_, err := live{s.c}.Write([]byte(":\n\n"))
		s.writing.Unlock()
		if err != nil {
			s.c.cancel(err)
		}
	}
}
