package store

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

func openInMemory(t *testing.T) *DB {
	db, err := OpenDB(vfs.NewMem(), "db", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// The simulator runs the rules on kv.Memory, so the two must behave alike.
func TestPebbleAndMemoryAgree(t *testing.T) {
	db, random := openInMemory(t), rand.New(rand.NewPCG(5, 6))
	key := func() kv.Key { return kv.Table("t").Text("ab"[:random.IntN(3)]).Number(uint64(250 + random.IntN(8))) }
	step := func(tx kv.Txn, kind int, a, b kv.Key) (seen string) {
		switch kind {
		case 0, 1:
			tx.Set(a, b[:len(b)%2*len(b)])
		case 2:
			tx.Delete(a)
		case 3:
			tx.DeleteRange(a, b)
		}
		for k, v := range tx.Scan(a, b.End()) {
			seen += fmt.Sprintf("%q=%q ", k, v)
			tx.Set(k.Text("later"), nil)
			tx.Delete(k.Text("later"))
		}
		return fmt.Sprintf("%s%q %v", seen, tx.Get(b), tx.Get(b) == nil)
	}
	var memory kv.Memory
	for range 200 {
		err := db.Shard(0).State().Update(NoSync, func(tx kv.Txn) error {
			for range 10 {
				kind, a, b := random.IntN(5), key(), key()
				if got, want := step(tx, kind, a, b), step(&memory, kind, a, b); got != want {
					return fmt.Errorf("got %s, want %s", got, want)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestADamagedRecordFailsTheWholeUpdate(t *testing.T) {
	db, record, other := openInMemory(t), kv.Table("record"), kv.Table("other")
	_ = db.Shard(0).State().Update(NoSync, func(tx kv.Txn) error {
		tx.Set(record, []byte{0xff})
		return nil
	})
	err := db.Shard(0).State().Update(NoSync, func(tx kv.Txn) error {
		kv.SetNumber(tx, other, 1)
		kv.Load[proto.Node](tx, record)
		return nil
	})
	if !errors.Is(err, fault.Damaged) {
		t.Errorf("got %v", err)
	}
	for _, space := range []Space{db.Shard(0).State(), db.Local()} {
		_ = space.View(func(r kv.Reader) error {
			if r.Get(other) != nil {
				t.Error("half of the update took effect")
			}
			return nil
		})
	}
}

// Pebble takes its memtables out of the cache's room. If they fill it, each read goes to a file.
func TestABusyDatabaseStillCachesBlocks(t *testing.T) {
	db := openInMemory(t)
	for i := range uint64(3 * memTableBytes >> 16) {
		err := db.Local().Update(NoSync, func(tx kv.Txn) error {
			tx.Set(kv.Key("k").Number(i), make([]byte, 1<<16))
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := db.Pebble.Flush(); err != nil {
		t.Fatal(err)
	}
	// Old memtables are given back in the background.
	for deadline := time.Now().Add(time.Minute); db.Pebble.Metrics().BlockCache.Size < 1<<16; time.Sleep(time.Millisecond) {
		err := db.Local().View(func(r kv.Reader) error {
			r.Get(kv.Key("k").Number(7))
			return nil
		})
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("a block that was read is not in the cache (%v)", err)
		}
	}
}
