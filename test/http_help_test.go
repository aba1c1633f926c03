package test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// needPrograms skips a test that cannot run here, except in CI.
func needPrograms(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skipf("this test runs %s, which is not installed", program)
		}
	}
}

// httpCaller calls one station with one bearer key.
type httpCaller struct {
	*testing.T
	address, key, id string
	// headers are names and values in turn.
	headers []string
}

// newCaller returns a caller with a key that issuer makes.
func newCaller(t *testing.T, issuer *baton.Client, station *rig.Process, config baton.KeyConfig) httpCaller {
	t.Helper()
	key, id, err := issuer.CreateKey(rig.Context(t), config)
	if err != nil {
		t.Fatal(err)
	}
	return httpCaller{T: t, address: station.Address, key: key, id: id}
}

func (c httpCaller) at(station *rig.Process) httpCaller {
	c.address = station.Address
	return c
}

func (c httpCaller) with(name, value string) httpCaller {
	c.headers = append([]string{name, value}, c.headers...)
	return c
}

// send makes a request, which is written as "GET /v1/locks".
func (c httpCaller) send(ctx context.Context, request, body string) (*http.Response, error) {
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(ctx, method, "http://"+c.address+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if c.key != "" {
		r.Header.Set("Authorization", "Bearer "+c.key)
	}
	for i := 0; i < len(c.headers); i += 2 {
		r.Header.Set(c.headers[i], c.headers[i+1])
	}
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
}

type httpAnswer struct {
	status int
	text   string
}

// get returns the JSON at a path of fields, or "".
func (a httpAnswer) get(fields ...string) string {
	value := json.RawMessage(a.text)
	for _, field := range fields {
		var object map[string]json.RawMessage
		if json.Unmarshal(value, &object) != nil {
			return ""
		}
		value = object[field]
	}
	return strings.Trim(string(value), `"`)
}

func (c httpCaller) try(ctx context.Context, request, body string) httpAnswer {
	response, err := c.send(ctx, request, body)
	if err != nil {
		return httpAnswer{text: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return httpAnswer{text: err.Error()}
	}
	return httpAnswer{response.StatusCode, string(text)}
}

// start makes a request in the background.
func (c httpCaller) start(ctx context.Context, request, body string) <-chan httpAnswer {
	answer := make(chan httpAnswer, 1)
	go func() { answer <- c.try(ctx, request, body) }()
	return answer
}

// want makes a request, whose answer must have this status and these pieces of text.
func (c httpCaller) want(status int, request, body string, pieces ...string) httpAnswer {
	c.Helper()
	return c.check(c.try(rig.Context(c), request, body), request, status, pieces...)
}

func (c httpCaller) check(a httpAnswer, what string, status int, pieces ...string) httpAnswer {
	c.Helper()
	ok := a.status == status && (status < 400 || (a.get("error", "code") != "" && a.get("error", "message") != ""))
	for _, piece := range pieces {
		ok = ok && strings.Contains(a.text, piece)
	}
	if !ok {
		c.Fatalf("%s: want %d with %q, got %d %.1000s", what, status, pieces, a.status, a.text)
	}
	return a
}

// until repeats a request until its answer has this status.
func (c httpCaller) until(status int, request, body string) (a httpAnswer) {
	c.Helper()
	rig.Until(c, fmt.Sprint(request, " gives ", status), func() bool {
		a = c.try(rig.Context(c), request, body)
		return a.status == status
	})
	return a
}

// eventStream reads server-sent events.
type eventStream struct {
	*testing.T
	io.Closer
	lines *bufio.Reader
	// lastID is as a browser would keep it.
	lastID string
}

// events returns a stream that has started.
func (c httpCaller) events(path string) *eventStream {
	c.Helper()
	response, err := c.send(rig.Context(c), "GET "+path, "") //nolint:bodyclose // the test's context ends it
	if err != nil || response.Header.Get("Content-Type") != "text/event-stream" {
		c.Fatalf("%s gave %v, %v", path, response, err)
	}
	s := &eventStream{T: c.T, Closer: response.Body, lines: bufio.NewReader(response.Body)}
	s.want("start")
	return s
}

// want reads an event, which must have this name and these pieces of data.
func (s *eventStream) want(name string, pieces ...string) httpAnswer {
	s.Helper()
	fields := map[string]string{}
	for line := ""; line != "\n" || fields["data"] == ""; {
		var err error
		if line, err = s.lines.ReadString('\n'); err != nil {
			s.Fatalf("want the event %q %q, got %v", name, pieces, err)
		}
		field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		if fields[field] = value; field == "id" {
			s.lastID = value
		}
	}
	for _, piece := range append(pieces, "") {
		if fields["event"] != name || !strings.Contains(fields["data"], piece) {
			s.Fatalf("want the event %q %q, got %.1000q", name, pieces, fields)
		}
	}
	return httpAnswer{text: fields["data"]}
}
