//go:build unix

package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/baton/baton/test/rig"
)

// finish waits for a program, which must succeed, and returns what it printed.
func finish(s rig.Shell, program string, args ...string) string {
	s.T.Helper()
	p := s.Start(program, args...)
	if code := p.Wait(); code != 0 {
		s.T.Fatalf("%s %q exited with %d, after printing:\n%s", program, args, code, p.Stdout)
	}
	return p.Stdout.String()
}

// newServer returns the shell of an admin who has started `baton serve`.
func newServer(t *testing.T) rig.Shell {
	s := rig.NewShell(t)
	s.Serve("serve", "--listen", rig.FreeAddress(), "--service", "shout=tr a-z A-Z", "--service", "fail=sh -c 'echo oh >&2; exit 3'")
	return s
}

// Each language's own tests get a server to themselves, the command line as its admin, and a stranger's connection string.
func runSuite(t *testing.T, program string, args ...string) {
	t.Parallel()
	need(t, program, "--version")
	stranger := newServer(t).Run("key", "create", "--url")
	finish(withPython(newServer(t)).With("STRANGER_URL="+stranger), program, args...)
}

func TestPython(t *testing.T) {
	runSuite(t, "python3", "-W", "error", inCheckout(t, "test/clients/suite.py"), "-v")
}

func TestJavaScript(t *testing.T) { runSuite(t, "node", inCheckout(t, "test/clients/suite.js")) }

// runExamples runs a page's blocks of code in a language as they stand, each in a file of its own.
func runExamples(s rig.Shell, page, language, program, want string) {
	s.T.Helper()
	text, err := os.ReadFile(inCheckout(s.T, page))
	check(s.T, err)
	var printed string
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(text, -1) {
		file := filepath.Join(s.Home, map[string]string{"python": "example.py", "js": "example.mjs"}[language])
		check(s.T, os.WriteFile(file, block[1], 0o600))
		printed += finish(s, program, file)
	}
	if !regexp.MustCompile(want).MatchString(printed) {
		s.T.Errorf("the examples of %s printed:\n%s", page, printed)
	}
}

// What the examples of each client's README print.
const clientExamples = `(?s)^in the lift, with the fence \d+\n2 the lift is free\n.*charging at charger/1.*GOING UP`

func TestTheWheelAndTheGitURLRunTheExamples(t *testing.T) {
	t.Parallel()
	need(t, "python3", "-c", "import setuptools.command.bdist_wheel, pip")
	need(t, "git", "rev-parse", "HEAD")
	s := newServer(t)
	s = s.With("BATON_URL=" + s.Run("key", "create", "--url"))
	pip := func(args ...string) {
		finish(s, "python3", append([]string{"-m", "pip"}, append(args, "--no-index", "--no-build-isolation", "--no-cache-dir")...)...)
	}
	// A build leaves files beside the source, so it gets a copy.
	check(t, os.CopyFS(filepath.Join(s.Home, "source"), os.DirFS(inCheckout(t, "clients/python"))))
	pip("wheel", "./source", "--wheel-dir", "dist")
	pip("install", "baton-client", "--find-links", "dist", "--target", "from-wheel")
	pip("install", "git+file://"+inCheckout(t, ".")+"@"+commit(s)+"#subdirectory=clients/python", "--target", "from-git")

	if _, err := os.Stat(filepath.Join(s.Home, "from-wheel/baton/py.typed")); err != nil {
		t.Errorf("type checkers would pass over the package: %v", err)
	}
	runExamples(s.With("PYTHONPATH=from-wheel"), "clients/python/README.md", "python", "python3", clientExamples)
	runExamples(s.With("PYTHONPATH=from-git"), "README.md", "python", "python3", `^in the lift, with the fence \d+\n`)
}

func TestTheTarballAndTheGitURLRunTheExamples(t *testing.T) {
	t.Parallel()
	need(t, "npm", "--version")
	need(t, "git", "rev-parse", "HEAD")
	s := newServer(t)
	s = s.With("BATON_URL="+s.Run("key", "create", "--url"), "npm_config_offline=true", "npm_config_audit=false", "npm_config_update_notifier=false")
	check(t, os.WriteFile(filepath.Join(s.Home, "package.json"), []byte("{}"), 0o600))
	tarball := regexp.MustCompile(`\S+\.tgz`).FindString(finish(s, "npm", "pack", inCheckout(t, "clients/js")))
	for _, source := range []string{"./" + tarball, "git+file://" + inCheckout(t, ".") + "#" + commit(s)} {
		finish(s, "npm", "install", source)
		s.Try("", "group", "delete", "ops") // the examples make it
		runExamples(s, "clients/js/README.md", "js", "node", clientExamples)
	}
}

// commit returns the one that is checked out.
func commit(s rig.Shell) string {
	return finish(s, "git", "-C", inCheckout(s.T, "."), "rev-parse", "HEAD")[:40]
}
