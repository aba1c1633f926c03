package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

// The README's second terminal, line by line. Only its build of the program is left to the rig.
func TestTheReadmeWorksAsWritten(t *testing.T) {
	t.Parallel()
	needShell(t)
	blocks := shellBlocksOf(t, "../README.md")
	if len(blocks) < 2 || blocks[0] != "go run ./cmd/baton serve\ngo test ./...\n" {
		t.Fatalf("the README's first commands have changed: %q", blocks)
	}
	s := rig.NewShell(t)
	s.Serve("serve", "--listen", rig.FreeAddress())
	runAsWritten(s, strings.Replace(blocks[1], "go build ./cmd/baton", "ln -s $(command -v baton) baton", 1),
		`^in the lift, with the fence \d+\n2\nthe lift is free\n1 lines, 6 words, 19 bytes\n$`)
}

// All of the page but its installation, at addresses that are free.
func TestGettingStartedWorksAsWritten(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts seven servers, and compiles a large module as the README's test does")
	}
	t.Parallel()
	needShell(t)
	blocks := shellBlocksOf(t, "../docs/guides/getting-started.md")
	if !strings.HasPrefix(blocks[0], "go install ./cmd/baton\n") {
		t.Fatalf("the page's first commands have changed: %q", blocks[0])
	}
	free := map[string]string{}
	script := regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllStringFunc(strings.Join(blocks[1:], ""), func(address string) string {
		if free[address] == "" {
			free[address] = spareAddress(t)
		}
		return free[address]
	})
	runAsWritten(rig.NewShell(t), "trap '[ $? = 0 ] || { tail *.log >&2; kill -9 $(cat *.pid); }' EXIT\n"+script,
		`(?s)^(ready \S+\n){7}NAME.*hub3.*south.*bench.*in the lift, with the fence \d+\nrefused\n2\n3\nthe lift is free\nthe door is open\n`+
			`1 lines, 6 words, 19 bytes\nstill in service\nready \S+\nsaved first.backup[^\n]*\n`+
			`ready \S+\nin the lift, with no hub in reach\n4\nSTOP\nPREFIX.*\nlift/ +north +placed.*\n(ready \S+\n){3}STOP\n$`)
}

// shellBlocksOf returns the shell commands of a page.
func shellBlocksOf(t *testing.T, page string) (blocks []string) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

// runAsWritten runs a page's commands as if in the checkout, but leaves their files in the shell's home.
func runAsWritten(s rig.Shell, script, wantOutput string) {
	root, err := filepath.Abs("..")
	if err != nil {
		s.T.Fatal(err)
	}
	script = strings.ReplaceAll(script, "go build -o ", `HOME=$REAL_HOME go build -C "$ROOT" -o "$PWD"/`)
	s = s.With("ROOT="+root, "REAL_HOME="+os.Getenv("HOME"), "TMPDIR="+s.T.TempDir())
	p := s.Start("sh", "-ec", script)
	defer func() {
		if p.Running() { // it is about to be killed, which would leave the servers that it has started
			_ = s.Command("sh", "-c", `kill -9 $(cat "$TMPDIR"/*/*.pid)`).Run()
		}
	}()
	for p.Running() { // a page has many steps, and each may take its time
		printed := len(p.Stdout.String())
		rig.Until(s.T, "the commands go on", func() bool { return !p.Running() || len(p.Stdout.String()) > printed })
	}
	if code := p.Wait(); code != 0 || !regexp.MustCompile(wantOutput).MatchString(p.Stdout.String()) {
		s.T.Errorf("exit code %d, after printing:\n%s", code, p.Stdout)
	}
}
