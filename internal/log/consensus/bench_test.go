package consensus

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/kv"
)

// counter does the least that a Machine can, so that the benchmark measures this package.
type counter struct{}

func (counter) Apply(tx kv.Txn, _ int64, commands [][]byte) ([]any, error) {
	kv.SetNumber(tx, countKey, kv.Number(tx, countKey)+uint64(len(commands)))
	return make([]any, len(commands)), nil
}

func (counter) Committed()      {}
func (counter) Restored() error { return nil }

// BenchmarkCommands submits 100-byte commands at a follower of three hubs that sync to the real disk.
func BenchmarkCommands(b *testing.B) {
	for _, window := range []int{1, 64, 1024, 4096} {
		b.Run(fmt.Sprint("window=", window), func(b *testing.B) {
			c := emptyCluster(b, func(_ *hub, cfg *Config) {
				cfg.Machine, cfg.Tick, cfg.Log = counter{}, 0, slog.New(slog.DiscardHandler)
			})
			c.grow(3, func() *hub {
				h := c.newHub()
				h.fs, h.path = vfs.Default, b.TempDir()
				return h
			})
			defer c.close()
			_, followers := c.roles()
			var pending sync.WaitGroup
			slots, command := make(chan struct{}, window), make([]byte, 100)
			noise := rand.NewChaCha8([32]byte{})
			done := func(_ []any, err error) {
				if err != nil {
					b.Error(err)
				}
				<-slots
				pending.Done()
			}
			b.ReportAllocs()
			b.ResetTimer()
			for range b.N {
				slots <- struct{}{}
				pending.Add(1)
				_, _ = noise.Read(command)
				if err := followers[0].Submit(c.ctx, Urgent, done, command); err != nil {
					b.Fatal(err)
				}
			}
			pending.Wait()
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "commands/s")
		})
	}
}
