// Package rig runs real baton processes on loopback, for tests.
package rig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/internal/run/launch"
)

// Patience bounds every wait. It is far longer than any should take, since the machine may be busy.
const Patience = 2 * time.Minute

// Binary is the path of the baton program, once Main has built it.
var Binary string

// Main is a test package's TestMain. If the tests have the race detector, so does the program.
func Main(m *testing.M) {
	// Parallel tests mostly wait for leases and timers, so more can run than there are processors.
	if err := flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	hearSignals()
	dir, err := os.MkdirTemp("", "baton-test-")
	if err != nil {
		panic(err)
	}
	Binary = filepath.Join(dir, "baton")
	if runtime.GOOS == "windows" {
		Binary += ".exe"
	}
	args := []string{"build", "-o", Binary}
	if Racing() {
		args = append(args, "-race")
	}
	code := 1
	if out, err := exec.Command("go", append(args, "github.com/baton/baton/cmd/baton")...).CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building baton: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir) // it is a temporary directory
	os.Exit(code)
}

// hearSignals keeps children from inheriting an ignored signal, as they would in the background or under nohup.
func hearSignals() {
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}

// Racing reports whether the race detector is on.
func Racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Context returns a context that ends with the test, or after Patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Until waits for a condition.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Shell runs baton commands as one user would.
type Shell struct {
	T testing.TB
	// Home is the user's home and working directory.
	Home string
	// Env is added to an environment that has no BATON_ variables, and has the program on its PATH.
	Env []string
	// Program is the path of what "baton" runs, if that is not Binary.
	Program string
}

// NewShell returns a shell for a new user.
func NewShell(t testing.TB) Shell {
	if err := noteSources(); err != nil {
		t.Fatal(err)
	}
	return Shell{T: t, Home: t.TempDir()}
}

// noteSources lists the module's directories while a test runs. "go test" cannot see that the program is built from
// them, and would otherwise report a cached pass after the servers' code had changed.
var noteSources = sync.OnceValue(func() error {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		return err
	})
})

// With returns the shell with more variables, each KEY=VALUE.
func (s Shell) With(env ...string) Shell {
	s.Env = slices.Concat(s.Env, env)
	return s
}

// At returns the shell with BATON_STATION set to these nodes.
func (s Shell) At(nodes ...*Process) Shell {
	return s.With("BATON_STATION=" + strings.Join(Addresses(nodes...), ","))
}

// Using returns the shell with another build as its "baton". The file must have that name too, for scripts.
func (s Shell) Using(program string) Shell {
	s.Program = program
	return s
}

// Command returns a command that is killed when the test ends. The program "baton" is the one under test.
func (s Shell) Command(program string, args ...string) *exec.Cmd {
	return s.commandWithin(4*Patience, program, args...)
}

func (s Shell) commandWithin(limit time.Duration, program string, args ...string) *exec.Cmd {
	baton := cmp.Or(s.Program, Binary)
	if program == "baton" {
		program = baton
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	s.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.Home
	cmd.WaitDelay = 5 * time.Second
	cmd.Env = slices.Concat(launch.Environ(), []string{
		"HOME=" + s.Home, "XDG_CONFIG_HOME=", "AppData=" + s.Home, "GORACE=halt_on_error=1 atexit_sleep_ms=0",
		"PATH=" + filepath.Dir(baton) + string(os.PathListSeparator) + os.Getenv("PATH"),
	}, s.Env)
	return cmd
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Try runs baton to its end.
func (s Shell) Try(stdin string, args ...string) Result {
	cmd := s.Command("baton", args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return Result{Stderr: err.Error(), Code: -1}
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Run runs baton, which must succeed, and returns its output without the last line break.
func (s Shell) Run(args ...string) string {
	s.T.Helper()
	r := s.Try("", args...)
	if r.Code != 0 {
		s.T.Fatalf("baton %s: exit code %d\n%s", strings.Join(args, " "), r.Code, r.Stderr)
	}
	return strings.TrimSuffix(r.Stdout, "\n")
}

// Fails runs baton, which must exit with code, print no result, and say why in words that include text.
func (s Shell) Fails(code int, text string, args ...string) {
	s.T.Helper()
	if r := s.Try("", args...); r.Code != code || !strings.Contains(r.Stderr, text) || r.Stdout != "" {
		s.T.Errorf("baton %s: want exit code %d and %q, got %+v", strings.Join(args, " "), code, text, r)
	}
}
