package blob

import (
	"context"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

// Keep stores a value that is made within a transaction, and returns its name. Like an upload, it expires unless it is pinned.
func Keep(tx kv.Txn, now int64, data []byte) (*proto.Blob, error) {
	b := Pack(data)
	apply := func(c *proto.BlobCommand) (*proto.BlobProgress, error) { return Apply(tx, now, c) }
	// It is an upload like any other, whose other end is this transaction.
	call := func(_ context.Context, f *proto.Frame) (*proto.Frame, error) {
		return Answer("", f.GetBlob(), nil, apply)
	}
	return b, Upload(context.Background(), call, b, data)
}

// Value returns the whole of a blob, or nil unless Has reports it.
func Value(r kv.Reader, b *proto.Blob) (data []byte) {
	if Inline(b) {
		return b.GetData()
	}
	for offset := uint64(0); offset < b.Size; offset += ChunkSize {
		chunk, err := Get(r, &proto.BlobChunk{Blob: b, Offset: offset})
		if err != nil {
			return nil
		}
		data = append(data, chunk...)
	}
	return data
}

// Copy moves a stored blob from one end to another, a chunk at a time. It sends only the chunks that are not there yet.
func Copy(ctx context.Context, to, from Call, b *proto.Blob) error {
	return send(ctx, to, b, func(offset uint64) ([]byte, error) { return chunk(ctx, from, b, offset) })
}
