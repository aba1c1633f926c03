package dock

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/blob"
)

func TestADockSweepsAsTimePasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := slog.New(slog.DiscardHandler)
		db, err := store.OpenDB(vfs.NewMem(), "db", log)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		d := New(Config{Site: "lab", Space: db.Local(), Log: log, Hubs: new(wire.Current).Call})
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() { _ = d.Run(ctx) }) // a failure shows in the calls below
		data := []byte("nobody pins this")
		if err := blob.Upload(ctx, d.ownBlobs, blob.Name(data), data); err != nil {
			t.Fatal(err)
		}
		for _, gone := range []bool{false, true} {
			time.Sleep(blob.Lifetime * 2 / 3)
			if _, err := blob.Fetch(ctx, d.ownBlobs, blob.Name(data)); errors.Is(err, fault.NotFound) != gone {
				t.Fatalf("want gone to be %v; got %v", gone, err)
			}
		}
	})
}
