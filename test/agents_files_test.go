package test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestFilesComeAndGoWhole(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("it needs names that are not UTF-8")
	}
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.AddWorker(c.Hubs[0], shService...)
	l := lab{c.Shell}
	const prepare = `mkdir kit; printf '#!/bin/sh\necho ran' > kit/tool; chmod +x kit/tool; echo latin > "kit/$(printf 'caf\351')"; ln -s ../plan.toml kit/up`
	if l.Start("sh", "-ec", prepare).Wait() != 0 {
		t.Fatal("cannot make the files")
	}

	// Names and executable bits last on the way in, from step to step, and on the way out.
	plan := l.save("plan.toml", `in = "kit"
		[[step]]
		args = ['$BATON_IN/kit/tool && cp $BATON_IN/kit/* $BATON_OUT && mkfifo $BATON_OUT/pipe']
		service = "sh"
		[[step]]
		args = ['cat; $BATON_OUT/tool']
		service = "sh"`)
	r := l.Try("", "run", "--json", "--out", "got", plan)
	if r.Code != 0 || !strings.Contains(r.Stdout, `"files":["caf%E9","tool"]`) || !strings.Contains(r.Stdout, `"ran\nran\n"`) {
		t.Errorf("got %+v", r)
	}
	if !strings.Contains(r.Stderr, `left out "up" in kit`) || !strings.Contains(r.Stderr, `left out "pipe" in /out`) {
		t.Errorf("what was left out is not named in %q", r.Stderr)
	}
	if text, err := os.ReadFile(filepath.Join(l.Home, "got", "caf\xe9")); string(text) != "latin\n" {
		t.Errorf("the file has %q: %v", text, err)
	}
	if l.Start("sh", "-c", "got/tool").Wait() != 0 {
		t.Error("the tool came back, but does not run")
	}

	// Files that pass the limit cost neither the output nor the program's own exit code.
	const tooMuch = "echo kept; dd if=/dev/null of=$BATON_OUT/large bs=1M seek=65 2>/dev/null; exit "
	for exit, want := range map[string]int{"0": 65, "3": 3} {
		r := l.Try("", "run", "--service", "sh", tooMuch+exit)
		if r.Code != want || r.Stdout != "kept\n" || !strings.Contains(r.Stderr, "64 MiB") {
			t.Errorf("got %+v", r)
		}
	}
}
