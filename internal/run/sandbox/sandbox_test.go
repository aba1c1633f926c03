package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/rules/blob"
	"github.com/baton/baton/internal/run/sandbox/tiny"
)

func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "child":
		_ = Serve(os.Stdin, os.Stdout)
	case "glutton": // as a child would be whose guest grows a table, or whose module is costly to compile
		fat := bytes.Repeat([]byte{1}, childOverhead+8<<20)
		_, _ = io.Copy(io.Discard, os.Stdin)
		runtime.KeepAlive(fat)
	default:
		m.Run()
	}
}

func newPool(t *testing.T, kind string) *Pool {
	self, err := Self()
	if err != nil {
		t.Fatal(err)
	}
	p := &Pool{Command: []string{self, kind}}
	t.Cleanup(p.Close)
	return p
}

func newGuest(t *testing.T, module []byte) Guest {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, moduleFile), module, 0o600); err != nil {
		t.Fatal(err)
	}
	return Guest{Code: dir, Step: &proto.AgentStep{Module: blob.Name(module), Memory: 1 << 20}, Log: io.Discard}
}

func prints(t *testing.T, p *Pool, g Guest, want string) {
	t.Helper()
	if r := p.Run(t.Context(), g); r.Outcome.State != proto.AgentState_AGENT_STATE_DONE || string(r.Output) != want {
		t.Fatalf("got %v and %q, want %q", r.Outcome, r.Output, want)
	}
}

func code(instructions ...[]byte) []byte { return tiny.Module{Code: instructions}.Bytes() }

func TestEachEndHasItsTrueReasonAndHarmsNoOtherGuest(t *testing.T) {
	pool, next := newPool(t, "child"), newGuest(t, tiny.Print("fine"))
	for _, c := range []struct {
		name    string
		module  []byte
		timeout time.Duration
		code    fault.Code
		text    string
		exit    uint32
	}{
		{name: "exit", module: code(tiny.Exit(3)), exit: 3},
		{name: "trap", module: code(tiny.Trap), code: fault.Crashed, text: "unreachable", exit: trapCode},
		{name: "recursion", module: code(tiny.Recurse), code: fault.Crashed, text: "stack overflow", exit: trapCode},
		{name: "spin", module: tiny.Spin(), timeout: 20 * time.Millisecond, code: fault.TimedOut, text: "20ms"},
		{name: "growth", module: code(tiny.Forever(tiny.Grow)), code: fault.Crashed, text: "limit of 1 MiB", exit: trapCode},
		{name: "first pages", module: tiny.Module{Pages: 17}.Bytes(), code: fault.Crashed, text: "limit of 1 MiB", exit: trapCode},
		{name: "output flood", module: code(tiny.Forever(tiny.Write(1, 60_000))), code: fault.TooLarge, text: "16 MiB, the limit of an agent's state"},
		{name: "log flood", module: code(tiny.Forever(tiny.Write(2, 60_000))), code: fault.TooLarge, text: "16 MiB, the limit of an agent's log"},
		{name: "text", module: []byte("hello"), code: fault.CannotRun, text: "not a WebAssembly module"},
		{name: "truncated", module: tiny.Spin()[:40], code: fault.CannotRun, text: "truncated"},
		{name: "no start", module: tiny.Module{Export: "main"}.Bytes(), code: fault.CannotRun, text: "no _start"},
		{name: "import", module: tiny.Module{Import: "env"}.Bytes(), code: fault.CannotRun, text: `unknown import "env.fd_write"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			var log bytes.Buffer
			g := newGuest(t, c.module)
			g.Step.Timeout, g.Log = int64(c.timeout), &log
			outcome := pool.Run(t.Context(), g).Outcome
			if outcome.State == proto.AgentState_AGENT_STATE_DONE || outcome.ExitCode != c.exit ||
				outcome.Error.GetCode() != string(c.code) || !strings.Contains(outcome.Error.GetMessage(), c.text) {
				t.Errorf("got %v", outcome)
			}
			if c.name == "log flood" && log.Len() != agent.MaxLog {
				t.Errorf("%d bytes of the log were kept", log.Len())
			}
			prints(t, pool, next, "fine")
		})
	}
}

type onWrite func()

func (f onWrite) Write(b []byte) (int, error) {
	f()
	return len(b), nil
}

func TestASpinningGuestIsHeardAndCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	g := newGuest(t, tiny.Spin())
	g.Log = onWrite(func() { cancel(fault.Cancelled) })
	if outcome := newPool(t, "child").Run(ctx, g).Outcome; outcome.Error.GetCode() != string(fault.Cancelled) {
		t.Fatalf("got %v", outcome)
	}
}

func TestAChildThatOutgrowsItsMemoryIsKilled(t *testing.T) {
	if resident(os.Getpid()) == 0 {
		t.Skip("this system does not say how much memory a process uses")
	}
	if outcome := newPool(t, "glutton").Run(t.Context(), newGuest(t, tiny.Spin())).Outcome; !strings.Contains(outcome.Error.GetMessage(), "ran out of memory") {
		t.Fatalf("got %v", outcome)
	}
}

func TestAChildIsReusedAndADeadOneReplaced(t *testing.T) {
	pool, g := newPool(t, "child"), newGuest(t, tiny.Print("a"))
	prints(t, pool, g, "a")
	first := pool.idle[0]
	for i := range keptPrograms + 2 {
		text := strings.Repeat("b", i)
		prints(t, pool, newGuest(t, tiny.Print(text)), text)
	}
	if prints(t, pool, g, "a"); len(pool.idle) != 1 || pool.idle[0] != first {
		t.Fatal("the child was not reused")
	}
	first.kill()
	<-first.exited
	saved, _ := filepath.Glob(filepath.Join(g.Code, compiledDir, "*", "*"))
	for _, path := range saved {
		if err := os.WriteFile(path, []byte("damaged"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	prints(t, pool, g, "a")
}

func TestLibraryFetchesOnceRepairsAndSweeps(t *testing.T) {
	root, module, fetches := t.TempDir(), tiny.Spin(), 0
	borrow := func(l *Library, wantFetches int) (string, func()) {
		t.Helper()
		dir, giveBack, err := l.Borrow(t.Context(), blob.Name(module), func(w io.Writer) error {
			fetches++
			_, err := w.Write(module)
			return err
		})
		if err != nil || fetches != wantFetches {
			t.Fatalf("%d fetches, want %d: %v", fetches, wantFetches, err)
		}
		return filepath.Join(dir, moduleFile), giveBack
	}
	open := func() *Library {
		l, err := OpenLibrary(root)
		if err != nil {
			t.Fatal(err)
		}
		return l
	}
	borrow(open(), 1)
	path, _ := borrow(open(), 1)
	if err := os.Truncate(path, 10); err != nil {
		t.Fatal(err)
	}
	l := open()
	_, giveBack := borrow(l, 2)
	survives := func(after time.Duration) bool {
		if err := l.Sweep(time.Now().Add(after)); err != nil {
			t.Fatal(err)
		}
		_, err := os.Stat(path)
		return !errors.Is(err, os.ErrNotExist)
	}
	if !survives(2 * agent.Retention) {
		t.Fatal("a module in use was removed")
	}
	if giveBack(); !survives(agent.Retention/2) || survives(2*agent.Retention) {
		t.Fatal("an unused module should last for the retention time, and no longer")
	}
}

func TestTheTimeoutHoldsForAModuleThatTheChildHasRunBefore(t *testing.T) {
	pool, g := newPool(t, "child"), newGuest(t, code(tiny.Forever(tiny.Grow)))
	if outcome := pool.Run(t.Context(), g).Outcome; outcome.ExitCode != trapCode || pool.idle[0].code != g.Code {
		t.Fatalf("the first run should trap, and leave its module in the child; got %v", outcome)
	}
	// A module that spins never leaves a child to use again, so the pool is told that this one did.
	spinner := newGuest(t, tiny.Spin())
	pool.idle[0].code = spinner.Code
	spinner.Step.Timeout = int64(20 * time.Millisecond)
	if outcome := pool.Run(t.Context(), spinner).Outcome; outcome.State != proto.AgentState_AGENT_STATE_TIMED_OUT {
		t.Fatalf("got %v", outcome)
	}
}

func TestARunThatIsStoppedAtOnceIsKilledWithoutWaitingForTheFirstLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		killed := false
		w := &watch{Guest: Guest{Step: new(proto.AgentStep)}, kill: func() { killed = true }}
		w.begin(t.Context())
		w.stop(fault.Cancelled)
		synctest.Wait() // no time passes
		if wasKilled := killed; !errors.Is(w.end(), fault.Cancelled) || !wasKilled {
			t.Fatalf("killed: %v", wasKilled)
		}
	})
}
