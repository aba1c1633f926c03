package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/filetree"
	"github.com/baton/baton/internal/rules/agent"
)

func TestACompiledProgramWalksAMountFromItsTop(t *testing.T) {
	path := filepath.Join(t.TempDir(), "copytree.wasm")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./testdata/copytree")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0", "GOFLAGS=")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	module, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	data, out := t.TempDir(), t.TempDir()
	files := agent.Files{"a": {Data: []byte("one")}, "deep/er/b": {Data: []byte("two")}}
	if err := filetree.Write(files, data); err != nil {
		t.Fatal(err)
	}

	var log strings.Builder
	g := newGuest(t, module)
	g.Step.Name, g.Step.Memory, g.Log = "copytree", agent.DefaultMemory, &log
	g.Mounts = []*proto.SandboxMount{{Host: []byte(data), Guest: "/data"}, {Host: []byte(out), Guest: "/out", Writable: true}}
	outcome := newPool(t, "child").Run(t.Context(), g).Outcome
	if copied, err := filetree.Read(out); err != nil || !reflect.DeepEqual(copied.Files, files) {
		t.Errorf("it ended as %v, logged %q, and left %+v (%v)", outcome, log.String(), copied, err)
	}
}
