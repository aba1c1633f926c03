package test

import (
	"context"
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/link/credentials"
	"github.com/baton/baton/test/rig"
)

func checkHTTPPlaces(t *testing.T, s httpSite) {
	const body = `{"names": ["p"], "ttl": "1h"}`
	ann, bob := s.user("places-ann").with("Idempotency-Key", "trip"), s.user("places-bob").with("Idempotency-Key", "trip")
	held := mustLock(t, s.admin, "p")

	t.Log("a waiter that hangs up, or whose poll ends, goes on in its place at another station")
	ctx, hangUp := context.WithCancel(rig.Context(t))
	gone := ann.start(ctx, "POST /v1/holds", body)
	awaitParties(t, s.admin, "p", 1, 1)
	hangUp()
	<-gone
	bob.until(202, "POST /v1/holds", `{"names": ["p"], "ttl": "1h", "poll": 0.5}`)
	later := startLock(t, s.admin, "p")
	awaitParties(t, s.admin, "p", 1, 3)
	second := bob.at(s.hub).start(rig.Context(t), "POST /v1/holds", body)
	first := ann.at(s.hub).start(rig.Context(t), "POST /v1/holds", body)
	rig.Until(t, "both have moved", func() bool {
		waiters := awaitParties(t, s.admin, "p", 1, 3).Waiters
		return waiters[0].Station == "hub1" && waiters[1].Station == "hub1"
	})
	mustRelease(t, held)
	ann.want(200, "DELETE /v1/holds/"+ann.check(<-first, "ann's wait", 201).get("id"), "", `"released":true`)
	bob.check(<-second, "bob's wait", 201)

	t.Log("a caller that never saw its answer can withdraw the request")
	bob.want(200, "POST /v1/holds/withdraw", body)
	mustRelease(t, later.granted())
}

func checkHTTPLateUnlock(t *testing.T, s httpSite) {
	const kept = `{"names": ["kept"], "owner": "cart"`
	c := s.user("cart")
	c.want(201, "POST /v1/holds", kept+"}")
	unlock := kept + `, "as_of": "` + c.want(200, "POST /v1/unlock", kept+`, "prepare": true}`).get("as_of") + `"}`
	awaitParties(t, s.admin, "kept", 1, 0)
	c.at(s.hub).want(200, "POST /v1/unlock", unlock)
	awaitParties(t, s.admin, "kept", 0, 0)
	again := c.want(201, "POST /v1/holds", kept+"}")
	c.want(200, "POST /v1/unlock", unlock)
	c.want(201, "POST /v1/holds", kept+"}", `"fence":"`+again.get("fence"))
}

func TestAnUnlockThatWasPreparedBeforeItsHoldArrivedIsRefused(t *testing.T) {
	t.Parallel()
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1})
	const kept = `{"names": ["fleet/lane"], "owner": "cart"`
	c := s.user("cart").at(s.hub)
	prepare := func() string {
		return kept + `, "as_of": "` + c.until(200, "POST /v1/unlock", kept+`, "prepare": true}`).get("as_of") + `"}`
	}
	c.want(201, "POST /v1/holds", kept+"}")
	early := prepare()

	for _, to := range []string{"site1", ""} {
		if err := s.admin.Place(rig.Context(t), "fleet/", baton.PlaceConfig{Site: to}); err != nil {
			t.Fatal(err)
		}
	}
	rig.Until(t, "the hub's station knows that the names are back", func() bool { return strings.Contains(prepare(), "%40=") })

	c.want(503, "POST /v1/unlock", early, "prepare the unlock again")
	awaitParties(t, s.admin, "fleet/lane", 1, 0)
	c.want(200, "POST /v1/unlock", prepare())
	awaitParties(t, s.admin, "fleet/lane", 0, 0)
}

// makeBrisk takes turns on a lock until the station lends it, and returns the first hold that it lent.
func makeBrisk(t *testing.T, c httpCaller, body string) (hold httpAnswer) {
	var last uint64
	rig.Until(t, "turns take their fences from one loan", func() bool {
		hold = c.want(201, "POST /v1/holds", body)
		lent := hold.fence(t) == last+1
		last = hold.fence(t)
		if !lent {
			c.want(200, "DELETE /v1/holds/"+hold.get("id"), "", `"released":true`)
		}
		return lent
	})
	return hold
}

func checkHTTPBriskTurns(t *testing.T, s httpSite) {
	c, body := s.user("brisk"), holdBody("b", "")
	for _, at := range []httpCaller{c, c.at(s.hub)} {
		t.Log("a lent hold keeps its fence when it is renewed at", at.address)
		hold := makeBrisk(t, c, body)
		path := "/v1/holds/" + hold.get("id")
		at.until(200, "POST "+path+"/renew", "")
		if holder := awaitParties(t, s.admin, "b", 1, 0).Holders[0]; holder.Fence != hold.fence(t) {
			t.Fatalf("the hold had the fence %d, and now has %d", hold.fence(t), holder.Fence)
		}
		c.at(s.hub).want(200, "DELETE "+path, "", `"released":true`)
		awaitParties(t, s.admin, "b", 0, 0)
	}

	t.Log("late copies of requests about a lent hold do nothing to the next one on its lease")
	old := "/v1/holds/" + makeBrisk(t, c, body).get("id")
	c.want(200, "DELETE "+old, "", `"released":true`)
	keyed := c.with("Idempotency-Key", "next")
	next := keyed.want(201, "POST /v1/holds", body)
	c.at(s.hub).want(410, "POST "+old+"/renew", "")
	c.at(s.hub).want(200, "DELETE "+old, "", `"released":false`)
	keyed.want(201, "POST /v1/holds", body, next.get("id"))
	c.at(s.hub).want(409, "POST /v1/holds", holdBody("b", `, "try": true`), `"busy"`)
	c.want(200, "DELETE /v1/holds/"+next.get("id"), "", `"released":true`)
	awaitParties(t, s.admin, "b", 0, 0)
}

// The lock becomes brisk while most of these wait in the log, unless the machine is very slow.
func checkHTTPBriskQueue(t *testing.T, s httpSite) {
	c, held := s.user("queue"), mustLock(t, s.admin, "queue")
	var waits []<-chan httpAnswer
	for i := range 24 {
		waiter := c
		if i%5 == 4 { // which stays in the log
			waiter = c.with("Idempotency-Key", fmt.Sprint(i))
		}
		waits = append(waits, waiter.start(rig.Context(t), "POST /v1/holds", holdBody("queue", "")))
		awaitParties(t, s.admin, "queue", 1, i+1)
	}
	mustRelease(t, held)
	granted := make(chan httpAnswer, len(waits))
	for _, wait := range waits {
		go func() { granted <- <-wait }()
	}
	var last uint64
	for range waits {
		hold := c.check(<-granted, "a wait", 201)
		if hold.fence(t) <= last {
			t.Fatalf("the fence %d follows %d", hold.fence(t), last)
		}
		last = hold.fence(t)
		c.want(200, "DELETE /v1/holds/"+hold.get("id"), "", `"released":true`)
	}
	awaitParties(t, s.admin, "queue", 0, 0)
}

func checkHTTPLargeSet(t *testing.T, s httpSite) {
	var names []string
	for i := range 64 {
		names = append(names, fmt.Sprintf("%0255d", i))
	}
	body, err := json.Marshal(map[string]any{"names": names, "ttl": "1h"})
	auctionOK(t, err)
	c := s.user("hoarder")
	path := "/v1/holds/" + c.want(201, "POST /v1/holds", string(body)).get("id")
	c.want(404, "DELETE "+path[:len(path)-8], "", "nothing was released")
	c.at(s.hub).want(200, "DELETE "+path, "", `"released":true`)
}

func checkHTTPCertificates(t *testing.T, s httpSite) {
	printed := s.Run("ca")
	if other := s.At(s.station).Run("ca"); other != printed {
		t.Errorf("the hub and the station print different authorities:\n%s\n%s", printed, other)
	}
	first, _ := pem.Decode([]byte(printed))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem.EncodeToMemory(first))
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		conn, err := tls.Dial("tcp", s.station.Address, &tls.Config{RootCAs: roots, MaxVersion: version})
		auctionOK(t, err)
		for _, c := range conn.ConnectionState().PeerCertificates {
			if _, ok := c.PublicKey.(*ecdsa.PublicKey); !ok || c.SignatureAlgorithm != x509.ECDSAWithSHA256 {
				t.Errorf("an outside caller is shown %v, signed by %v", c.PublicKeyAlgorithm, c.SignatureAlgorithm)
			}
		}
		auctionOK(t, conn.Close())
	}
	own := credentials.DialConfig(rig.Creds(t, s.station).Pin, nil)
	own.MinVersion, own.MaxVersion = tls.VersionTLS12, tls.VersionTLS12
	if _, err := tls.Dial("tcp", s.station.Address, own); err == nil || !strings.Contains(err.Error(), "protocol version") {
		t.Errorf("a link of Baton's own over TLS 1.2 gives %v", err)
	}
	url := s.At(s.station).Run("key", "create", "--url")
	if want := "@" + s.station.Address + "," + s.hub.Address + "?ca="; !strings.HasPrefix(url, "baton://batonkey1_") || !strings.Contains(url, want) {
		t.Errorf("the connection string lacks %s", want)
	}
}

// Each hold has a TTL far beyond the test's patience, or else the longest that can be lent.
func TestHTTPHoldsOutlastTheirStation(t *testing.T) {
	t.Parallel()
	s := newHTTPSite(t, rig.Layout{Hubs: 1, Stations: 1})
	c := s.caller(baton.KeyConfig{})
	lent := makeBrisk(t, c, holdBody("door", ""))
	rig.Until(t, "the hubs have recorded the lent hold", func() bool {
		leader, err := s.admin.Election("door").Leader(rig.Context(t))
		return err == nil && leader.Fence == lent.fence(t)
	})
	lift := c.want(201, "POST /v1/holds", `{"names": ["lift"], "ttl": "1h"}`)
	gate := c.want(201, "POST /v1/holds", `{"names": ["gate"], "ttl": "1h"}`)
	waiter := c.with("Idempotency-Key", "ride")
	broken := waiter.start(rig.Context(t), "POST /v1/holds", `{"names": ["lift"], "ttl": "1h"}`)
	awaitParties(t, s.admin, "lift", 1, 1)
	later := startLock(t, s.admin, "lift")
	awaitParties(t, s.admin, "lift", 1, 2)

	s.station.Kill()
	<-broken
	c.at(s.hub).want(200, "DELETE /v1/holds/"+gate.get("id"), "", `"released":true`)
	c.at(s.hub).want(201, "POST /v1/holds", `{"names": ["gate"], "try": true}`)
	rig.Restart(s.station)
	sent := time.Now()
	for _, hold := range []httpAnswer{lent, lift} {
		renewed := c.want(200, "POST /v1/holds/"+hold.get("id")+"/renew", "", hold.get("fence"))
		if renewed.trustedUntil(t, sent).Sub(sent) < 50*time.Second {
			t.Errorf("after the restart, a renewal gives only %s", renewed.text)
		}
	}
	resumed := waiter.start(rig.Context(t), "POST /v1/holds", `{"names": ["lift"], "ttl": "1h"}`)
	c.want(200, "DELETE /v1/holds/"+lift.get("id"), "", `"released":true`)
	c.want(200, "DELETE /v1/holds/"+c.check(<-resumed, "the resumed wait", 201).get("id"), "", `"released":true`)
	mustRelease(t, later.granted())
}
