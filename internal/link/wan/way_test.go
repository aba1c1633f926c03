package wan

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

// bench is a link to a server whose ends the test holds.
type bench struct {
	*testing.T
	link     *Link
	server   net.Listener
	up, down Way
}

func newBench(t *testing.T) *bench {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	b := &bench{T: t, link: New(0), server: server}
	b.link.Ways = func(net.Addr, string) (up, down *Way) { return &b.up, &b.down }
	t.Cleanup(func() {
		b.link.Close()
		_ = server.Close()
	})
	if _, err := b.link.Add("127.0.0.1:0", server.Addr().String()); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *bench) keep(conn net.Conn, err error) net.Conn {
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (b *bench) dial() net.Conn { return b.keep(net.Dial("tcp", b.link.Addresses[0])) }

func (b *bench) pair() (caller, server net.Conn) { return b.dial(), b.keep(b.server.Accept()) }

func (b *bench) send(conn net.Conn) {
	if _, err := conn.Write([]byte{1}); err != nil {
		b.Fatal(err)
	}
}

// expect reads a byte. A wanted timeout can only be short, and all else may take long.
func (b *bench) expect(conn net.Conn, want error) {
	b.Helper()
	patience := time.Minute
	if errors.Is(want, os.ErrDeadlineExceeded) {
		patience = 50 * time.Millisecond
	}
	_ = conn.SetReadDeadline(time.Now().Add(patience)) // on failure, so does the read
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, want) {
		b.Fatalf("the read gave %v, want %v", err, want)
	}
}

func TestStallHoldsOneDirectionUntilItsLastEnd(t *testing.T) {
	b := newBench(t)
	caller, server := b.pair()
	first, second := b.up.Stall(), b.up.Stall()
	b.send(caller)
	b.send(server)
	b.expect(caller, nil)
	first()
	b.expect(server, os.ErrDeadlineExceeded)
	second()
	b.expect(server, nil)
}

func TestSilenceHidesACloseAndSparesNewConnections(t *testing.T) {
	b := newBench(t)
	caller, server := b.pair()
	b.up.Silence()
	b.send(caller)
	_ = caller.Close()
	b.expect(server, os.ErrDeadlineExceeded)
	caller, server = b.pair()
	b.send(caller)
	b.expect(server, nil)
}

func TestCutEndsEvenAStalledConnection(t *testing.T) {
	b := newBench(t)
	caller, server := b.pair()
	resume, mend := b.up.Stall(), b.down.Cut()
	b.expect(caller, io.EOF)
	b.expect(server, io.EOF)
	b.expect(b.dial(), io.EOF)
	resume()
	mend()
	caller, server = b.pair()
	b.send(caller)
	b.expect(server, nil)
}

func TestDelayIsALowerBound(t *testing.T) {
	b := newBench(t)
	caller, server := b.pair()
	const delay = 30 * time.Millisecond
	defer b.down.Delay(delay)()
	start := time.Now()
	b.send(server)
	if b.expect(caller, nil); time.Since(start) < delay {
		t.Errorf("the byte took only %v", time.Since(start))
	}
}
