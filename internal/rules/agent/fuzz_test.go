package agent

import (
	"bytes"
	"maps"
	"path/filepath"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
)

func FuzzFiles(f *testing.F) {
	_, seed, _ := Files{"a.txt": {Data: []byte("one")}, "dir/b..c": {}, "x/y/\xff": {Executable: true}}.Pack()
	fuzzing.Run(f, 2000, [][]byte{seed}, func(t *testing.T, data []byte) {
		files, err := UnpackFiles(data)
		if fuzzing.Refused(t, err, fault.Damaged, fault.Invalid) {
			return
		}
		for name := range files {
			if !filepath.IsLocal(name) {
				t.Fatalf("%q leads out of the agent's directory", name)
			}
		}
		_, packed, err := files.Pack()
		if again, _ := UnpackFiles(packed); err != nil || !maps.EqualFunc(again, files, sameFile) {
			t.Fatalf("%#v come back as %#v, %v", files, again, err)
		}
	})
}

func sameFile(a, b File) bool { return bytes.Equal(a.Data, b.Data) && a.Executable == b.Executable }

func FuzzID(f *testing.F) {
	id := NewID(make([]byte, IDBytes), "lab.east@1")
	fuzzing.Run(f, 2000, []string{id, CloneID(id, 3)}, func(t *testing.T, text []byte) {
		home, err := Home(string(text))
		if fuzzing.Refused(t, err, fault.Invalid) {
			return
		}
		root := Root(string(text))
		if again, err := Home(root); err != nil || again != home || HomeOf(root) != home || Root(CloneID(root, 0)) != root || bytes.Contains(text, []byte{0}) {
			t.Fatalf("its home is %q and its root %q, whose home is %q, %v", home, root, again, err)
		}
	})
}
