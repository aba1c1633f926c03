package store

import (
	"bytes"
	"errors"
	"io"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// endings are the calls after which a file must hold all that was written to it.
var endings = map[string]func(vfs.File) error{
	"Sync":     vfs.File.Sync,
	"SyncData": vfs.File.SyncData,
	"Close":    vfs.File.Close,
	"SyncTo": func(f vfs.File) error {
		_, err := f.SyncTo(1)
		return err
	},
}

func TestATableIsWrittenInFewPiecesAndIsWholeOnceSynced(t *testing.T) {
	const blocks = 100
	for name, end := range endings {
		for path, wantWrites := range map[string]int{"1.sst": 2, "1.log": blocks} {
			t.Run(name+" "+path, func(t *testing.T) {
				memory, writes := vfs.NewMem(), 0
				disk := buffered{errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
					if op.Kind == errorfs.OpFileWrite {
						writes++
					}
					return nil
				}))}
				file, err := disk.Create(path, compaction)
				need(t, err)
				var want []byte
				for i := range blocks {
					block := bytes.Repeat([]byte{byte(i)}, 4<<10)
					want = append(want, block...)
					_, err := file.Write(block)
					need(t, err)
				}
				need(t, end(file))

				stored, err := memory.Open(path)
				need(t, err)
				got, err := io.ReadAll(stored)
				need(t, err)
				if !bytes.Equal(got, want) || writes != wantWrites {
					t.Errorf("%d writes left %d bytes; want %d and %d", writes, len(got), wantWrites, len(want))
				}
			})
		}
	}
}

func TestATableThatLostAWriteIsNeverReportedWhole(t *testing.T) {
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			failed := false
			disk := buffered{errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
				if op.Kind != errorfs.OpFileWrite || failed {
					return nil
				}
				failed = true
				return syscall.EIO
			}))}
			file, err := disk.Create("1.sst", compaction)
			need(t, err)
			_, err = file.Write([]byte("a block"))
			need(t, err)
			if err := file.Sync(); !errors.Is(err, syscall.EIO) {
				t.Fatalf("the sync that meets the failure returns %v", err)
			}
			if err := end(file); !errors.Is(err, syscall.EIO) {
				t.Errorf("once the disk works again, it returns %v", err)
			}
		})
	}
}
