package agent

import (
	"bytes"
	"errors"
	"reflect"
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

var oddFiles = Files{
	"caf\xe9":      {Data: []byte("Latin-1")},
	"caf%E9":       {Data: []byte("its escaped form")},
	"d\xff/run.sh": {Data: []byte("#!/bin/sh"), Executable: true},
	"é\uFFFD":      {Data: []byte("UTF-8")},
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
