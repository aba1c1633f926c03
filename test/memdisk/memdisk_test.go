package memdisk

import (
	"errors"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestACloneNeverHangsACall(t *testing.T) {
	calls := map[string]func(*Disk) error{
		"Link": func(d *Disk) error {
			return errors.Join(d.Link("a", "b"), d.Remove("b"))
		},
		"ReuseForWrite": func(d *Disk) error {
			f, err := d.ReuseForWrite("a", "b", vfs.WriteCategoryUnspecified)
			if err != nil {
				return err
			}
			return errors.Join(f.Close(), d.Rename("b", "a"))
		},
		"Lock": func(d *Disk) error {
			lock, err := d.Lock("a")
			if err != nil {
				return err
			}
			return lock.Close()
		},
	}
	for name, call := range calls {
		t.Run(name, func(t *testing.T) {
			d := New()
			if _, err := d.Create("a", vfs.WriteCategoryUnspecified); err != nil {
				t.Fatal(err)
			}
			go func() {
				for t.Context().Err() == nil {
					d.CrashClone(vfs.CrashCloneCfg{})
				}
			}()
			done := make(chan error, 1)
			go func() {
				var err error
				for i := 0; i < 20_000 && err == nil; i++ {
					err = call(d)
				}
				done <- err
			}()
			select {
			case err := <-done:
				if err != nil {
					t.Fatal(err)
				}
			case <-time.After(time.Minute):
				t.Fatal("the call and a clone wait for each other")
			}
		})
	}
}
