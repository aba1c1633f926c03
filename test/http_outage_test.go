package test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestAnHTTPReadThatBreaksAmongRetainedMessagesMissesNothing(t *testing.T) {
	t.Parallel()
	const entries = "/v1/groups/fleet/entries?retained=true"
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1})
	c := s.caller(baton.KeyConfig{})
	publish := func(body string) { c.want(200, "POST /v1/groups/fleet/messages", body) }
	c.want(201, "POST /v1/groups", `{"name": "fleet"}`)
	publish(`{"text": "blocked", "topic": "aisle/1", "retain": true}`)
	publish(`{"text": "free", "topic": "aisle/2", "retain": true}`)

	stream := c.events(entries)
	stream.want("", `"text":"blocked"`)
	auctionOK(t, stream.Close())
	publish(`{"text": "stop"}`)
	publish(`{"text": "", "topic": "aisle/1", "retain": true}`)

	stream = c.with("Last-Event-ID", stream.lastID).events(entries)
	stream.want("", `"text":"free"`, `"initial":true`)
	stream.want("synced")
	stream.want("", `"text":"stop"`)
	stream.want("", `"topic":"aisle/1"`)

	if id := c.events(entries + "&follow=false").lastID; id != "" {
		t.Errorf("a read of the retained messages alone has the place %s, from which it would get others too", id)
	}
}

func TestARequestThatGivesUpOnASiteNamesIt(t *testing.T) {
	t.Parallel()
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1})
	c := s.caller(baton.KeyConfig{}).at(s.hub)
	s.Run("place", "wh/", "--site", "site1")
	c.want(201, "POST /v1/groups", `{"name": "wh/ops"}`)
	hold := c.want(201, "POST /v1/holds", `{"names": ["wh/door"]}`).get("id")
	s.station.Kill()

	var all sync.WaitGroup
	defer all.Wait()
	for request, body := range map[string]string{
		"POST /v1/holds":                    `{"names": ["wh/lift"], "wait": 1}`,
		"POST /v1/holds/" + hold + "/renew": "",
		"POST /v1/groups":                   `{"name": "wh/new"}`,
		"POST /v1/groups/wh%2Fops/messages": `{"text": "stop"}`,
		"POST /v1/groups/wh%2Fops/join":     "",
		"GET /v1/elections/wh%2Fchief":      "",
	} {
		all.Go(func() {
			if answer := c.try(rig.Context(t), request, body); !strings.Contains(answer.text, "site1") {
				t.Errorf("%s gave %s", request, answer.text)
			}
		})
	}
	for _, args := range [][]string{{"pub", "wh/ops", "stop"}, {"group", "invite", "wh/ops", "admin"}} {
		all.Go(func() {
			if r := s.At(s.hub).Try("", args...); !strings.Contains(r.Stderr, "placed at the site site1") {
				t.Errorf("%q said %q", args, r.Stderr)
			}
		})
	}
}

// storedBatch is the body of a request that stores one message of a stream, none of whose messages is confirmed.
func storedBatch(stream string, number int, spool string) string {
	return fmt.Sprintf(`{"stream": %q, "first": %d, "confirmed": 0, "stored": true, "spool": %q, "messages": [{"text": "%[2]d"}]}`, stream, number, spool)
}

func TestAStationOnANewDiskDoesNotPassForItsOldSpool(t *testing.T) {
	t.Parallel()
	const request = "POST /v1/groups/ops/batches"
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	c := s.caller(baton.KeyConfig{})
	c.want(201, "POST /v1/groups", `{"name": "ops"}`)
	stream := fmt.Sprint(time.Now().Unix(), "-1")

	s.Links[0].Cut()
	spool := c.want(202, request, storedBatch(stream, 1, "")).get("spool")
	rig.Restart(s.station)
	c.want(202, request, storedBatch(stream, 2, spool))

	s.station.Kill()
	auctionOK(t, os.RemoveAll(s.station.Dir))
	token := s.At(s.hub).Run("token", "create", s.station.Name, "--role", "station")
	reborn := s.Serve("station", "--data", s.station.Dir, "--listen", rig.FreeAddress(), "--join", s.hub.Address, "--token", token)
	c.at(reborn).want(503, request, storedBatch(stream, 3, spool), "not in the spool")
}
