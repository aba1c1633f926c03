// Package proto holds the formats of links, of the log and of stored records.
// A field is never renumbered or reused. Run scripts/generate after changing a .proto file.
package proto

import protobuf "google.golang.org/protobuf/proto"

// Message is any of this package's formats.
type Message = protobuf.Message

// Marshal encodes m. It fails only if a string field is not UTF-8.
func Marshal(m Message) ([]byte, error) { return protobuf.Marshal(m) }

// Unmarshal decodes data into m, which keeps no reference to data.
func Unmarshal(data []byte, m Message) error { return protobuf.Unmarshal(data, m) }

// Clone returns a deep copy of m.
func Clone[M Message](m M) M { return protobuf.CloneOf(m) }

// Equal reports whether a and b hold the same values.
func Equal(a, b Message) bool { return protobuf.Equal(a, b) }

// Size returns the length of m's encoding.
func Size(m Message) int { return protobuf.Size(m) }
