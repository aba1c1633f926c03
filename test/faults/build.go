//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const skewPackage = "github.com/baton/baton/test/faults/skew"

// withPrograms builds baton and the client into a directory that lasts while use runs. They are built over rewritten
// sources, so the product itself needs no hooks for clocks, addresses or planted faults.
func withPrograms(ctx context.Context, use func(dir string) error) error {
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	sources, err := rewriteModule(root)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "baton-faults-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), "_", filepath.Base(path)))
		if err := os.WriteFile(replace[path], []byte(source), 0o600); err != nil {
			return err
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	if err := cmp.Or(err, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600)); err != nil {
		return err
	}
	fmt.Println("building")
	build := exec.CommandContext(ctx, "go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-ldflags=-w", "-o", dir, "./cmd/baton", "./test/faults/client")
	build.Dir, build.Env, build.SysProcAttr = root, append(os.Environ(), "GOTMPDIR="+dir), tethered()
	build.Cancel = func() error { return syscall.Kill(-build.Process.Pid, syscall.SIGKILL) }
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building: %w\n%s", err, out)
	}
	return use(dir)
}

func moduleRoot() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", strings.TrimSuffix(skewPackage, "/test/faults/skew")).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("run this inside Baton's source tree, with Go on the PATH: %w\n%s", err, out)
	}
	return string(bytes.TrimSpace(out)), nil
}

// rewriteModule returns the new text of each of the product's files that changes.
func rewriteModule(root string) (map[string]string, error) {
	paths, err := filepath.Glob(filepath.Join(root, "*.go"))
	err = cmp.Or(err, filepath.WalkDir(filepath.Join(root, "internal"), func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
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
	for _, p := range plants {
		path := filepath.Join(root, p.file)
		if n := strings.Count(sources[path], p.old); n != 1 {
			return nil, fmt.Errorf("%s has %q %d times; bring the plant for %s up to date, in test/faults/plants.go", p.file, p.old, n, p.check)
		}
		sources[path] = strings.Replace(sources[path], p.old, strings.ReplaceAll(p.new, "PLANTED", fmt.Sprintf("(skew.Plant == %q)", p.check)), 1)
	}
	for path, source := range sources {
		if sources[path], err = rewrite(path, source); err != nil {
			return nil, err
		}
		if !strings.Contains(sources[path], skewPackage) {
			delete(sources, path)
		}
	}
	return sources, nil
}

// rewrite has a file read the clock, and dial, through package skew. Every line keeps its number, for stack traces.
func rewrite(path, source string) (string, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	type edit struct {
		from, to token.Pos
		text     string
	}
	var edits []edit
	insert := func(at token.Pos, text string) { edits = append(edits, edit{at, at, text}) }
	text := func(n ast.Node) string { return source[files.Position(n.Pos()).Offset:files.Position(n.End()).Offset] }
	keepImports := map[string]bool{} // by a type of each
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			if slices.Contains([]string{"time.Now", "time.Since", "time.Until"}, text(n)) {
				edits, keepImports["time.Time"] = append(edits, edit{n.X.Pos(), n.X.End(), "skew"}), true
			}
		case *ast.CallExpr:
			if text(n) == "new(net.Dialer)" {
				edits, keepImports["net.Dialer"] = append(edits, edit{n.Pos(), n.End(), "skew.Dialer()"}), true
			}
			if f, ok := n.Fun.(*ast.SelectorExpr); ok {
				if i, takes := deadlineArgument[f.Sel.Name]; takes && i < len(n.Args) {
					insert(n.Args[i].Pos(), "skew.True(")
					insert(n.Args[i].End(), ")")
				}
			}
		case *ast.CompositeLit:
			if n.Type != nil && text(n.Type) == "tls.Dialer" {
				insert(n.Lbrace+1, "NetDialer: skew.Dialer(), ")
			}
		}
		return true
	})
	if len(edits) > 0 || strings.Contains(source, "skew.Plant") {
		insert(file.Name.End(), fmt.Sprintf("; import %q", skewPackage))
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	for _, e := range slices.Backward(edits) {
		source = source[:files.Position(e.from).Offset] + e.text + source[files.Position(e.to).Offset:]
	}
	for _, name := range slices.Sorted(maps.Keys(keepImports)) {
		source += "var _ " + name + "\n"
	}
	return source, nil
}

// deadlineArgument says which argument of each of these calls is a time for the runtime's timers.
var deadlineArgument = map[string]int{"SetDeadline": 0, "SetReadDeadline": 0, "SetWriteDeadline": 0, "WithDeadline": 1, "WithDeadlineCause": 1}
