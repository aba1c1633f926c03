package blob

import (
	"bytes"
	"crypto/sha256"
	"encoding"
	"encoding/binary"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

const (
	// Lifetime is how long an upload outlasts its last chunk, and an unpinned blob its last seal.
	Lifetime = time.Hour
	// Capacity bounds the bytes in one store.
	Capacity = 16 << 30

	sweepBatch = 64
)

// Invariants: a hash is in names only if its upload is sealed, and an upload is in expiries only if it has no pins.
var (
	uploads  = kv.Table("blob/u") // upload → BlobRecord
	chunks   = kv.Table("blob/c") // upload, offset → data
	names    = kv.Table("blob/n") // hash → upload
	expiries = kv.Table("blob/e") // time, upload → nothing
	used     = kv.Table("blob/b") // the bytes in chunks
)

// upload is a record and its key.
type upload struct {
	key []byte
	*proto.BlobRecord
}

func load(r kv.Reader, key []byte) upload {
	return upload{key, kv.Load[proto.BlobRecord](r, uploads.Bytes(key))}
}

// stored returns the sealed upload of b. Its record is nil if there is none.
func stored(r kv.Reader, b *proto.Blob) upload {
	if key := r.Get(names.Bytes(b.GetHash())); key != nil {
		if u := load(r, key); u.GetBlob().GetSize() == b.GetSize() {
			return u
		}
	}
	return upload{}
}

// begin returns the sealed upload of b, or else the uploader's own, which may be new.
func begin(r kv.Reader, uploader string, b *proto.Blob) upload {
	if u := stored(r, b); u.BlobRecord != nil {
		return u
	}
	// Each uploader has its own, so that one who sends wrong data cannot spoil another's.
	key := sha256.Sum256(kv.Key(nil).Bytes(b.Hash).Number(b.Size).Text(uploader))
	u := load(r, key[:])
	if u.BlobRecord == nil {
		u.BlobRecord = &proto.BlobRecord{Blob: &proto.Blob{Hash: b.Hash, Size: b.Size}}
	}
	return u
}

func (u upload) expiry() kv.Key { return expiries.Number(uint64(u.Expires)).Bytes(u.key) }

// save writes the record, with these pins and a life that lasts at least until a time.
func (u upload) save(tx kv.Txn, pins uint64, until int64) {
	if u.Pins == 0 {
		tx.Delete(u.expiry())
	}
	u.Pins = pins
	u.Expires = max(u.Expires, until)
	if pins == 0 {
		tx.Set(u.expiry(), nil)
	}
	kv.Save(tx, uploads.Bytes(u.key), u.BlobRecord)
}

func (u upload) remove(tx kv.Txn) {
	for offset := uint64(0); offset < u.Received; offset += ChunkSize {
		tx.Delete(chunks.Bytes(u.key).Number(offset))
	}
	if u.Sealed {
		tx.Delete(names.Bytes(u.Blob.Hash))
	}
	tx.Delete(u.expiry())
	tx.Delete(uploads.Bytes(u.key))
	kv.SetNumber(tx, used, kv.Number(tx, used)-u.Received)
}

func (u upload) progress() *proto.BlobProgress {
	return &proto.BlobProgress{Received: u.Received, Stored: u.Sealed}
}

// Command returns the command for a put or a seal, or an error if f is anything else or is malformed.
func Command(uploader string, f *proto.BlobFrame) (*proto.BlobCommand, error) {
	switch body := f.GetBody().(type) {
	case *proto.BlobFrame_Put:
		return &proto.BlobCommand{Uploader: uploader, Body: &proto.BlobCommand_Put{Put: body.Put}}, checkChunk(body.Put)
	case *proto.BlobFrame_Seal:
		return &proto.BlobCommand{Uploader: uploader, Body: &proto.BlobCommand_Seal{Seal: body.Seal}}, Check(body.Seal)
	default:
		return nil, fault.Protocol.Errorf("this kind of blob request is not understood here; the peer may be a newer baton")
	}
}

func checkChunk(c *proto.BlobChunk) error {
	if err := Check(c.GetBlob()); err != nil {
		return err
	}
	startsChunk := c.Offset%ChunkSize == 0 && c.Offset < c.Blob.Size
	if !startsChunk || uint64(len(c.Data)) != min(ChunkSize, c.Blob.Size-c.Offset) {
		return fault.Invalid.Errorf("%d bytes at %d are not a chunk of a blob of %d bytes", len(c.Data), c.Offset, c.Blob.Size)
	}
	return nil
}

// Apply carries out a sweep, or a command that Command returned.
func Apply(tx kv.Txn, now int64, c *proto.BlobCommand) (*proto.BlobProgress, error) {
	switch body := c.Body.(type) {
	case *proto.BlobCommand_Put:
		return put(tx, now, begin(tx, c.Uploader, body.Put.Blob), body.Put)
	case *proto.BlobCommand_Seal:
		return seal(tx, now, begin(tx, c.Uploader, body.Seal))
	case *proto.BlobCommand_Sweep:
		Sweep(tx, now)
		return nil, nil
	default:
		return nil, fault.Protocol.Errorf("this kind of blob command is not understood; run a newer baton")
	}
}

// put takes only the next chunk. So the hash is computed as chunks arrive, and no command reads a whole blob.
func put(tx kv.Txn, now int64, u upload, c *proto.BlobChunk) (*proto.BlobProgress, error) {
	if c.Offset == u.Received {
		total := kv.Number(tx, used) + uint64(len(c.Data))
		if total > Capacity {
			return nil, fault.Full.Errorf("the %d GiB for modules and states are in use; try again when some have expired", Capacity>>30)
		}
		u.Digest, _ = digest(tx, u.Digest, c.Data)
		u.Received += uint64(len(c.Data))
		tx.Set(chunks.Bytes(u.key).Number(c.Offset), c.Data)
		kv.SetNumber(tx, used, total)
	}
	if u.Received > 0 {
		u.save(tx, u.Pins, now+int64(Lifetime))
	}
	return u.progress(), nil
}

// seal names a whole upload by its hash. For any other it only reports the progress.
func seal(tx kv.Txn, now int64, u upload) (*proto.BlobProgress, error) {
	if u.Received < u.Blob.Size {
		return u.progress(), nil
	}
	if !u.Sealed {
		if _, sum := digest(tx, u.Digest, nil); !bytes.Equal(sum, u.Blob.Hash) {
			u.remove(tx)
			return nil, mismatch(u.Blob)
		}
		u.Sealed = true
		u.Digest = nil
		tx.Set(names.Bytes(u.Blob.Hash), u.key)
	}
	u.save(tx, u.Pins, now+int64(Lifetime))
	return u.progress(), nil
}

// digest adds data to a hash's saved state. Package hash promises that later releases of Go read that state.
func digest(r kv.Reader, state, data []byte) (next, sum []byte) {
	h := sha256.New()
	if len(state) > 0 {
		if err := h.(encoding.BinaryUnmarshaler).UnmarshalBinary(state); err != nil {
			r.Fail(fault.Damaged.Errorf("the record of an upload is damaged: %w", err))
		}
	}
	h.Write(data)
	next, _ = h.(encoding.BinaryMarshaler).MarshalBinary() // it never fails
	return next, h.Sum(nil)
}

// Has reports whether b's value is at hand.
func Has(r kv.Reader, b *proto.Blob) bool { return Inline(b) || stored(r, b).BlobRecord != nil }

// Get returns the chunk of a stored blob that c asks for.
func Get(r kv.Reader, c *proto.BlobChunk) ([]byte, error) {
	u := stored(r, c.GetBlob())
	if u.BlobRecord == nil {
		return nil, fault.NotFound.Errorf("the blob %x is not stored here; it may have expired", c.GetBlob().GetHash())
	}
	data := r.Get(chunks.Bytes(u.key).Number(c.Offset))
	if data == nil {
		return nil, fault.Invalid.Errorf("no chunk of the blob %x starts at %d", c.Blob.Hash, c.Offset)
	}
	return data, nil
}

// Pin keeps a blob that Has reports until a matching Unpin.
func Pin(tx kv.Txn, b *proto.Blob) {
	if Inline(b) {
		return
	}
	if u := stored(tx, b); u.BlobRecord != nil {
		u.save(tx, u.Pins+1, 0)
	}
}

// Unpin reverses Pin, and keeps the blob at least until a time.
func Unpin(tx kv.Txn, b *proto.Blob, until int64) {
	if Inline(b) {
		return
	}
	if u := stored(tx, b); u.GetPins() > 0 {
		u.save(tx, u.Pins-1, until)
	}
}

// Due reports whether Sweep has anything to remove.
func Due(r kv.Reader, now int64) bool {
	for key := range r.Scan(expiries, expiries.End()) {
		return int64(binary.BigEndian.Uint64(key[len(expiries):])) < now
	}
	return false
}

// Sweep removes some abandoned uploads and expired blobs, oldest first.
func Sweep(tx kv.Txn, now int64) {
	left := sweepBatch
	for key := range tx.Scan(expiries, expiries.Number(uint64(now))) {
		if u := load(tx, key[len(key)-sha256.Size:]); u.BlobRecord != nil {
			u.remove(tx)
		}
		left--
		if left == 0 {
			return
		}
	}
}
