package hubside

import (
	"bytes"
	"crypto/sha256"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// keyLife is how long an idempotency key is remembered.
const keyLife = day

func (g storedGroup) keyID(send *proto.GroupSend) kv.Key {
	return kv.Key(nil).Number(g.Id).Text(send.Origin.Sender).Text(send.Key)
}

func digest(send *proto.GroupSend) []byte {
	hash := sha256.New()
	hash.Write(send.Packed)
	if topic := group.InSend(send).Label(0).GetTopic(); topic != "" {
		hash.Write([]byte(topic))
	}
	return hash.Sum(nil)
}

// recall returns the number that a message got when it was first sent with its key, or 0.
func (w *Writer) recall(g storedGroup, send *proto.GroupSend) (uint64, error) {
	if send.Key == "" {
		return 0, nil
	}
	id := g.keyID(send)
	old := kv.Load[proto.GroupKey](w.tx, keys.Bytes(id))
	switch {
	case old == nil:
		return 0, nil
	case old.Time < w.stamp-keyLife:
		w.tx.Delete(keys.Bytes(id))
		w.tx.Delete(keysByTime.Number(uint64(old.Time)).Bytes(id))
		return 0, nil
	case !bytes.Equal(old.Digest, digest(send)):
		return 0, fault.Conflict.Errorf("the key %q was used for a different message, entry %d; give each message a key of its own", send.Key, old.Seq)
	default:
		return old.Seq, nil
	}
}

// remember records the number that a message with a key got, for recall.
func (w *Writer) remember(g storedGroup, send *proto.GroupSend, seq uint64) {
	if send.Key == "" {
		return
	}
	sweep(w.tx, keys, keysByTime, keysByTime.Number(uint64(max(w.stamp-keyLife, 0))))
	id := g.keyID(send)
	kv.Save(w.tx, keys.Bytes(id), &proto.GroupKey{Seq: seq, Time: w.stamp, Digest: digest(send)})
	w.tx.Set(keysByTime.Number(uint64(w.stamp)).Bytes(id), id)
}
