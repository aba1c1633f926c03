// Package mutate builds a simulator's tests over rules that are broken on purpose, to show that its checks can fail.
// One binary has every mutant, and $MUTANT chooses which takes effect.
package mutate

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Sources are patched files, by path.
type Sources map[string]string

// Patch replaces text that occurs exactly once in a file. In the new text, BROKEN is true only when that mutant has been chosen.
func (s Sources) Patch(t *testing.T, mutant, file, old, replacement string) {
	t.Helper()
	path, err := filepath.Abs(file)
	if err != nil {
		t.Fatal(err)
	}
	if s[path] == "" {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		s[path] = strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	if n := strings.Count(s[path], old); n != 1 {
		t.Fatalf("%s has %q %d times; bring the mutant %q up to date", file, old, n, mutant)
	}
	s[path] = strings.Replace(s[path], old, strings.ReplaceAll(replacement, "BROKEN", fmt.Sprintf("(mutant == %q)", mutant)), 1)
	dir := filepath.Dir(path)
	s[filepath.Join(dir, "mutant.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar mutant = os.Getenv(\"MUTANT\")\n", filepath.Base(dir))
}

// Binary is the path of a test program that has mutants.
type Binary string

// Overlay writes the sources out, and returns the path to give to the go command's -overlay.
func (s Sources) Overlay(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	replace := map[string]string{}
	for path, source := range s {
		replace[path] = write(fmt.Sprint(len(replace), ".go"), []byte(source))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		t.Fatal(err)
	}
	return write("overlay.json", overlay)
}

// Build builds the tests of the package in the working directory, over the sources.
func (s Sources) Build(t *testing.T) Binary {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "mutants.exe")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", s.Overlay(t), "-o", binary, ".")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the mutants: %v\n%s", err, out)
	}
	return Binary(binary)
}

// Run runs the tests with one mutant, or with "" none, and returns what they print.
func (b Binary) Run(t *testing.T, mutant string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(t.Context(), string(b), args...)
	cmd.Env = append(os.Environ(), "MUTANT="+mutant)
	return cmd.CombinedOutput()
}
