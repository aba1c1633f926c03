package group

import (
	"encoding/binary"

	"github.com/baton/baton/internal/base/fault"
)

// MaxMessage is the size of the largest message.
const MaxMessage = 1 << 20

// CheckSize returns an error if a message of that many bytes cannot be sent.
func CheckSize(size int) error {
	if size > MaxMessage {
		return fault.TooLarge.Errorf("the message has %d bytes, and the limit is 1 MiB (%d); send it in parts", size, MaxMessage)
	}
	return nil
}

// Pack adds a message to packed ones. Each is its length, as a varint, and then its bytes.
func Pack(packed, message []byte) []byte {
	return append(binary.AppendUvarint(packed, uint64(len(message))), message...)
}

// Unpack splits the first message from packed ones. It reports false if there is none, or if it is cut short.
// Appending to the message does not harm the rest.
func Unpack(packed []byte) (message, rest []byte, ok bool) {
	size, n := binary.Uvarint(packed)
	if n <= 0 || size > uint64(len(packed)-n) {
		return nil, nil, false
	}
	end := n + int(size)
	return packed[n:end:end], packed[end:], true
}

// Skip returns packed messages without the first n.
func Skip(packed []byte, n uint64) []byte {
	for ; n > 0 && len(packed) > 0; n-- {
		_, packed, _ = Unpack(packed)
	}
	return packed
}
