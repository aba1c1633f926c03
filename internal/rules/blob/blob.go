// Package blob moves and stores large values by hash, in chunks.
//
// The same rules keep a dock's blobs and the hubs'. They touch only the keys under "blob/", through the transaction
// that they are given. They take time as an argument, and every command is safe to repeat. A transfer reaches the
// other end only through the Call that it is given.
//
// A value is uploaded chunk by chunk, and then sealed: its hash is checked, and from then on names it. A sealed
// blob expires unless it is pinned.
package blob

import (
	"bytes"
	"crypto/sha256"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// ChunkSize is the size of every chunk but a blob's last.
	ChunkSize = 256 << 10
	// MaxSize is the size of the largest blob.
	MaxSize = 64 << 20
	// InlineSize is the size of the largest value that travels with its name.
	InlineSize = 16 << 10
)

// Name returns the name of data.
func Name(data []byte) *proto.Blob {
	hash := sha256.Sum256(data)
	return &proto.Blob{Hash: hash[:], Size: uint64(len(data))}
}

// Pack returns the name of data, with data inside if it is small.
func Pack(data []byte) *proto.Blob {
	b := Name(data)
	if len(data) <= InlineSize {
		b.Data = data
	}
	return b
}

// Inline reports whether b carries its value, and so is never uploaded or stored. A nil blob is empty.
func Inline(b *proto.Blob) bool { return uint64(len(b.GetData())) == b.GetSize() }

// Check returns an error unless b is well formed, and any value inside has its hash.
func Check(b *proto.Blob) error {
	switch {
	case len(b.GetHash()) != sha256.Size:
		return fault.Invalid.Errorf("a blob needs a hash of %d bytes", sha256.Size)
	case b.Size > MaxSize:
		return fault.TooLarge.Errorf("the blob has %d bytes; the limit is %d MiB", b.Size, MaxSize>>20)
	case len(b.Data) > InlineSize || (len(b.Data) > 0 && !Inline(b)):
		return fault.Invalid.Errorf("a blob may carry only a whole value of up to %d KiB", InlineSize>>10)
	case Inline(b) && !bytes.Equal(Name(b.Data).Hash, b.Hash):
		return mismatch(b)
	}
	return nil
}

func mismatch(b *proto.Blob) error {
	return fault.Invalid.Errorf("the data does not have the hash %x; send it again", b.Hash)
}
