package test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// sendThenRead is a caller that reads nothing until it has written all that it has, as Python's does.
func sendThenRead(t *testing.T, address, path, headers, body string) httpAnswer {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	auctionOK(t, err)
	defer conn.Close()
	auctionOK(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\n%s\r\n\r\n%s", path, address, headers, body)
	auctionOK(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	auctionOK(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	auctionOK(t, err)
	return httpAnswer{response.StatusCode, string(text)}
}

func checkHTTPEarlyRefusals(t *testing.T, s httpSite) {
	c := s.caller(baton.KeyConfig{Allow: []string{"lock:*"}})
	key := "Authorization: Bearer " + c.key + "\r\n"
	body := strings.Repeat(" ", 16<<20) // more than the sockets hold
	length := fmt.Sprint("Content-Length: ", len(body))
	for _, refusal := range []struct {
		status              int
		path, headers, body string
	}{
		{401, "/v1/agents", length, body},
		{401, "/v1/agents", "Connection: close\r\n" + length, body},
		{403, "/v1/agents", key + length, body},
		{403, "/v1/holds", key + "Origin: https://elsewhere.example\r\n" + length, body},
		{404, "/v1/nothing", key + length, body},
		{413, "/v1/holds", key + length, body},
		{413, "/v1/holds", key + "Transfer-Encoding: chunked", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body)},
		// The answer does not wait for the body, and is not preceded by an invitation to send it.
		{413, "/v1/holds", key + length, ""},
		{401, "/v1/agents", "Expect: 100-continue\r\n" + length, ""},
	} {
		c.check(sendThenRead(t, c.address, refusal.path, refusal.headers, refusal.body), refusal.path, refusal.status)
	}
	if a := sendThenRead(t, c.address, "/healthz", length, body); a.status < http.StatusBadRequest {
		t.Errorf("a page that takes no body answered %v", a)
	}
}
