package wire

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Two bytes of a frame can decode to a whole record, so a frame's size alone does not bound its memory.
const (
	// MaxParts bounds the records, names and byte strings in one frame from a client.
	MaxParts = 32768
	// partCost is counted for each of them.
	partCost = 128
	// maxDepth is more than any frame needs.
	maxDepth = 32
)

var frameType = new(proto.Frame).ProtoReflect().Descriptor()

// checkParts returns an error if the first frame of a packet has too many parts. Next finds any other fault.
func checkParts(packet []byte) error {
	size, n := binary.Uvarint(packet)
	if n <= 0 || size > uint64(len(packet)-n) {
		return nil
	}
	if size <= 2*MaxParts { // each part takes at least two bytes
		return nil
	}
	frame := packet[n : n+int(size)]
	if encodedParts(frameType, frame, maxDepth) > MaxParts {
		return fault.Protocol.Errorf("malformed frame: it has more than %d parts", MaxParts)
	}
	return nil
}

// encodedParts counts the parts of a message without decoding it. It stops soon after MaxParts.
func encodedParts(kind protoreflect.MessageDescriptor, data []byte, depth int) (parts int) {
	if depth == 0 {
		return MaxParts
	}
	for len(data) > 0 && parts <= MaxParts {
		number, wireType, n := protowire.ConsumeField(data)
		if n < 0 {
			break
		}
		field := kind.Fields().ByNumber(number)
		if field != nil && wireType == protowire.BytesType {
			parts++
			if field.Message() != nil {
				_, _, tag := protowire.ConsumeTag(data)
				inner, _ := protowire.ConsumeBytes(data[tag:])
				parts += encodedParts(field.Message(), inner, depth-1)
			}
		}
		data = data[n:]
	}
	return parts
}

// weigh estimates the memory that a decoded frame takes.
func weigh(f *proto.Frame) int {
	size := proto.Size(f)
	if size < 128 { // TaskCost covers it
		return size
	}
	return size + partCost*listed(f.ProtoReflect())
}

// listed counts the items of all the lists in m.
func listed(m protoreflect.Message) (items int) {
	for field, value := range m.Range {
		switch {
		case field.IsList():
			list := value.List()
			items += list.Len()
			if field.Message() == nil {
				continue
			}
			for i := range list.Len() {
				items += listed(list.Get(i).Message())
			}
		case field.IsMap():
			items += value.Map().Len()
		case field.Message() != nil:
			items += listed(value.Message())
		}
	}
	return items
}
