package wire

import (
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/internal/base/fault"
)

type tuned struct{ net.Listener }

func (l tuned) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return Tune(conn), conn.(*net.TCPConn).SetWriteBuffer(8 << 10)
}

// overTLS returns the two ends of a link on loopback. The server's has little room in its socket.
func overTLS(t *testing.T) (server, client *Conn) {
	t.Helper()
	route, accepted := Route{Path: "/"}, make(chan *Conn, 1)
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := Accept(w, r, route); err == nil {
			conn.Trust()
			accepted <- conn
		}
	}))
	s.Listener, s.Config.ConnContext = tuned{s.Listener}, ConnContext
	s.StartTLS()
	t.Cleanup(s.Close)
	config := &tls.Config{RootCAs: s.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs, ServerName: "example.com"}
	client, err := Dial(t.Context(), s.Listener.Addr().String(), route, config)
	if err != nil {
		t.Fatal(err)
	}
	server = <-accepted
	t.Cleanup(server.Close)
	t.Cleanup(client.Close)
	return server, client
}

func TestFlushNeverWaitsAndLosesNothing(t *testing.T) {
	server, client := overTLS(t)
	const count = 10_000 // far more than the sockets hold
	nth := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 1+i%900) }
	for i := range count {
		server.Stage(carrying(nth(i)))
		server.Flush()
	}
	for i := range count {
		if f, err := client.Receive(); err != nil || !bytes.Equal(f.GetIdentity().GetCertificate(), nth(i)) {
			t.Fatalf("frame %d differs (%v)", i, err)
		}
	}
}

func TestAFlushAfterAFailureStillSaysWhy(t *testing.T) {
	for range 20 {
		server, client := overTLS(t)
		server.Fail(fault.Denied.Errorf("no"))
		server.Flush()
		if _, err := client.Receive(); !errors.Is(err, fault.Denied) {
			t.Fatalf("the link ended with %v", err)
		}
	}
}

type countedWrites struct {
	net.Conn
	writes atomic.Int32
}

func (c *countedWrites) Write(b []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(b)
}

func TestAMaskedPacketIsGathered(t *testing.T) {
	server, client := overTLS(t)
	under := client.transport.(*socket).under
	counter := &countedWrites{Conn: under.Conn}
	under.Conn = counter
	data := bytes.Repeat([]byte("x"), 39<<10)
	client.Send(carrying(data))
	f, err := server.Receive()
	if err != nil || !bytes.Equal(f.GetIdentity().GetCertificate(), data) {
		t.Fatalf("the frame differs (%v)", err)
	}
	if writes := counter.writes.Load(); writes > 2 { // the last record may come after enough bytes have
		t.Errorf("it took %d writes", writes)
	}
}
