package test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/run/sandbox/tiny"
	"github.com/baton/baton/test/rig"
)

// httpSite is a hub and a station with a worker, which the checks share.
type httpSite struct {
	*rig.Cluster
	hub, station *rig.Process
	admin        *baton.Client
}

// user enrols an identity, and returns it as a caller at the station.
func (s httpSite) user(name string, rights ...string) httpCaller {
	s.User(name, rights...)
	return s.caller(baton.KeyConfig{For: name})
}

func (s httpSite) caller(config baton.KeyConfig) httpCaller {
	return newCaller(s.T.(*testing.T), s.admin, s.station, config)
}

func newHTTPSite(t *testing.T, layout rig.Layout) httpSite {
	c := rig.NewCluster(t, layout)
	return httpSite{c, c.Hubs[0], c.Stations[0], c.Dial(baton.Config{}, c.Hubs[0])}
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	shared := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1, Workers: 1})
	for name, check := range map[string]func(*testing.T, httpSite){
		"holds": checkHTTPHolds, "waits": checkHTTPWaits, "lapses": checkHTTPLapses, "robot": checkTheRobot,
		"places": checkHTTPPlaces, "late unlocks": checkHTTPLateUnlock,
		"brisk": checkHTTPBriskTurns, "large sets": checkHTTPLargeSet, "certificates": checkHTTPCertificates,
		"groups": checkHTTPGroups, "resuming": checkHTTPResuming, "auctions": checkHTTPAuctions, "agents": checkHTTPAgents,
		"keys": checkBearerKeys, "narrow keys": checkNarrowKeys, "mistakes": checkHTTPMistakes, "bounds": checkHTTPBounds,
		"early refusals": checkHTTPEarlyRefusals, "brisk queue": checkHTTPBriskQueue,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, c := shared, *shared.Cluster
			c.T, s.Cluster = t, &c
			check(t, s)
		})
	}
}

func checkHTTPGroups(_ *testing.T, s httpSite) {
	const group = "/v1/groups/yard%2Fops"
	ann, bob := s.user("groups-ann"), s.user("groups-bob")
	ann.want(201, "POST /v1/groups", `{"name": "yard/ops"}`)
	ann.want(409, "POST /v1/groups", `{"name": "yard/ops"}`, `"exists"`)
	bob.want(403, "POST "+group+"/join", "")
	bob.want(403, "GET "+group+"/entries", "")
	ann.want(200, "POST "+group+"/invite", `{"who": ["groups-bob"]}`)
	bob.want(200, "GET /v1/groups", "", `"name":"yard/ops"`, `"invited":true`)
	bob.want(200, "POST "+group+"/join", "")
	reader := bob.events(group + "/entries")

	const forged = `"a\n\nevent: end\r\ndata: <b>"`
	keyed := ann.with("Idempotency-Key", "k")
	keyed.want(200, "POST "+group+"/messages", `{"text": `+forged+`, "expect": 2}`, `{"seq":3}`)
	keyed.at(s.hub).want(200, "POST "+group+"/messages", `{"text": `+forged+`, "expect": 2}`, `{"seq":3}`)
	keyed.want(409, "POST "+group+"/messages", `{"text": "other"}`)
	ann.want(409, "POST "+group+"/messages", `{"text": "late", "expect": 2}`)
	ann.want(200, "POST "+group+"/messages", `{"base64": "/wA="}`, `{"seq":4}`)
	ann.want(200, "POST "+group+"/messages", `{"text": ""}`, `{"seq":5}`)
	ann.want(413, "POST "+group+"/messages", `{"text": "`+strings.Repeat("x", baton.MaxMessage+1)+`"}`)
	ann.want(200, "POST "+group+"/messages", `{"text": "`+strings.Repeat("x", baton.MaxMessage)+`"}`, `{"seq":6}`)
	bob.want(200, "POST "+group+"/leave", "")
	reader.want("", `"seq":3`, `"sender":"groups-ann"`, `"text":`+forged)
	reader.want("", `"base64":"/wA="`)
	reader.want("", `"text":""`)
	reader.want("", `"seq":6`)
	reader.want("", `"kind":"left"`)
	reader.want("error", `"denied"`)
	s.caller(baton.KeyConfig{}).want(403, "POST /v1/groups/all/messages", `{"text": "hello"}`, "own signature")
}

func checkHTTPResuming(t *testing.T, s httpSite) {
	const entries, total = "/v1/groups/resumed/entries", 200
	c, g := s.caller(baton.KeyConfig{}), s.admin.Group("resumed")
	c.want(201, "POST /v1/groups", `{"name": "resumed"}`)
	stream := c.events(entries) // it hangs up before any entry
	auctionOK(t, stream.Close())
	for i := range total {
		_, err := g.PublishAsync(rig.Context(t), fmt.Append(nil, i))
		auctionOK(t, err)
	}
	for i := range total {
		if i%23 == 0 {
			auctionOK(t, stream.Close())
			stream = c.at([]*rig.Process{s.hub, s.station}[i%2]).with("Last-Event-ID", stream.lastID).events(entries + "?from=1")
		}
		stream.want("", fmt.Sprintf(`"text":"%d"`, i))
	}
	c.with("Last-Event-ID", stream.lastID).events(entries + "?follow=false").want("end")
	c.with("Last-Event-ID", "17").want(400, "GET "+entries, "", "not the id of an event")
	auctionOK(t, g.Delete(rig.Context(t)), g.Create(rig.Context(t), baton.GroupConfig{}))
	stream.want("error", `"conflict"`)
	c.with("Last-Event-ID", stream.lastID).want(409, "GET "+entries, "")
}

func checkHTTPAuctions(t *testing.T, s httpSite) {
	const sale = "/v1/auctions/gala"
	lots := auctionFile(t, t.TempDir(), "lots.csv", "lot,title,start,reserve\n27/A,Table,100,120\n28,Chair,5,\n")
	s.Run("auction", "create", "gala", "--lots", lots)
	s.Run("auction", "create", "strict", "--lots", lots, "--signed-only")
	ann := s.user("sale-ann")
	ann.want(200, "GET /v1/auctions", "", `"name":"gala"`, `"signed_only":true`)
	ann.want(403, "GET "+sale+"/lots", "")
	ann.want(200, "POST "+sale+"/join", "", `"paddle":1001`)
	ann.want(200, "POST "+sale+"/join", "", `"paddle":1001`)
	stream := ann.events(sale + "/events")
	s.Run("auction", "start", "gala")

	ann.want(400, "POST "+sale+"/bids", `{"lot": "28", "amount": 7.5}`, "must be a string")
	ann.want(400, "POST "+sale+"/bids", `{"lot": "28", "amount": "7.505"}`, "amount")
	ann.want(400, "POST "+sale+"/bids", `{"lot": "28"}`, "amount")
	ann.want(200, "POST "+sale+"/bids", `{"lot": "28", "amount": "1"}`, `"reason":"too_low"`)
	keyed, bid := ann.with("Idempotency-Key", "table"), `{"lot": "27/A", "amount": "250"}`
	first := keyed.want(200, "POST "+sale+"/bids", bid, `"outcome":"leading"`, `"price":"120.00"`, `"duplicate":false`)
	keyed.at(s.hub).want(200, "POST "+sale+"/bids", bid, `"id":`+first.get("id")+",", `"duplicate":true`)
	if lot := ann.want(200, "GET "+sale+"/lots/27%2FA", "", `"mine":"250.00"`); lot.get("reserve") != "" {
		t.Errorf("a bidder sees the reserve: %s", lot.text)
	}
	if listed := ann.want(200, "GET "+sale+"/lots", "").get("lots"); strings.Count(listed, `"title"`) != 2 {
		t.Errorf("the lots are %s", listed)
	}
	stream.want("", `"kind":"started"`)
	stream.want("", `"kind":"bid"`, `"paddle":1001`)
	s.Run("auction", "close", "gala")
	stream = ann.with("Last-Event-ID", stream.lastID).events(sale + "/events")
	stream.want("", `"kind":"lot_closed"`, `"winner":"sale-ann"`)
	stream.want("", `"kind":"lot_closed"`, `"status":"unsold"`)
	stream.want("", `"kind":"closed"`)
	stream.want("end")
	ann.want(200, "GET "+sale+"/results", "", `{"lot":"27/A","title":"Table","status":"sold","winner":"sale-ann","price":"120.00","bids":1}`)
	ann.want(200, "GET "+sale+"/results?format=csv", "", s.Run("auction", "results", "gala"))

	record := auctionFile(t, t.TempDir(), "record", s.Run("auction", "export", "gala"))
	verified := s.Run("auction", "verify", record, "--receipt", auctionFile(t, t.TempDir(), "receipt", first.text))
	if !strings.Contains(verified, "2 by a station with the bidder's bearer key") || !strings.Contains(verified, "receipts matched: 1") {
		t.Errorf("verify says\n%s", verified)
	}
	ann.want(200, "POST /v1/auctions/strict/join", "")
	ann.want(403, "POST /v1/auctions/strict/bids", bid, "only bids that their bidders have signed")
}

func moduleJSON(module []byte, more string) string {
	return `{"module": "` + base64.StdEncoding.EncodeToString(module) + `"` + more + `}`
}

func checkHTTPAgents(_ *testing.T, s httpSite) {
	ann, bob := s.user("run-ann", "agent:wasm", "lock:rig"), s.user("run-bob", "agent:other")
	hello := moduleJSON(tiny.Print("hello"), `, "site": "site1", "locks": ["rig"], "env": {"A": "1", "B": "2", "C": "3"}`)
	bob.want(403, "POST /v1/agents", hello, "agent:wasm")
	s.caller(baton.KeyConfig{For: "run-ann", Allow: []string{"agent:wasm"}}).want(403, "POST /v1/agents", hello, "lock:rig")
	ann.want(400, "POST /v1/agents", moduleJSON([]byte("#!/bin/sh"), ""), `"cannot_run"`)

	keyed := ann.at(s.hub).with("Idempotency-Key", "job") // so that it travels
	id := keyed.want(201, "POST /v1/agents", hello).get("id")
	keyed.want(201, "POST /v1/agents", hello, id)
	keyed.want(409, "POST /v1/agents", moduleJSON(tiny.Print("other"), ""))
	ann.want(200, "GET /v1/agents/"+id+"/result", "", `"state":"done"`, `"output":"hello"`, `"exit_code":0`)
	ann.want(200, "GET /v1/agents/"+id, "", `"owner":"run-ann"`, `"site":"site1"`)
	bob.want(403, "GET /v1/agents/"+id+"/result", "")
	s.caller(baton.KeyConfig{}).want(200, "GET /v1/agents/"+id, "")
	s.caller(baton.KeyConfig{Allow: []string{"agent:wasm"}}).want(403, "POST /v1/agents/"+id+"/cancel", "")

	failing := tiny.Module{Text: "oh\n", Code: [][]byte{tiny.Write(2, 3), tiny.Exit(3)}}.Bytes()
	agent := "/v1/agents/" + ann.want(201, "POST /v1/agents", moduleJSON(failing, "")).get("id")
	ann.want(200, "GET "+agent+"/logs?follow=true", "", "oh\n")
	ann.want(200, "GET "+agent+"/result?wait=0", "", `"state":"failed"`, `"exit_code":3`, `"failure":{"code":"failed"`)

	agent = "/v1/agents/" + ann.want(201, "POST /v1/agents", moduleJSON(failing, `, "labels": ["nowhere"]`)).get("id")
	ann.want(202, "GET "+agent+"/result?wait=0.05", "", `"state":"queued"`)
	ann.want(200, "GET "+agent+"/logs", "")
	ann.want(200, "POST "+agent+"/cancel", "")
	ann.want(200, "GET "+agent+"/result", "", `"state":"cancelled"`)
}

func checkBearerKeys(t *testing.T, s httpSite) {
	own := s.With("BATON_CREDS=" + s.User("keys-ann"))
	own.Fails(77, "only an admin", "key", "create", "--for", "admin")
	own.Fails(77, "only an admin", "key", "list", "--for", "admin")
	own.Fails(77, "no right of keys-ann covers agent:wasm", "key", "create", "--allow", "agent:wasm")
	s.Fails(64, "--for is empty", "key", "create", "--for", "")
	s.Fails(65, "only users and admins", "key", "create", "--for", "site1")
	first := httpCaller{T: t, address: s.station.Address, key: own.Run("key", "create", "--label", "first")}
	listed := httpAnswer{text: own.Run("key", "list", "--json")}
	own.Fails(65, "not a key's id", "key", "revoke", first.key)
	second := s.caller(baton.KeyConfig{For: "keys-ann"})

	const entries = "/v1/groups/keys/entries"
	first.want(201, "POST /v1/groups", `{"name": "keys"}`)
	ended := []*eventStream{first.events(entries), first.at(s.hub).events(entries)}
	lasting := second.events(entries)
	own.Run("key", "revoke", listed.get("id"))
	for _, stream := range ended {
		stream.want("error", `"unauthenticated"`)
	}
	first.want(401, "GET /v1/locks", "", "revoked")
	first.at(s.hub).want(401, "GET /v1/locks", "", "revoked")
	second.want(200, "POST /v1/groups/keys/messages", `{"text": "still here"}`)
	lasting.want("", "still here")

	// The key may expire before the stream is open. Either way, the request must end.
	brief := s.caller(baton.KeyConfig{For: "keys-ann", Expires: time.Second})
	if a := brief.try(rig.Context(t), "GET "+entries, ""); !strings.Contains(a.text, "expired") {
		t.Errorf("a stream whose key expired gave %v", a)
	}
	s.Run("identity", "revoke", "keys-ann")
	lasting.want("error", `"unauthenticated"`)
	second.want(401, "GET /v1/locks", "", "revoked")
}

func checkNarrowKeys(t *testing.T, s httpSite) {
	wide := s.caller(baton.KeyConfig{})
	narrow := s.caller(baton.KeyConfig{Allow: []string{"lock:shown", "group:shown", "auction:shown"}})
	for _, name := range []string{"shown", "hidden"} {
		wide.want(201, "POST /v1/groups", `{"name": "`+name+`"}`)
		auctionOK(t, s.admin.Auction(name).Create(rig.Context(t), baton.AuctionConfig{}))
	}
	wide.want(201, "POST /v1/holds", `{"names": ["shown"], "ttl": "1h"}`)
	hidden := wide.want(201, "POST /v1/holds", `{"names": ["hidden"], "ttl": "1h"}`).get("id")
	for _, list := range []string{"locks", "groups", "auctions"} {
		wide.want(200, "GET /v1/"+list, "", "hidden")
		if a := narrow.want(200, "GET /v1/"+list, "", "shown"); strings.Contains(a.text, "hidden") {
			t.Errorf("a narrow key sees %s", a.text)
		}
	}
	for request, body := range map[string]string{
		"POST /v1/holds": `{"names": ["shown", "hidden"]}`, "POST /v1/holds/" + hidden + "/renew": "", "DELETE /v1/holds/" + hidden: "",
		"POST /v1/groups": `{"name": "hidden2"}`, "POST /v1/groups/hidden/join": "", "POST /v1/groups/hidden/leave": "", "GET /v1/groups/hidden/entries": "",
		"POST /v1/groups/hidden/invite": `{"who": ["admin"]}`, "POST /v1/groups/hidden/messages": `{"text": "x"}`,
		"GET /v1/auctions/hidden": "", "POST /v1/auctions/hidden/join": "", "GET /v1/auctions/hidden/lots": "", "GET /v1/auctions/hidden/lots/1": "",
		"GET /v1/auctions/hidden/events": "", "GET /v1/auctions/hidden/results": "", "POST /v1/auctions/hidden/bids": `{"lot": "1", "amount": "1"}`,
	} {
		narrow.want(403, request, body, "lacks the right")
	}

	// A refused message is neither spooled nor sent later, and does not hold up those that follow once the right is given.
	const later = "/v1/groups/later"
	ann := s.user("narrow-ann", "group:shown")
	wide.want(201, "POST /v1/groups", `{"name": "later", "open": true}`)
	ann.want(403, "POST "+later+"/messages", `{"text": "early", "stored": true}`, "lacks the right")
	auctionOK(t, s.admin.Allow(rig.Context(t), "narrow-ann", "group:later"))
	ann.until(http.StatusOK, "POST "+later+"/join", "")
	ann.want(200, "POST "+later+"/messages", `{"text": "in time"}`)
	if a := wide.want(200, "GET "+later+"/entries?from=1&follow=false", "", "in time"); strings.Contains(a.text, "early") {
		t.Errorf("a refused message was sent: %s", a.text)
	}
}

func checkHTTPMistakes(_ *testing.T, s httpSite) {
	c := s.caller(baton.KeyConfig{})
	c.want(400, "POST /v1/holds", `{"name": "lift"}`, `the field \"name\" is not known`, "names, any, ttl")
	c.want(400, "POST /v1/holds", ``, "at least one lock")
	c.want(400, "POST /v1/holds", `{"names": ["a"], "ttl": 0}`, "out of range")
	c.want(400, "POST /v1/holds", `{"names": ["a"], "limit": -1}`, "limit")
	c.want(400, "POST /v1/holds", `{"names": ["a"], "try": true, "wait": 5}`, "not both")
	c.with("Idempotency-Key", "").want(400, "POST /v1/holds", `{"names": ["a"]}`, "Idempotency-Key")
	c.want(413, "POST /v1/holds", strings.Repeat(" ", 64<<10+1))
	c.want(400, "GET /v1/locks?prefx=a", "", "prefx")
	c.want(400, "GET /v1/groups/a/entries?from=-1", "", "from")
	c.want(400, "POST /v1/groups/a%00/join", "", "control character")
	c.want(400, "POST /v1/groups/a/messages", `{}`, "text")
	c.want(404, "GET /v1/groups/missing/entries", "")
	c.want(404, "POST /v1/groups/yard/ops/join", "", "%2F")
	c.want(400, "GET /v1/agents/17", "", "not an agent's id")
	c.want(405, "GET /v1/holds", "", "POST")
	c.with("Origin", "https://elsewhere.example").want(403, "GET /v1/locks", "")
	c.key = c.key[:len(c.key)-1]
	c.want(401, "GET /v1/locks", "", "cut short")
	c.key = ""
	c.want(200, "GET /v1/openapi.yaml", "", "openapi: 3")
}

func checkHTTPBounds(t *testing.T, s httpSite) {
	const limit, entries = 256, "/v1/groups/bounds/entries"
	c := s.user("greedy")
	var last string
	for i := range limit {
		last = c.want(201, "POST /v1/holds", fmt.Sprintf(`{"names": ["bounds/%d"], "ttl": "1h"}`, i)).get("id")
	}
	c.want(429, "POST /v1/holds", `{"names": ["bounds/more"]}`, "256 holds")
	c.want(201, "POST /v1/groups", `{"name": "bounds", "open": true}`)
	var stream *eventStream
	for range limit {
		stream = c.events(entries)
	}
	c.want(429, "GET "+entries, "", "256 streams")

	c.want(200, "POST /v1/holds/"+last+"/renew", "")
	c.want(200, "GET /v1/groups", "")
	s.caller(baton.KeyConfig{}).want(201, "POST /v1/holds", `{"names": ["bounds/another's"]}`)
	c.want(200, "DELETE /v1/holds/"+last, "")
	auctionOK(t, stream.Close())
	c.until(http.StatusCreated, "POST /v1/holds", `{"names": ["bounds/more"]}`)
}

func TestTheHTTPPageWorksAsWritten(t *testing.T) {
	t.Parallel()
	needPrograms(t, "sh", "curl", "jq", "tr")
	page, err := os.ReadFile("../docs/reference/http.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(page), "`baton serve --service 'shout=tr a-z A-Z'`") {
		t.Fatal("the page starts its server in another way")
	}
	s := rig.NewShell(t)
	server := s.Serve("serve", "--service", "shout=tr a-z A-Z", "--listen", rig.FreeAddress())
	var script strings.Builder
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		script.WriteString(strings.ReplaceAll(block[1], "127.0.0.1:7400", server.Address))
	}
	p := s.With("no_proxy=*").Start("sh", "-ec", script.String())
	want := regexp.MustCompile(`(?s)^\d+\n.*"holders":\[\{"identity":"admin".*"valid_for".*"released":true` +
		`.*"names":\["bay/1"\].*"value":"10.0.0.7:9000".*\{"seq":2\}.*"the lift is free".*event: end.*\{"seq":3\}\nevent: start[^}]*"next":3\}[^}]*"the lift is taken".*event: end` +
		`.*"initial":true.*event: synced.*"next":3,"generation".*"status":"owner".*a note to myself.*"results":\[\{"seq":5\},\{"seq":6\}\]` +
		`.*"paddle":1000.*\nleading\n.*"kind":"closed".*"winner":"admin","price":"100.00".*"output":"GOING UP"`)
	if code := p.Wait(); code != 0 || !want.MatchString(p.Stdout.String()) {
		t.Errorf("exit code %d, after printing:\n%s", code, p.Stdout)
	}
}
