package launch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// echoVariable makes the test program a child that prints its input, and exits with code 3 at the end of it.
const echoVariable = "LAUNCH_TEST_ECHO"

func TestMain(m *testing.M) {
	if os.Getenv(echoVariable) != "" {
		_, _ = io.Copy(os.Stdout, os.Stdin) // the test sees what is missing
		os.Exit(3)
	}
	os.Exit(m.Run())
}

// startEcho returns a child, and its input.
func startEcho(t *testing.T, output io.Writer) (*Process, io.WriteCloser) {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), echoVariable+"=1", "GORACE=atexit_sleep_ms=0")
	cmd.Stdout = output
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	p, err := Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Kill)
	return p, input
}

func say(t *testing.T, input io.Writer, text string) {
	t.Helper()
	if _, err := io.WriteString(input, text); err != nil {
		t.Fatal(err)
	}
}

func TestAServerIsReadyAndThenKilled(t *testing.T) {
	p, input := startEcho(t, nil)
	say(t, input, "ready 127.0.0.1:7400\nmore\n")
	where, err := p.Ready(t.Context())
	if where != "127.0.0.1:7400" || err != nil || !p.Running() {
		t.Fatalf("got %q and %v; running: %v", where, err, p.Running())
	}
	p.Kill()
	if p.Running() || p.State().Success() {
		t.Errorf("after Kill, its state is %v", p.State())
	}
}

func TestWhatAnEndedServerPrinted(t *testing.T) {
	for _, c := range []struct{ output, where, problem string }{
		{output: "ready here\r\nmore\n", where: "here"},
		{output: "", problem: "ended before it was ready"},
		{output: "ready 127.0.0.1:74", problem: "ended before it was ready"},
		{output: "hello\nready here\n", problem: `printed "hello"`},
		{output: strings.Repeat("x", 2*maxLine), problem: `printed "xxx`},
	} {
		var output bytes.Buffer
		p, input := startEcho(t, &output)
		say(t, input, c.output)
		_ = input.Close()
		if code := p.State().ExitCode(); code != 3 || output.String() != c.output {
			t.Errorf("%.40q: exit code %d, and the output %.40q", c.output, code, &output)
		}
		where, err := p.Ready(t.Context())
		if where != c.where || (err == nil) != (c.problem == "") || (err != nil && !strings.Contains(err.Error(), c.problem)) {
			t.Errorf("%.40q: got %q and %v", c.output, where, err)
		}
	}
}

func TestGivingUpLeavesTheServerRunning(t *testing.T) {
	p, input := startEcho(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Ready(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	say(t, input, "ready late\n")
	if where, err := p.Ready(t.Context()); where != "late" || err != nil {
		t.Errorf("got %q and %v", where, err)
	}
}

func TestALineMayComeInPieces(t *testing.T) {
	first := newFirstLine()
	say(t, first, "rea")
	say(t, first, "dy he")
	if line, whole := first.get(); whole {
		t.Fatalf("%q was taken for a whole line", line)
	}
	say(t, first, "re\nnext")
	say(t, first, " line\n")
	if line, whole := first.get(); line != "ready here" || !whole {
		t.Errorf("got %q; whole: %v", line, whole)
	}
}

func TestEnvironDropsOnlyBatonsVariables(t *testing.T) {
	t.Setenv("BATON_STATION", "elsewhere")
	t.Setenv("NOT_BATON_STATION", "kept")
	env := Environ()
	if slices.Contains(env, "BATON_STATION=elsewhere") {
		t.Error("BATON_STATION was kept")
	}
	if !slices.Contains(env, "NOT_BATON_STATION=kept") {
		t.Error("another variable was dropped")
	}
}
