//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/cli/load"
	"github.com/baton/baton/internal/link/wan"
)

// clientWorks measure the Python client.
var clientWorks = []work{
	{"python/turns", []system{{"Baton", atSite(0, pythonTurns)}, {"redis-py", redisPyTurns}}, []goal{{rate, "redis-py", 10}}},
	{"python/sends", []system{{"Python", atSite(0, pythonSends)}, {"Go", atSite(0, goSends)}}, []goal{{rate, "Go", 0.2}}},
}

// httpWorks measure plain turns over HTTP. Before is the program of an earlier release to compare with, or "".
func httpWorks(before string) []work {
	of := func(name string, at place, w lockWork, target float64) work {
		now := system{"Baton", locking(httpLocks(""), at, w)}
		if before == "" {
			return work{name, []system{now}, []goal{{rate, "", 0}}}
		}
		return work{name, []system{now, {"before", locking(httpLocks(before), at, w)}}, []goal{{rate, "before", target}}}
	}
	return []work{
		of("http/turns", local, turns(0, 1), 1),
		of("http/turns/one-client", alone, turns(0, 1), 1),
		of("http/turns/wan", oneSite, turnsAfter(2*time.Second), 1),
		of("http/turns/wan/start", oneSite, turnsAfter(0), 0),
	}
}

// turnsAfter counts the turns on a new lock, once they have gone on for a while.
func turnsAfter(warm time.Duration) lockWork {
	return func(ctx context.Context, s *scope, clients []load.Locker, _ *wan.Link) (figures, error) {
		return figuresOf(load.Turns(ctx, load.Window{Warm: warm, Count: s.count}, clients, s.name("lock"), 0))
	}
}

// runPython runs one work of clients.py, which prints its rate.
func runPython(ctx context.Context, w load.Window, env string, args ...string) (figures, error) {
	args = append([]string{"-B", "clients.py", fmt.Sprint(w.Warm.Seconds()), fmt.Sprint(w.Count.Seconds())}, args...)
	cmd := exec.CommandContext(ctx, "python3", args...)
	cmd.Env = append(os.Environ(), "PYTHONPATH=../clients/python", env)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("python3 clients.py: %w; it needs the package redis", err)
	}
	perSecond, err := strconv.ParseFloat(string(bytes.TrimSpace(out)), 64)
	return figures{rate: perSecond}, err
}

func (p *placedSite) runPython(ctx context.Context, w load.Window, args ...string) (figures, error) {
	url, _, err := p.client.CreateURL(ctx, baton.KeyConfig{})
	if err != nil {
		return nil, err
	}
	return runPython(ctx, w, "BATON_URL="+url, args...)
}

func pythonTurns(ctx context.Context, p *placedSite) (figures, error) {
	return p.runPython(ctx, p.window(2), "turns", p.name(placedPrefix+"lock"), fmt.Sprint(contenders))
}

func redisPyTurns(ctx context.Context, s *scope) (trial, error) {
	address, err := startRedis(ctx, s)
	if err != nil {
		return nil, err
	}
	link, err := s.link(wanDelay, address)
	return func(ctx context.Context) (figures, error) {
		return runPython(ctx, s.window(2), "REDIS_URL=redis://"+link.Addresses[0], "turns", s.name("lock"), fmt.Sprint(contenders))
	}, err
}

func pythonSends(ctx context.Context, p *placedSite) (figures, error) {
	return p.runPython(ctx, p.window(1), "sends", p.name(placedPrefix+"group"), fmt.Sprint(load.Messages))
}

func goSends(ctx context.Context, p *placedSite) (figures, error) {
	return figuresOf(load.InGroup(ctx, p.newGroup(), func(send load.Sender) (load.Result, error) { return pipeline(ctx, p.window(1), send, nil) }))
}

// httpLocks serves locks by the HTTP API of a program, or with "" of the one that is being measured.
func httpLocks(program string) lockService {
	return func(ctx context.Context, s *scope, at place) ([]load.Locker, error) {
		if program != "" {
			defer func(measured string) { s.baton = measured }(s.baton)
			s.baton = program
		}
		return httpCallers(ctx, s, at)
	}
}

// httpCallers returns callers of one station's HTTP API. They send nothing that the first release did not take.
func httpCallers(ctx context.Context, s *scope, at place) (lockers []load.Locker, err error) {
	c, err := startBaton(ctx, s)
	if err != nil {
		return nil, err
	}
	station, err := c.station(ctx, at.delay, 0)
	if err != nil {
		return nil, err
	}
	user, err := c.dial(ctx, station.address)
	if err != nil {
		return nil, err
	}
	key, _, err := user.CreateKey(ctx, baton.KeyConfig{})
	for range at.clients {
		caller := httpCaller{new(http.Transport), "http://" + station.address + "/v1/holds", key}
		s.onClose(caller.CloseIdleConnections)
		lockers = append(lockers, caller.lock)
	}
	return lockers, err
}

type httpCaller struct {
	*http.Transport
	holds, key string
}

func (c httpCaller) lock(ctx context.Context, name string) (release func() error, err error) {
	answer, err := c.send(ctx, http.MethodPost, c.holds, fmt.Appendf(nil, `{"names": [%q]}`, name))
	if err != nil {
		return nil, err
	}
	var hold struct{ ID string }
	return func() error {
		_, err := c.send(context.WithoutCancel(ctx), http.MethodDelete, c.holds+"/"+hold.ID, nil)
		return err
	}, json.Unmarshal(answer, &hold)
}

func (c httpCaller) send(ctx context.Context, method, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	response, err := c.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return answer, err
}
