package test

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func holdBody(name, more string) string {
	return `{"names": ["` + name + `"], "ttl": "1m"` + more + `}`
}

func (a httpAnswer) fence(t *testing.T) uint64 {
	t.Helper()
	fence, err := strconv.ParseUint(a.get("fence"), 10, 63)
	if err != nil || !strings.Contains(a.text, `"fence":"`) {
		t.Fatalf("%s has no fence as a string", a.text)
	}
	return fence
}

// trustedUntil returns when a hold stops being good, if it was asked for at sent.
func (a httpAnswer) trustedUntil(t *testing.T, sent time.Time) time.Time {
	t.Helper()
	valid, err := time.ParseDuration(a.get("valid_for") + "s")
	if err != nil {
		t.Fatalf("%s does not say for how long it is valid", a.text)
	}
	return sent.Add(valid)
}

func checkHTTPHolds(t *testing.T, s httpSite) {
	ann, bob := s.user("holds-ann"), s.user("holds-bob")
	keyed := ann.with("Idempotency-Key", "trip")
	first := keyed.want(201, "POST /v1/holds", `{"names": ["h/b", "h/a"], "ttl": 60}`, `"names":["h/a","h/b"]`)
	hold := "/v1/holds/" + first.get("id")
	keyed.want(201, "POST /v1/holds", `{"names": ["h/a", "h/b"], "ttl": 60}`, first.get("id"), first.get("fence"))
	keyed.want(409, "POST /v1/holds", holdBody("h/c", ""), `"conflict"`)
	ann.want(409, "POST /v1/holds", holdBody("h/a", `, "try": true`), `"busy"`)
	bob.with("Idempotency-Key", "trip").want(409, "POST /v1/holds", holdBody("h/b", `, "wait": 0`), `"busy"`)
	bob.want(409, "POST /v1/holds", holdBody("h/b", `, "wait": 0.05`), `"busy"`)
	bob.want(200, "GET /v1/locks?prefix=h/a", "", `"identity":"holds-ann"`, `"fence":"`+first.get("fence"))
	bob.want(410, "POST "+hold+"/renew", "")
	bob.want(200, "DELETE "+hold, "", `"released":false`)
	ann.at(s.hub).want(200, "POST "+hold+"/renew", "", first.get("fence"))
	keyed.at(s.hub).want(201, "POST /v1/holds", `{"names": ["h/a", "h/b"], "ttl": 60}`, first.get("id"))
	ann.want(200, "POST "+hold+"/renew", "", first.get("fence"))
	ann.want(200, "DELETE "+hold, "", `"released":true`)
	ann.want(200, "DELETE "+hold, "", `"released":false`)
	ann.want(410, "POST "+hold+"/renew", "", `"lost"`)

	ann.at(s.hub).want(410, "POST "+hold+"/renew", "", `"lost"`)
	awaitParties(t, s.admin, "h/a", 0, 0)

	next := keyed.want(201, "POST /v1/holds", `{"names": ["h/a", "h/b"], "ttl": 60}`)
	if next.fence(t) <= first.fence(t) {
		t.Errorf("the fence %s follows %s", next.get("fence"), first.get("fence"))
	}
	// Late copies leave the new hold alone, though it has the same key.
	ann.want(200, "DELETE "+hold, "", `"released":false`)
	ann.at(s.hub).want(410, "POST "+hold+"/renew", "")
	ann.want(200, "POST /v1/holds/"+next.get("id")+"/renew", "", next.get("fence"))
	auctionOK(t, s.admin.Force(rig.Context(t), "h/a", next.fence(t), "a test"))
	ann.until(410, "POST /v1/holds/"+next.get("id")+"/renew", "")

	for _, kind := range []string{`, "shared": true`, `, "limit": 2`} {
		name := fmt.Sprint("h/", len(kind))
		ann.want(201, "POST /v1/holds", holdBody(name, kind))
		bob.want(201, "POST /v1/holds", holdBody(name, kind))
		bob.want(409, "POST /v1/holds", holdBody(name, `, "try": true`+strings.TrimPrefix(kind, `, "shared": true`)), `"busy"`)
	}
}

func checkHTTPWaits(t *testing.T, s httpSite) {
	c, body := s.user("waiter").with("Idempotency-Key", "wait"), `{"names": ["w"], "ttl": "1h"}`
	held := mustLock(t, s.admin, "w")
	ctx, hangUp := context.WithCancel(rig.Context(t))
	keyless := c
	keyless.headers = nil
	gone := keyless.start(ctx, "POST /v1/holds", body)
	awaitParties(t, s.admin, "w", 1, 1)
	hangUp()
	<-gone
	awaitParties(t, s.admin, "w", 1, 0)

	// With a wait of its own, the retry would queue behind the first request's hold for an hour.
	first := c.start(rig.Context(t), "POST /v1/holds", body)
	awaitParties(t, s.admin, "w", 1, 1)
	retry := c.start(rig.Context(t), "POST /v1/holds", body)
	mustRelease(t, held)
	id := c.check(<-first, "the first request", 201).get("id")
	c.check(<-retry, "its retry", 201, id)
	c.want(200, "DELETE /v1/holds/"+id, "", "true")
	awaitParties(t, s.admin, "w", 0, 0)
}

func checkHTTPLapses(t *testing.T, s httpSite) {
	const ttl = 2 * time.Second
	c := s.user("sleeper")
	var (
		hold    httpAnswer
		until   time.Time
		granted = make(chan time.Time, 1)
	)
	hold = c.until(201, "POST /v1/holds", `{"names": ["l"], "ttl": 2}`)
	rival := startLock(t, s.admin, "l")
	go func() {
		<-rival.done
		granted <- time.Now()
	}()
	// On a slow machine the hold may be lost sooner. What it was promised must be kept all the same.
	for start := time.Now(); time.Since(start) < ttl; time.Sleep(ttl / 10) {
		sent := time.Now()
		if renewal := c.try(rig.Context(t), "POST /v1/holds/"+hold.get("id")+"/renew", ""); renewal.status == 200 {
			until = renewal.trustedUntil(t, sent)
		}
	}
	if at := <-granted; rival.granted().Fence() <= hold.fence(t) || at.Before(until) {
		t.Errorf("a rival got the lock at %v, and the hold was good until %v", at, until)
	}
	c.want(410, "POST /v1/holds/"+hold.get("id")+"/renew", "")
}

func checkTheRobot(t *testing.T, s httpSite) {
	needPrograms(t, "python3")
	s.User("robot", "lock:lift/*")
	url := s.Run("key", "create", "--url", "--for", "robot")
	shell := s.With("BATON_URL="+url, "PYTHONPATH="+mustAbs(t, "../clients/python"), "PYTHONDONTWRITEBYTECODE=1")
	robot := func(args ...string) *rig.Process {
		return shell.Start("python3", append([]string{mustAbs(t, "../examples/lift/robot.py"), "--pace", "0.02"}, args...)...)
	}
	ends := func(p *rig.Process, code int, want string) {
		t.Helper()
		if got := p.Wait(); got != code || !regexp.MustCompile(want).MatchString(p.Stdout.String()+p.Stderr.String()) {
			t.Errorf("the robot exited with %d, after printing:\n%s", got, p.Stdout)
		}
	}
	held := mustLock(t, s.admin, "lift/3")
	p := robot("lift/3", "--floors", "2", "--ttl", "60")
	awaitParties(t, s.admin, "lift/3", 1, 1)
	mustRelease(t, held)
	ends(p, 0, `^in lift/3, with the fence \d+\nfloor 1\nfloor 2\nreleased\n$`)
	awaitParties(t, s.admin, "lift/3", 0, 0)

	p = robot("lift/3", "--floors", "100000", "--ttl", "60")
	fence := awaitParties(t, s.admin, "lift/3", 1, 0).Holders[0].Fence
	rig.Until(t, "the robot rides", func() bool { return strings.Contains(p.Stdout.String(), "floor 1\n") || !p.Running() })
	auctionOK(t, s.admin.Force(rig.Context(t), "lift/3", fence, "a test"))
	ends(p, 76, `\nstopped at floor \d+\nthe hold on lift/3 was lost: there is no such hold[^\n]*\n$`)
	ends(robot("door"), 77, "lacks the right lock:door")
}

func TestHTTPThroughAnOutageAndAStop(t *testing.T) {
	t.Parallel()
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	c := s.caller(baton.KeyConfig{})
	c.want(201, "POST /v1/groups", `{"name": "ops"}`)

	t.Log("a station that restarts while it is cut off still knows the key")
	s.Links[0].Cut()
	s.station.Kill()
	rig.Restart(s.station)
	c.want(202, "POST /v1/groups/ops/messages", `{"text": "spooled", "stored": true}`, `{"stored":true}`)
	s.Links[0].Mend()
	stream := c.events("/v1/groups/ops/entries?from=2")
	stream.want("", "spooled")

	t.Log("neither a revoked key nor a clean stop cuts short what a holder was promised")
	promise := func(c httpCaller, name string) (until time.Time) {
		rig.Until(t, "there is a hold", func() bool {
			sent := time.Now()
			a := c.try(rig.Context(t), "POST /v1/holds", `{"names": ["`+name+`"], "ttl": 3}`)
			if a.status == 201 {
				until = a.trustedUntil(t, sent)
			}
			return a.status == 201
		})
		return until
	}
	outlasts := func(name string, until time.Time) {
		t.Helper()
		if mustLock(t, s.admin, name); time.Now().Before(until) {
			t.Errorf("%s was granted again %v too soon", name, time.Until(until))
		}
	}
	doomed := s.caller(baton.KeyConfig{})
	until := promise(doomed, "door")
	auctionOK(t, s.admin.RevokeKey(rig.Context(t), "", doomed.id))
	outlasts("door", until)

	waiter := c.start(rig.Context(t), "POST /v1/holds", holdBody("door", ""))
	awaitParties(t, s.admin, "door", 1, 1)
	until = promise(c, "lift")
	s.station.Signal(syscall.SIGTERM)
	outlasts("lift", until)
	if a := <-waiter; a.status != 0 { // the connection may close first
		c.check(a, "a wait", 503)
	}
	if code := s.station.Wait(); code != 0 {
		t.Errorf("the station exited with %d", code)
	}
}
