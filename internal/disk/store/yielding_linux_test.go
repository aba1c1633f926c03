package store

import (
	"errors"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
)

func TestAYieldingSyncReportsWhatTheSystemSays(t *testing.T) {
	file, err := ownDisk.Create(filepath.Join(t.TempDir(), "log"), writeAheadLog)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.SyncData(); err != nil {
		t.Fatal(err)
	}

	// Put in the file's place a device that cannot be synced.
	null, err := syscall.Open("/dev/null", syscall.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(null)
	if err := syscall.Dup3(null, int(file.Fd()), 0); err != nil {
		t.Fatal(err)
	}
	if err := file.SyncData(); !errors.Is(err, syscall.EINVAL) {
		t.Errorf("a sync that the system refused gives %v", err)
	}
}

// The collector scans and moves stacks, which is where a misuse of the runtime would show.
func TestYieldingSyncsGoOnBesideTheCollector(t *testing.T) {
	var writers sync.WaitGroup
	for range 4 {
		file, err := ownDisk.Create(filepath.Join(t.TempDir(), "log"), writeAheadLog)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		writers.Go(func() {
			for range 20 {
				_, err := file.Write([]byte("entry"))
				if err := errors.Join(err, file.SyncData()); err != nil {
					t.Error(err)
				}
				runtime.GC()
			}
		})
	}
	writers.Wait()
}
