package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/kv"
)

// around are the table of messages and its nearest neighbours, in order.
var around = []kv.Key{kv.Table("agent/r"), kv.Table("group/d"), kv.Messages, kv.Table("group/ee"), kv.Table("raft/p")}

func compactAll(t *testing.T, db *DB) {
	need(t, db.Pebble.Compact(context.Background(), []byte{0}, []byte{0xff}, false))
}

func TestEntriesAndMessagesHaveFilesOfTheirOwn(t *testing.T) {
	db := openInMemory(t)
	for _, space := range []Space{db.Local(), db.Shard(0).Log(), db.Shard(0).State(), db.Shard(255).Log(), db.Shard(255).State()} {
		need(t, space.Update(NoSync, func(tx kv.Txn) error {
			for _, table := range around {
				tx.Set(table.Text("1"), nil)
				tx.Set(table.Text("2"), nil)
			}
			return nil
		}))
	}
	span := func(space Space, first, last int) string {
		return fmt.Sprintf("%q to %q", space.prefix.Bytes(around[first].Text("1")), space.prefix.Bytes(around[last].Text("2")))
	}
	want := []string{span(db.Local(), 0, 4), span(db.Shard(0).Log(), 0, 4), span(db.Shard(255).Log(), 0, 4)}
	for _, state := range []Space{db.Shard(0).State(), db.Shard(255).State()} {
		want = append(want, span(state, 0, 1), span(state, 2, 2), span(state, 3, 4))
	}
	slices.Sort(want)
	check := func(after string) {
		levels, err := db.Pebble.SSTables()
		need(t, err)
		var got []string
		for _, file := range slices.Concat(levels...) {
			got = append(got, fmt.Sprintf("%q to %q", file.Smallest.UserKey, file.Largest.UserKey))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("after %s the files are\n%v, want\n%v", after, got, want)
		}
	}

	need(t, db.Pebble.Flush())
	check("a flush")
	compactAll(t, db)
	check("a compaction")
}

// A range that is deleted is cut up wherever a file ends, and a snapshot deletes a whole state as one range.
func TestDeletedRangesThatCrossTheEndsOfFilesLoseNothingElse(t *testing.T) {
	db, random := openInMemory(t), rand.New(rand.NewPCG(7, 8))
	key := func() kv.Key {
		table := around[random.IntN(len(around))]
		return []kv.Key{table, table.Number(1), table.Number(2), table.End()}[random.IntN(4)]
	}
	contents := func(r kv.Reader) (all []string) {
		for k, v := range r.Scan(kv.Key{0}, kv.Key{0xff}) {
			all = append(all, fmt.Sprintf("%q=%s", k, v))
		}
		return all
	}
	spaces := []Space{db.Local(), db.Shard(0).Log(), db.Shard(0).State(), db.Shard(1).State()}
	models := make([]kv.Memory, len(spaces))

	for step := range 600 {
		chosen, from, to := random.IntN(len(spaces)), key(), key()
		write := func(tx kv.Txn) error {
			tx.DeleteRange(from, to)
			tx.Set(to, fmt.Append(nil, step))
			return nil
		}
		need(t, write(&models[chosen]))
		need(t, spaces[chosen].Update(NoSync, write))
		switch random.IntN(20) {
		case 0:
			compactAll(t, db)
		case 1:
			empty, err := db.Replace(spaces[chosen])
			need(t, err)
			need(t, empty.Close())
			need(t, db.Install(empty))
			models[chosen] = kv.Memory{}
		case 2, 3, 4, 5:
			need(t, db.Pebble.Flush())
		}
		for i, space := range spaces {
			need(t, space.View(func(r kv.Reader) error {
				if got, want := contents(r), contents(&models[i]); !slices.Equal(got, want) {
					return fmt.Errorf("step %d left space %d with %v, want %v", step, i, got, want)
				}
				return nil
			}))
		}
	}
}
