package store

import (
	"errors"
	"testing"

	"github.com/baton/baton/internal/base/kv"
)

// What a read brings into the cache must not grow with the snapshot, or a large one would have it fetched every time.
func TestAReadAfterASnapshotFetchesAFewBlocks(t *testing.T) {
	const keys = 200_000
	db, table := openInMemory(t), kv.Table("t")
	state := db.Shard(0).State()
	r, err := db.Replace(state)
	for n := uint64(0); n < keys && err == nil; n++ {
		err = r.Set(table.Number(n), []byte("value"))
	}
	if err := errors.Join(err, r.Close(), db.Install(r)); err != nil {
		t.Fatal(err)
	}
	before := db.Pebble.Metrics().BlockCache.Size
	err = state.View(func(r kv.Reader) error {
		if string(r.Get(table.Number(keys/2))) != "value" || r.Get(table.Number(7).Text("none")) != nil {
			return errors.New("the reads are wrong")
		}
		return nil
	})
	if fetched := db.Pebble.Metrics().BlockCache.Size - before; err != nil || fetched <= 0 || fetched > 64<<10 {
		t.Errorf("two reads fetched %d bytes: %v", fetched, err)
	}
}
