package hubside

import (
	"bytes"
	"crypto/sha256"
	"strconv"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// keyLife is how long an idempotency key is remembered.
const keyLife = day

func (g storedGroup) keyID(send *proto.GroupSend, key string) kv.Key {
	return kv.Key(nil).Number(g.Id).Text(send.Origin.Sender).Text(key)
}

// digest is of one message: its data, its topic, its properties, and whether it is retained.
// Its expiry is left out, since a retry has less time left than the first try had.
func digest(m group.Messages) []byte {
	hash := sha256.New()
	hash.Write(m.Packed)
	label := m.Label(0)
	if group.LabelSize(label) > 0 { // otherwise it must be the digest that the first rules give
		hash.Write(group.Pack(nil, []byte(label.Topic)))
		hash.Write(group.Pack(nil, label.Properties))
		hash.Write(strconv.AppendBool(nil, label.Retain))
	}
	return hash.Sum(nil)
}

// unknownKeys returns how many of count messages may share a run, by their keys: all before the first whose key is on
// record, or is that of one before it. Such a message has a run to itself, for recall.
func (w *Writer) unknownKeys(g storedGroup, send *proto.GroupSend, restKeys []string, count uint64) uint64 {
	if len(restKeys) < 2 {
		return count
	}
	seen := map[string]bool{}
	for i, key := range restKeys {
		if key != "" && (seen[key] || w.tx.Get(keys.Bytes(g.keyID(send, key))) != nil) {
			return uint64(max(i, 1))
		}
		seen[key] = true
	}
	return count
}

// recall returns the number that a run's one message got when it was first sent with its key, or 0.
func (w *Writer) recall(g storedGroup, send *proto.GroupSend, r run) (uint64, error) {
	if len(r.keys) != 1 || r.keys[0] == "" {
		return 0, nil
	}
	id := g.keyID(send, r.keys[0])
	old := kv.Load[proto.GroupKey](w.tx, keys.Bytes(id))
	switch {
	case old == nil:
		return 0, nil
	case old.Time < w.stamp-keyLife:
		w.tx.Delete(keys.Bytes(id))
		w.tx.Delete(keysByTime.Number(uint64(old.Time)).Bytes(id))
		return 0, nil
	case !bytes.Equal(old.Digest, digest(r.Messages)):
		return 0, fault.Conflict.Errorf("the key %q was used for a different message, entry %d; give each message a key of its own", r.keys[0], old.Seq)
	default:
		return old.Seq, nil
	}
}

// remember records the numbers that a run's messages with keys got, from seq upwards, for recall.
func (w *Writer) remember(g storedGroup, send *proto.GroupSend, r run, seq uint64) {
	if len(r.keys) == 0 {
		return
	}
	sweep(w.tx, keys, keysByTime, keysByTime.Number(uint64(max(w.stamp-keyLife, 0))), len(r.keys))
	rest := r.Messages
	for i, key := range r.keys {
		var message group.Messages
		message, rest = rest.Split(1)
		if key == "" {
			continue
		}
		id := g.keyID(send, key)
		kv.Save(w.tx, keys.Bytes(id), &proto.GroupKey{Seq: seq + uint64(i), Time: w.stamp, Digest: digest(message)})
		w.tx.Set(keysByTime.Number(uint64(w.stamp)).Bytes(id), id)
	}
}
