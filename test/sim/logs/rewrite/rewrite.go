// Package rewrite changes the product's sources for a build overlay, so that they run on packages sched and disk.
//
// It replaces all that Go leaves to chance or to the machine: go statements, select, channels, locks, timers, random
// numbers and the order of maps. Every line keeps its number, so a stack trace points to the real source.
package rewrite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Files rewrites the files that match the patterns, and puts their text into sources, by absolute path.
// A file that is there already is taken from there.
func Files(ctx context.Context, sources map[string]string, patterns ...string) error {
	var dirs []string
	for _, pattern := range patterns {
		dirs = append(dirs, filepath.Dir(pattern))
	}
	fset := token.NewFileSet()
	imports, err := newImporter(ctx, fset, dirs)
	if err != nil {
		return err
	}
	for _, pattern := range patterns {
		pattern, err := filepath.Abs(pattern)
		if err != nil {
			return err
		}
		files, err := load(fset, imports, sources, filepath.Dir(pattern))
		if err != nil {
			return err
		}
		for _, f := range files {
			if wanted, _ := filepath.Match(filepath.Base(pattern), filepath.Base(f.path)); !wanted {
				continue
			}
			sources[f.path] = f.rewritten()
			if f.err != nil {
				return f.err
			}
		}
	}
	return nil
}

// newImporter reads the types of what the packages in dirs import, from Go's build cache.
func newImporter(ctx context.Context, fset *token.FileSet, dirs []string) (types.Importer, error) {
	var complaint bytes.Buffer
	list := exec.CommandContext(ctx, "go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, dirs...)...)
	list.Stderr = &complaint
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w\n%s", err, &complaint)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, export, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = export
	}
	return importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }), nil
}

// load parses the package in dir, without its tests, and works out its types.
func load(fset *token.FileSet, imports types.Importer, sources map[string]string, dir string) ([]*file, error) {
	texts, err := read(sources, dir)
	if err != nil {
		return nil, err
	}
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}
	var (
		files []*file
		trees []*ast.File
	)
	for _, path := range slices.Sorted(maps.Keys(texts)) {
		tree, err := parser.ParseFile(fset, path, texts[path], parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
		files = append(files, &file{path: path, source: texts[path], tree: tree, fset: fset, info: info})
	}
	_, err = (&types.Config{Importer: imports}).Check(dir, fset, trees, info)
	return files, err
}

func read(sources map[string]string, dir string) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	texts := map[string]string{}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			data, readErr := os.ReadFile(path)
			err = errors.Join(err, readErr)
			texts[path] = string(data)
		}
	}
	for path, text := range sources {
		if filepath.Dir(path) == dir {
			texts[path] = text
		}
	}
	return texts, err
}
