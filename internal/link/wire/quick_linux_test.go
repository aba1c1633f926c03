package wire

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
)

// kinds are the two ways to use a TCP connection.
var kinds = map[string]func(net.Conn) net.Conn{
	"raw":   quicken,
	"plain": func(conn net.Conn) net.Conn { return conn },
}

func listenOnLoopback(t testing.TB) *net.TCPListener {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// tcpPair returns the two ends of a plain connection.
func tcpPair(t *testing.T) (near, far net.Conn) {
	t.Helper()
	listener := listenOnLoopback(t)
	near, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = near.Close() })
	far, err = listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = far.Close() })
	return near, far
}

func TestRawCallsCarryMoreThanTheSocketsHold(t *testing.T) {
	near, far := tcpPair(t)
	writer := quicken(near).(quick)
	reader := quicken(far).(quick)
	sent := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent) // it never fails
	written := make(chan error, 1)
	go func() {
		_, err := writer.Write(sent)
		written <- errors.Join(err, writer.Close())
	}()
	received, err := io.ReadAll(reader)
	if err != nil || !bytes.Equal(received, sent) {
		t.Fatalf("%d bytes of %d came, or they differ (%v)", len(received), len(sent), err)
	}
	if err := <-written; err != nil {
		t.Error(err)
	}
}

func TestRawCallsFailAsPlainOnesDo(t *testing.T) {
	for kind, wrap := range kinds {
		near, far := tcpPair(t)
		conn := wrap(near)
		check := func(op string, call func([]byte) (int, error), want error) {
			t.Helper()
			n, err := call([]byte{1})
			failure, ok := errors.AsType[*net.OpError](err)
			if n != 0 || !ok || failure.Op != op || !errors.Is(err, want) {
				t.Errorf("a %s %s gave %d and %v, not %v", kind, op, n, err, want)
			}
		}
		_ = conn.SetDeadline(time.Unix(1, 0))
		check("read", conn.Read, os.ErrDeadlineExceeded)
		check("write", conn.Write, os.ErrDeadlineExceeded)

		_ = conn.SetDeadline(time.Time{})
		_ = far.(*net.TCPConn).SetLinger(0) // so that it resets the connection
		_ = far.Close()
		check("read", conn.Read, syscall.ECONNRESET)
		check("write", conn.Write, syscall.EPIPE)

		_ = conn.Close()
		check("read", conn.Read, net.ErrClosed)
		check("write", conn.Write, net.ErrClosed)
	}
}
