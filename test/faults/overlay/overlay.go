// Package overlay rewrites the product's sources for "go build -overlay". A program that is built over them reads
// its clock, and dials, through package skew. So the product itself needs no hooks for clocks, addresses or planted faults.
package overlay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	// Module is the path of Baton's module.
	Module      = "github.com/baton/baton"
	skewPackage = Module + "/test/faults/skew"
)

// Edit replaces text that occurs once in a file, whose path starts at the module's root. New may use package skew.
type Edit struct{ File, Old, New string }

// Write puts the rewritten sources into dir, and returns the path to give to -overlay.
func Write(dir string, edits ...Edit) (string, error) {
	root, err := ModuleRoot()
	if err != nil {
		return "", err
	}
	sources, err := readProduct(root)
	if err != nil {
		return "", err
	}
	for _, e := range edits {
		path := filepath.Join(root, e.File)
		if n := strings.Count(sources[path], e.Old); n != 1 {
			return "", fmt.Errorf("%s has %q %d times, and an edit needs it once", e.File, e.Old, n)
		}
		sources[path] = strings.Replace(sources[path], e.Old, e.New, 1)
	}

	replace := map[string]string{}
	for path, source := range sources {
		source, err := rewrite(path, source)
		if err != nil {
			return "", err
		}
		if !strings.Contains(source, skewPackage) {
			continue
		}
		copied := filepath.Join(dir, fmt.Sprint(len(replace), "_", filepath.Base(path)))
		if err := os.WriteFile(copied, []byte(source), 0o600); err != nil {
			return "", err
		}
		replace[path] = copied
	}
	index, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, index, 0o600)
}

// ModuleRoot returns the top of the checkout that the working directory is in.
func ModuleRoot() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", Module).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("run this inside Baton's source tree, with Go on the PATH: %w\n%s", err, out)
	}
	return string(bytes.TrimSpace(out)), nil
}

// readProduct returns the text of the library's and the servers' files, by path. It leaves out tests and generated code.
func readProduct(root string) (map[string]string, error) {
	paths, err := filepath.Glob(filepath.Join(root, "*.go"))
	if err != nil {
		return nil, err
	}
	err = filepath.WalkDir(filepath.Join(root, "internal"), func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	if err != nil {
		return nil, err
	}
	sources := map[string]string{}
	for _, path := range paths {
		if filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, ".pb.go") {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		sources[path] = strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	return sources, nil
}
