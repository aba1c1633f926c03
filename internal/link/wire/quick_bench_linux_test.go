package wire

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const (
	// echoVariable makes the test program a benchmark's peer. It holds a kind of connection and an address.
	echoVariable = "WIRE_TEST_ECHO"
	// turnBytes is about the size of a lock's frame, under TLS.
	turnBytes = 64
)

func TestMain(m *testing.M) {
	kind, address, isPeer := strings.Cut(os.Getenv(echoVariable), " ")
	if !isPeer {
		os.Exit(m.Run())
	}
	if err := echoTurns(kind, address); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// BenchmarkRawBesidePlain bounces a message off another process, with raw calls at both ends and with plain ones.
// The peer is a process because the gain comes from one that is idle between turns. The two kinds alternate, so that
// both meet the same machine. "raw/plain" is the ratio of their turns a second.
func BenchmarkRawBesidePlain(b *testing.B) {
	const turnsInRound = 500
	raw := startEchoPeer(b, "raw")
	plain := startEchoPeer(b, "plain")
	var rawTime, plainTime time.Duration
	for b.Loop() {
		rawTime += takeTurns(b, raw, turnsInRound)
		plainTime += takeTurns(b, plain, turnsInRound)
	}
	turns := float64(b.N * turnsInRound)
	b.ReportMetric(0, "ns/op") // a round is of both kinds, so its time says nothing
	b.ReportMetric(turns/rawTime.Seconds(), "raw-turns/s")
	b.ReportMetric(turns/plainTime.Seconds(), "plain-turns/s")
	b.ReportMetric(plainTime.Seconds()/rawTime.Seconds(), "raw/plain")
}

func takeTurns(b *testing.B, conn net.Conn, turns int) time.Duration {
	message := make([]byte, turnBytes)
	start := time.Now()
	for range turns {
		if _, err := conn.Write(message); err != nil {
			b.Fatal(err)
		}
		if _, err := io.ReadFull(conn, message); err != nil {
			b.Fatal(err)
		}
	}
	return time.Since(start)
}

// startEchoPeer returns a connection to a new process. Both ends are of one kind.
func startEchoPeer(b *testing.B, kind string) net.Conn {
	listener := listenOnLoopback(b)
	peer := exec.Command(os.Args[0])
	peer.Env = append(os.Environ(), echoVariable+"="+kind+" "+listener.Addr().String())
	peer.Stderr = os.Stderr
	if err := peer.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		_ = peer.Process.Kill() // it may have ended
		_ = peer.Wait()         // it reports the kill
	})
	_ = listener.SetDeadline(time.Now().Add(time.Minute)) // in case the peer dies
	conn, err := listener.Accept()
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = conn.Close() })
	return kinds[kind](conn)
}

// echoTurns sends each message back, until the connection ends. It avoids io.Copy, which would use splice(2).
func echoTurns(kind, address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	conn = kinds[kind](conn)
	message := make([]byte, turnBytes)
	for {
		_, err := io.ReadFull(conn, message)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		if _, err := conn.Write(message); err != nil {
			return err
		}
	}
}
