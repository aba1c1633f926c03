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

	"github.com/baton/baton"
	"github.com/baton/baton/internal/cli/load"
)

// clientWorks measure the HTTP API, and the Python client on top of it.
var clientWorks = []work{
	{"python/turns", []system{{"Baton", atSite(0, pythonTurns)}, {"redis-py", redisPyTurns}}, []goal{{rate, "redis-py", 10}}},
	{"python/sends", []system{{"Python", atSite(0, pythonSends)}, {"Go", atSite(0, goSends)}}, []goal{{rate, "Go", 0.2}}},
	{"http/turns", []system{{"Baton", locking(httpLocks, local, turns(0, 1))}}, []goal{{rate, "", 0}}},
	{"http/turns/wan", []system{{"Baton", locking(httpLocks, oneSite, turns(0, 3))}}, []goal{{rate, "", 0}}},
	{"http/turns/one-client", []system{{"Baton", locking(httpLocks, alone, turns(0, 1))}}, []goal{{rate, "", 0}}},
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

// httpLocks returns callers of one station's HTTP API. They send nothing that the first release did not take, so -baton can name that.
func httpLocks(ctx context.Context, s *scope, at place) (lockers []load.Locker, err error) {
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
