package wire

import (
	"encoding/binary"

	protobuf "google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// MaxFrame is the largest encoded frame: twice the largest group message, so that one always fits.
const MaxFrame = 2 << 20

// Append adds f, behind its length, to a packet. On failure the packet is unchanged.
func Append(packet []byte, f *proto.Frame) ([]byte, error) {
	size := protobuf.Size(f)
	if size > MaxFrame {
		return packet, fault.TooLarge.Errorf("the request has %d bytes; the limit is %d", size, MaxFrame)
	}
	longer := binary.AppendUvarint(packet, uint64(size))
	longer, err := protobuf.MarshalOptions{UseCachedSize: true}.MarshalAppend(longer, f)
	if err != nil {
		return packet, fault.Invalid.Errorf("the request cannot be sent: %w", err)
	}
	return longer, nil
}

// Next decodes the first frame of a packet, and returns the rest.
func Next(packet []byte) (f *proto.Frame, rest []byte, err error) {
	size, n := binary.Uvarint(packet)
	switch {
	case n <= 0:
		return nil, nil, fault.Protocol.Errorf("malformed frame: it does not start with a length")
	case size > MaxFrame:
		return nil, nil, fault.Protocol.Errorf("malformed frame: it claims %d bytes, and the limit is %d", size, MaxFrame)
	case size > uint64(len(packet)-n):
		return nil, nil, fault.Protocol.Errorf("malformed frame: it claims %d bytes, and %d follow", size, len(packet)-n)
	}
	f = new(proto.Frame)
	if err := proto.Unmarshal(packet[n:n+int(size)], f); err != nil {
		return nil, nil, fault.Protocol.Errorf("malformed frame: %w", err)
	}
	if f.Shard != 0 {
		return nil, nil, fault.Protocol.Errorf("the frame is for shard %d, and only shard 0 exists", f.Shard)
	}
	return f, packet[n+int(size):], nil
}

// firstPacket returns how many bytes of backlog, which is whole frames, go in the next packet.
func firstPacket(backlog []byte) int {
	if len(backlog) <= packetTarget {
		return len(backlog)
	}
	end := 0
	for end < packetTarget {
		size, n := binary.Uvarint(backlog[end:])
		end += n + int(size)
	}
	return end
}
