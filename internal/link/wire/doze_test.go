package wire

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
)

// echoing returns a link whose server sends every frame back, and dozes whenever it can.
func echoing(t *testing.T) (server, client *Conn, ended <-chan error) {
	server, client = overTLS(t)
	server.drowsyAfter = 0
	reason := make(chan error, 1)
	server.Attend(func(f *proto.Frame) { server.Send(f) }, func(err error) { reason <- err })
	return server, client, reason
}

func TestADozingLinkLeavesNoPacketInItsBuffers(t *testing.T) {
	_, client, _ := echoing(t)
	s := client.transport.(*socket)
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 500 {
		// The packets of a round reach the socket together, so TLS takes some along with the first.
		var sent [][]byte
		s.under.hold()
		for range 1 + random.IntN(4) {
			data := bytes.Repeat([]byte{byte(round)}, 1<<random.IntN(12))
			packet, _ := Append(nil, carrying(data))
			if err := s.message(packet); err != nil {
				t.Fatal(err)
			}
			sent = append(sent, data)
		}
		if !s.under.release() {
			client.Send(&proto.Frame{}) // which takes the rest along
		}
		for _, data := range sent {
			if f, err := client.Receive(); err != nil || !bytes.Equal(f.GetIdentity().GetCertificate(), data) {
				t.Fatalf("a frame of round %d differs (%v)", round, err)
			}
		}
	}
}

func TestOnlyAnAcceptedLinkCanTellThatItIsDrained(t *testing.T) {
	server, client := overTLS(t)
	if !server.transport.(*socket).drained() {
		t.Error("the server would never doze")
	}
	if client.transport.(*socket).drained() {
		t.Error("the client has no sight of its buffer, and would doze all the same")
	}
}

func TestADozingLinkEndsLikeAnyOther(t *testing.T) {
	for cause, end := range map[string]func(server, client *Conn){
		"was closed": func(server, _ *Conn) { server.Close() },
		"broke":      func(_, client *Conn) { client.Close() },
		"silent": func(server, _ *Conn) {
			for server.Err() == nil {
				server.countSilence(time.Second, silentPulses)
			}
		},
	} {
		server, client, ended := echoing(t)
		end(server, client)
		if err := <-ended; !strings.Contains(err.Error(), cause) {
			t.Errorf("it ended with %q; want %q", err, cause)
		}
	}
}
