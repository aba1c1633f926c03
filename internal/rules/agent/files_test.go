package agent

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs modes, links, and names that are not UTF-8")
	}
}

var oddFiles = Files{
	"caf\xe9":      {Data: []byte("Latin-1")},
	"caf%E9":       {Data: []byte("its escaped form")},
	"d\xff/run.sh": {Data: []byte("#!/bin/sh"), Executable: true},
	"é\uFFFD":      {Data: []byte("UTF-8")},
}

func TestFilesKeepTheirNamesAndExecutableBits(t *testing.T) {
	needLinux(t)
	_, packed, err := oddFiles.Pack()
	must(t, err)
	unpacked, err := UnpackFiles(packed)
	must(t, err)
	dir := t.TempDir()
	must(t, Files{"d\xff/run.sh": {Data: []byte("an older one")}}.Write(dir))
	must(t, unpacked.Write(dir))
	tree, err := ReadTree(dir)
	must(t, err)
	if !reflect.DeepEqual(tree.Files, oddFiles) {
		t.Errorf("got %#v", tree.Files)
	}
}

func TestAProgramThatKnowsOnlyTextPathsGetsEveryFile(t *testing.T) {
	_, packed, err := oddFiles.Pack()
	must(t, err)
	all := new(proto.AgentFiles)
	must(t, proto.Unmarshal(packed, all))
	got := map[string]string{}
	for _, file := range all.Files {
		got[file.Path] = string(file.Data)
	}
	want := map[string]string{"caf%E9_": "Latin-1", "caf%E9": "its escaped form", "d%FF/run.sh": "#!/bin/sh", "é\uFFFD": "UTF-8"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}

// An agent's key finds it again only if its files have the same hash.
func TestPlainFilesArePackedAsEver(t *testing.T) {
	_, packed, err := Files{"a": {Data: []byte("b")}}.Pack()
	if err != nil || !bytes.Equal(packed, []byte("\x0a\x06\x0a\x01a\x12\x01b")) {
		t.Errorf("got %q: %v", packed, err)
	}
}

func TestARawPathIsCheckedLikeAnyOther(t *testing.T) {
	for _, name := range []string{"../\xff", "/\xff", "\xff/../..", "\xff\x00", "."} {
		packed, err := proto.Marshal(&proto.AgentFiles{Files: []*proto.AgentFiles_File{{Path: "fine", RawPath: []byte(name)}}})
		must(t, err)
		if _, err := UnpackFiles(packed); !errors.Is(err, fault.Invalid) {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestATreeHasCopiesForLinksWithinItAndNamesTheRest(t *testing.T) {
	needLinux(t)
	top := t.TempDir()
	must(t, Files{"secret": {Data: []byte("secret")}, "sent/file": {Data: []byte("text")}}.Write(top))
	for name, target := range map[string]string{"near": "file", "up": "../secret", "absolute": filepath.Join(top, "secret"), "self": ".", "loop": "loop"} {
		must(t, os.Symlink(target, filepath.Join(top, "sent", name)))
	}
	tree, err := ReadTree(filepath.Join(top, "sent"))
	must(t, err)
	want := Files{"file": {Data: []byte("text")}, "near": {Data: []byte("text")}}
	if !reflect.DeepEqual(tree.Files, want) || !slices.Equal(tree.LeftOut, []string{"absolute", "loop", "self", "up"}) {
		t.Errorf("got %+v", tree)
	}
}

func TestATreeThatIsTooDeepIsRefused(t *testing.T) {
	needLinux(t)
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, strings.Repeat("d/", maxDepth)), 0o700))
	_, err := ReadTree(dir)
	must(t, err)
	must(t, os.MkdirAll(filepath.Join(dir, strings.Repeat("d/", maxDepth+1)), 0o700))
	if _, err := ReadTree(dir); !errors.Is(err, fault.TooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatCannotBeWrittenCostsNoOther(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "a"), 0o700))
	err := Files{"a": {}, "b": {Data: []byte("kept")}}.Write(dir)
	if kept, _ := os.ReadFile(filepath.Join(dir, "b")); err == nil || string(kept) != "kept" {
		t.Errorf("got %q and %v", kept, err)
	}
}

func TestAFileThatCannotBeReadCostsNoOther(t *testing.T) {
	if needLinux(t); os.Getuid() == 0 {
		t.Skip("root can read any file")
	}
	dir := t.TempDir()
	must(t, Files{"a": {}, "b": {}, "c": {}}.Write(dir))
	must(t, os.Chmod(filepath.Join(dir, "b"), 0))
	tree, err := ReadTree(dir)
	if err != nil || len(tree.Files) != 2 || !errors.Is(tree.Unreadable, os.ErrPermission) {
		t.Errorf("got %+v: %v", tree, err)
	}
}
