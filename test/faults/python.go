//go:build linux

package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton"
	"github.com/baton/baton/test/faults/history"
	"github.com/baton/baton/test/faults/overlay"
)

// pythons are the clients that use the Python package, and so the HTTP API. They run no agents.
var pythons = []string{"python1", "python2"}

// startPython starts a client whose identity has joined the groups. The first has a state directory.
func (c *cluster) startPython(ctx context.Context, name string, stations []string) error {
	root, err := overlay.ModuleRoot()
	if err != nil {
		return err
	}
	// A wrapper such as pyenv's may not work in a process's bare environment.
	python, err := exec.CommandContext(ctx, "python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil {
		return fmt.Errorf("the clients %s need python3: %w", strings.Join(pythons, " and "), err)
	}
	url, _, err := c.admin.CreateURL(ctx, baton.KeyConfig{For: name})
	if err != nil {
		return err
	}
	i := slices.Index(pythons, name)
	args := []string{
		"env", "PYTHONPATH=" + filepath.Join(root, "clients/python"), "BATON_URL=" + url, "BATON_STATION=" + strings.Join(stations, ","),
		strings.TrimSpace(string(python)), "-B", filepath.Join(root, "test/faults/python/workload.py"),
		"--name", name, "--history", c.events.Path, "--store", c.store, "--ttl", fmt.Sprint(3 + 2*i), "--haste", fmt.Sprint(c.haste),
		"--prefixes", strings.Join(history.Prefixes, ","), "--groups", strings.Join(history.Groups, ","), "--lots", strings.Join(history.Lots, ","),
	}
	if i == 0 {
		args = append(args, "--state", name)
	}
	c.seated(name).launch(func(life int) []string { return append(slices.Clip(args), "--life", fmt.Sprint(life)) })
	return nil
}
