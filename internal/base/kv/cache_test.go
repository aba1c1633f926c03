package kv

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestACacheReadsAsWhatIsBehindIt(t *testing.T) {
	var (
		cache  Cache
		behind = new(Memory)
		random = rand.New(rand.NewPCG(1, 2))
	)
	tx := cache.Through(behind)
	for step := range 100_000 {
		key := Table("t").Number(random.Uint64N(3 * cachedKeys))
		switch n := random.IntN(30_000); {
		case n == 0:
			tx.DeleteRange(key, Table("t").End())
		case n < 3000:
			tx.Delete(key)
		case n < 12_000:
			value := bytes.Repeat([]byte{byte(step)}, []int{0, 8, cachedBytes, cachedBytes + 1}[n%4])
			tx.Set(key, value)
			clear(value) // the caller may use it again
		default:
			if got, want := tx.Get(key), behind.Get(key); !bytes.Equal(got, want) || (got == nil) != (want == nil) {
				t.Fatalf("at step %d got %d bytes, want %d", step, len(got), len(want))
			}
		}
		if held := len(cache.young) + len(cache.old); held > 2*cachedKeys {
			t.Fatalf("it holds %d keys", held)
		}
	}
}
