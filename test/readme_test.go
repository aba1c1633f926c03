package test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

// The README's second terminal, line by line. Only its build of the program is left to the rig.
func TestTheReadmeWorksAsWritten(t *testing.T) {
	t.Parallel()
	needShell(t)
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(readme), -1)
	if len(blocks) < 2 || blocks[0][1] != "go run ./cmd/baton serve\ngo test ./...\n" {
		t.Fatalf("the README's first commands have changed: %q", blocks)
	}
	root := mustAbs(t, "..")
	s := rig.NewShell(t)
	s.Serve("serve", "--listen", rig.FreeAddress())
	script := strings.NewReplacer(
		"go build ./cmd/baton", "ln -s $(command -v baton) baton",
		"go build -o ", "HOME=$REAL_HOME go build -C \"$ROOT\" -o \"$PWD\"/",
	).Replace(blocks[1][1])

	p := s.With("ROOT="+root, "REAL_HOME="+os.Getenv("HOME")).Start("sh", "-ec", script)
	want := regexp.MustCompile(`^in the lift, with the fence \d+\n2\nthe lift is free\n1 lines, 6 words, 19 bytes\n$`)
	if code := p.Wait(); code != 0 || !want.MatchString(p.Stdout.String()) {
		t.Errorf("exit code %d, after printing:\n%s", code, p.Stdout)
	}
}
