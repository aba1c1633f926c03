package blob

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

// Call makes one request of a dock or a hub.
// A transfer has one chunk under way at a time, so that it never fills a link that others share.
type Call func(context.Context, *proto.Frame) (*proto.Frame, error)

// Upload stores data, whose name is b, at the other end. It sends only the chunks that are not there yet.
func Upload(ctx context.Context, call Call, b *proto.Blob, data []byte) error {
	read := func(offset uint64) ([]byte, error) { return data[offset:min(offset+ChunkSize, b.Size)], nil }
	return send(ctx, call, b, read)
}

// send uploads a blob whose chunks come from read. It starts with a seal, whose answer says how much is there already.
// Each answer after that says what to send next.
func send(ctx context.Context, call Call, b *proto.Blob, read func(offset uint64) ([]byte, error)) error {
	if Inline(b) {
		return nil
	}
	seal := &proto.BlobFrame{Body: &proto.BlobFrame_Seal{Seal: b}}
	request := seal
	for {
		reply, err := call(ctx, request.Frame())
		progress := reply.GetBlob().GetProgress()
		switch {
		case err != nil:
			return err
		case progress == nil:
			return fault.Protocol.Errorf("the answer to an upload does not say how far it has come")
		case progress.Stored:
			return nil
		case progress.Received >= b.Size:
			request = seal
		default:
			data, err := read(progress.Received)
			if err != nil {
				return err
			}
			request = &proto.BlobFrame{Body: &proto.BlobFrame_Put{Put: &proto.BlobChunk{
				Blob:   b,
				Offset: progress.Received,
				Data:   data,
			}}}
		}
	}
}

// Download writes b's value to w. What was written can be trusted only if it returns nil.
func Download(ctx context.Context, call Call, b *proto.Blob, w io.Writer) error {
	if Inline(b) {
		_, err := w.Write(b.GetData())
		return err
	}
	hash := sha256.New()
	for offset := uint64(0); offset < b.Size; offset += ChunkSize {
		data, err := chunk(ctx, call, b, offset)
		if err != nil {
			return err
		}
		if _, err := io.MultiWriter(hash, w).Write(data); err != nil {
			return err
		}
	}
	if !bytes.Equal(hash.Sum(nil), b.Hash) {
		return fault.Damaged.Errorf("the data that came for the blob %x does not have that hash; check the sender's disk", b.Hash)
	}
	return nil
}

func chunk(ctx context.Context, call Call, b *proto.Blob, offset uint64) ([]byte, error) {
	request := &proto.BlobFrame{Body: &proto.BlobFrame_Get{Get: &proto.BlobChunk{Blob: b, Offset: offset}}}
	reply, err := call(ctx, request.Frame())
	return reply.GetBlob().GetData(), err
}

// Fetch returns b's value.
func Fetch(ctx context.Context, call Call, b *proto.Blob) ([]byte, error) {
	value := bytes.NewBuffer(make([]byte, 0, min(b.GetSize(), MaxSize)))
	if err := Download(ctx, call, b, value); err != nil {
		return nil, err
	}
	return value.Bytes(), nil
}

// Answer replies to a request: a get with read, and a put or a seal with apply.
func Answer(uploader string, f *proto.BlobFrame, read func(*proto.BlobChunk) ([]byte, error), apply func(*proto.BlobCommand) (*proto.BlobProgress, error)) (*proto.Frame, error) {
	if get := f.GetGet(); get != nil {
		data, err := read(get)
		return (&proto.BlobFrame{Body: &proto.BlobFrame_Data{Data: data}}).Frame(), err
	}
	command, err := Command(uploader, f)
	if err != nil {
		return nil, err
	}
	progress, err := apply(command)
	return (&proto.BlobFrame{Body: &proto.BlobFrame_Progress{Progress: progress}}).Frame(), err
}
