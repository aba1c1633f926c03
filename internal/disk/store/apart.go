package store

// This file keeps a log's entries, and its groups' messages, in table files of their own.
//
// Those two are most of what is written, and they grow at their ends. The other keys are few, and are rewritten all the
// time. A file that had both kinds would overlap each newer one, so compaction would write its messages again at every
// level. Apart, a file of messages sinks through the levels unchanged, and a file of cut entries is simply deleted.

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"

	"github.com/baton/baton/internal/base/kv"
)

// keepApart is a pebble.SpanPolicyFunc. It only says where files end, so it has no bearing on their format.
func keepApart(first []byte) (pebble.SpanPolicy, []byte, error) {
	return pebble.SpanPolicy{}, fileEnd(first), nil
}

// fileEnd returns the least key that may not share a file with first, or nil if any later key may.
func fileEnd(first kv.Key) kv.Key {
	logs := kv.Key{logPrefix}
	if bytes.Compare(first, logs) < 0 {
		return logs
	}
	if len(first) < shardPrefixBytes { // no key is that short, but the bound of a deleted range may be
		return nil
	}
	space := first[:shardPrefixBytes]
	if space[0] == logPrefix {
		return space.End()
	}
	messages := space.Bytes(kv.Messages)
	for _, end := range []kv.Key{messages, messages.End()} {
		if bytes.Compare(first, end) < 0 {
			return end
		}
	}
	return space.End()
}
