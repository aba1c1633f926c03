package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/test/memdisk"
)

const records = 90

func record(i int) (kv.Key, []byte) {
	value := make([]byte, 200)
	_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(value)
	return kv.Table("t").Number(uint64(i)), value
}

// killedDisk returns what a killed process leaves: synced records in two tables and a write-ahead log.
func killedDisk(t *testing.T) *memdisk.Disk {
	disk := memdisk.New()
	db, err := OpenDB(disk, "db", slog.New(slog.DiscardHandler))
	need(t, err)
	for i := range records {
		need(t, db.Local().Update(Sync, func(tx kv.Txn) error {
			tx.Set(record(i))
			return nil
		}))
		if i == records/3 || i == 2*records/3 {
			need(t, db.Pebble.Flush())
		}
	}
	db.Pebble.TestOnlyWaitForCleaning()
	killed := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(1, 1))})
	need(t, db.Close())
	return killed
}

func need(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, disk vfs.FS, path string) []byte {
	file, err := disk.Open(path)
	need(t, err)
	defer file.Close()
	data, err := io.ReadAll(file)
	need(t, err)
	return data
}

func rewrite(t *testing.T, disk vfs.FS, path string, data []byte) {
	file, err := disk.Create(path, vfs.WriteCategoryUnspecified)
	need(t, err)
	_, err = file.Write(data)
	need(t, errors.Join(err, file.Close()))
}

// reread returns why a node would stop on that disk, or else how many of its records would be missing or wrong.
func reread(t *testing.T, disk vfs.FS) (wrong int, _ error) {
	var stopped atomic.Pointer[error]
	db, err := open(t.Context(), disk, "db", slog.New(slog.DiscardHandler), func(cause error) { stopped.CompareAndSwap(nil, &cause) })
	if err != nil {
		return 0, err
	}
	defer db.Close()
	if err := db.scrub(context.Background()); err != nil {
		return 0, err
	}
	err = db.Local().View(func(r kv.Reader) error {
		for i := range records {
			if key, value := record(i); !slices.Equal(r.Get(key), value) {
				wrong++
			}
		}
		return nil
	})
	if cause := stopped.Load(); cause != nil {
		return 0, *cause
	}
	return wrong, err
}

func TestDamageToAnyFileIsNamedOrHarmless(t *testing.T) {
	trials := 24
	if testing.Short() {
		trials = 4
	}
	killed, rng := killedDisk(t), rand.New(rand.NewPCG(8, 8))
	names, err := killed.List("db")
	need(t, err)
	slices.Sort(names)
	for _, name := range names {
		path, found := "db/"+name, 0
		whole := contents(t, killed, path)
		if len(whole) == 0 {
			continue
		}
		for trial := range trials {
			disk, at := killed.CrashClone(vfs.CrashCloneCfg{}), rng.IntN(len(whole))
			data, what := slices.Clone(whole), fmt.Sprint(name, " with a bit flipped at ", at)
			if data[at] ^= 1 << rng.IntN(8); trial%3 == 0 {
				data, what = data[:at], fmt.Sprint(name, " cut at ", at)
			}
			rewrite(t, disk, path, data)
			wrong, err := reread(t, disk)
			if wrong > 0 {
				t.Errorf("%s: %d records are silently lost or changed", what, wrong)
			}
			if err == nil {
				continue
			}
			number, _, _ := strings.Cut(name, ".")
			if found++; !errors.Is(err, fault.Damaged) || !strings.Contains(err.Error(), number) {
				t.Errorf("%s: the error does not name the damage: %v", what, err)
			}
			if left, _ := disk.List("db"); !strings.HasSuffix(name, ".sst") && len(left) < len(names) {
				t.Errorf("%s: only %v are left of %v", what, left, names)
			}
		}
		t.Logf("%s: %d of %d were reported, and the rest did no harm", name, found, trials)
	}
}

// This shows that the test above can fail, and why the witness exists.
func TestWithoutTheWitnessPebbleForgetsQuietly(t *testing.T) {
	disk := killedDisk(t)
	need(t, disk.Remove("db/"+witnessFile))
	names, err := disk.List("db")
	need(t, err)
	path := "db/" + slices.Max(slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".log") }))
	rewrite(t, disk, path, contents(t, disk, path)[:1000])
	if wrong, err := reread(t, disk); err != nil || wrong == 0 {
		t.Errorf("%d records were lost, with the error %v", wrong, err)
	}
}
