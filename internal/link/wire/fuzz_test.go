package wire

import (
	"encoding/binary"
	"net"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
	"github.com/baton/baton/internal/base/proto"
)

func FuzzPacket(f *testing.F) {
	var seeds [][]byte
	for _, choices := range fuzzing.Choices(40, 200) {
		var packet []byte
		for x := (fuzzing.Filler{Choices: choices, Words: []string{"", "lift/3", "é"}}); len(x.Choices) > 0; {
			frame := new(proto.Frame)
			x.Fill(frame)
			frame.Shard = 0
			packet, _ = Append(packet, frame)
		}
		seeds = append(seeds, packet)
	}
	fuzzing.Run(f, 3000, seeds, func(t *testing.T, packet []byte) {
		for len(packet) > 0 {
			frame, rest, err := Next(packet)
			if fuzzing.Refused(t, err, fault.Protocol) {
				return
			}
			_, n := binary.Uvarint(packet)
			if body := packet[n : len(packet)-len(rest)]; encodedParts(frameType, body, maxDepth) > len(body)/2 {
				t.Fatalf("%x is said to have more parts than fit in it", body)
			}
			encoded, err := Append(nil, frame)
			if again, left, _ := Next(encoded); err != nil || !proto.Equal(again, frame) || len(left) > 0 {
				t.Fatalf("%v comes back as %v, %v", frame, again, err)
			}
			packet = rest
		}
	})
}

func FuzzAddresses(f *testing.F) {
	fuzzing.Run(f, 3000, []string{"127.0.0.1:7400", " hub.example , [::1]:7401,", "::1", "[fe80::1%eth0]:1", ":0"}, func(t *testing.T, text []byte) {
		addresses, err := ParseAddresses(string(text))
		if fuzzing.Refused(t, err, fault.Invalid) {
			return
		}
		for _, address := range addresses {
			if _, _, err := net.SplitHostPort(address); err != nil {
				t.Fatalf("%q cannot be dialled: %v", address, err)
			}
		}
		// Addresses are saved and read again, so they must not change a second time.
		if again, err := ParseAddresses(addresses...); err != nil || !slices.Equal(again, addresses) {
			t.Fatalf("%q come back as %q, %v", addresses, again, err)
		}
	})
}
