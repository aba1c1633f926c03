//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/baton/baton/test/faults/overlay"
)

// withPrograms builds baton and the client, with the plants in them, into a directory that lasts while use runs.
func withPrograms(ctx context.Context, use func(dir string) error) error {
	dir, err := os.MkdirTemp("", "baton-faults-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	index, err := overlay.Write(dir, plantEdits()...)
	if err != nil {
		return fmt.Errorf("planting the faults of test/faults/plants.go: %w", err)
	}
	fmt.Println("building")
	build := exec.CommandContext(ctx, "go", "build", "-overlay", index, "-ldflags=-w", "-o", dir,
		overlay.Module+"/cmd/baton", overlay.Module+"/test/faults/client")
	build.Env = append(os.Environ(), "GOTMPDIR="+dir)
	build.SysProcAttr = tethered()
	build.Cancel = func() error { return syscall.Kill(-build.Process.Pid, syscall.SIGKILL) }
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building: %w\n%s", err, out)
	}
	return use(dir)
}

// plantEdits puts every plant into the product, each to take effect only in its own proof.
func plantEdits() (edits []overlay.Edit) {
	for _, p := range plants {
		planted := fmt.Sprintf("(skew.Plant == %q)", p.check)
		edits = append(edits, overlay.Edit{File: p.file, Old: p.old, New: strings.ReplaceAll(p.new, "PLANTED", planted)})
	}
	return edits
}
