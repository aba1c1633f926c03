package filetree

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/rules/agent"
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

func TestFilesKeepTheirNamesAndExecutableBits(t *testing.T) {
	needLinux(t)
	files := agent.Files{
		"caf\xe9":      {Data: []byte("Latin-1")},
		"caf%E9":       {Data: []byte("another file")},
		"d\xff/run.sh": {Data: []byte("#!/bin/sh"), Executable: true},
		"é\uFFFD":      {Data: []byte("UTF-8")},
	}
	_, packed, err := files.Pack()
	must(t, err)
	unpacked, err := agent.UnpackFiles(packed)
	must(t, err)
	dir := t.TempDir()
	must(t, Write(agent.Files{"d\xff/run.sh": {Data: []byte("an older one")}}, dir))
	must(t, Write(unpacked, dir))
	tree, err := Read(dir)
	must(t, err)
	if !reflect.DeepEqual(tree.Files, files) {
		t.Errorf("got %#v", tree.Files)
	}
}

func TestATreeHasCopiesForLinksWithinItAndNamesTheRest(t *testing.T) {
	needLinux(t)
	top := t.TempDir()
	must(t, Write(agent.Files{"secret": {Data: []byte("secret")}, "sent/file": {Data: []byte("text")}}, top))
	for name, target := range map[string]string{"near": "file", "up": "../secret", "absolute": filepath.Join(top, "secret"), "self": ".", "loop": "loop"} {
		must(t, os.Symlink(target, filepath.Join(top, "sent", name)))
	}
	tree, err := Read(filepath.Join(top, "sent"))
	must(t, err)
	want := agent.Files{"file": {Data: []byte("text")}, "near": {Data: []byte("text")}}
	if !reflect.DeepEqual(tree.Files, want) || !slices.Equal(tree.LeftOut, []string{"absolute", "loop", "self", "up"}) {
		t.Errorf("got %+v", tree)
	}
}

func TestADirectoryThatIsTooDeepCostsNoOtherFile(t *testing.T) {
	needLinux(t)
	dir := t.TempDir()
	must(t, Write(agent.Files{"a": {}}, dir))
	must(t, os.MkdirAll(filepath.Join(dir, strings.Repeat("d/", maxDepth)), 0o700))
	tree, err := Read(dir)
	must(t, err)
	must(t, tree.Missed)
	must(t, os.MkdirAll(filepath.Join(dir, strings.Repeat("d/", maxDepth+1)), 0o700))
	tree, err = Read(dir)
	must(t, err)
	if len(tree.Files) != 1 || !errors.Is(tree.Missed, fault.TooLarge) {
		t.Errorf("got %v: %v", tree.Files, tree.Missed)
	}
}

func TestAsManyFilesAreReadAsAnAgentCarries(t *testing.T) {
	dir := t.TempDir()
	for n := range agent.MaxFiles + 2 {
		must(t, os.WriteFile(filepath.Join(dir, strconv.Itoa(n)), nil, 0o600))
	}
	tree, err := Read(dir)
	must(t, err)
	if len(tree.Files) != agent.MaxFiles || !errors.Is(tree.Missed, fault.TooLarge) {
		t.Errorf("got %d files: %v", len(tree.Files), tree.Missed)
	}
}

func TestAFileThatCannotBeWrittenCostsNoOther(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "a"), 0o700))
	err := Write(agent.Files{"a": {}, "b": {Data: []byte("kept")}}, dir)
	if kept, _ := os.ReadFile(filepath.Join(dir, "b")); err == nil || string(kept) != "kept" {
		t.Errorf("got %q and %v", kept, err)
	}
}

func TestAFileThatCannotBeReadCostsNoOther(t *testing.T) {
	if needLinux(t); os.Getuid() == 0 {
		t.Skip("root can read any file")
	}
	dir := t.TempDir()
	must(t, Write(agent.Files{"a": {}, "b": {}, "c": {}}, dir))
	must(t, os.Chmod(filepath.Join(dir, "b"), 0))
	tree, err := Read(dir)
	if err != nil || len(tree.Files) != 2 || !errors.Is(tree.Missed, os.ErrPermission) {
		t.Errorf("got %+v: %v", tree, err)
	}
}
