package logs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/test/sim/logs/rewrite"
	"github.com/baton/baton/test/sim/mutate"
	"github.com/baton/baton/test/sim/seeded"
)

const internal = "../../../internal/"

// rewritten is all the product's code that runs here and has goroutines or timers. Raft itself has none that it uses.
var rewritten = []string{internal + "log/consensus/*.go", internal + "log/replica/*.go", internal + "base/bell/bell.go"}

// program is the build of ./world that all tests share. It has every plant, and $MUTANT chooses which takes effect.
var program struct {
	once sync.Once
	dir  string
	path string // empty if it did not build
}

func TestMain(m *testing.M) {
	seeded.Main(m)
	_ = os.RemoveAll(program.dir)
}

func build(t *testing.T) {
	t.Helper()
	program.once.Do(func() {
		sources := mutate.Sources{}
		for _, p := range plants {
			sources.Patch(t, p.Name, internal+"log/consensus/"+p.File, p.Old, p.New)
		}
		must(t, rewrite.Files(t.Context(), sources, rewritten...))
		// Go would reuse the result of these tests after a change to a file that they have not looked at themselves.
		must(t, filepath.WalkDir(".", func(_ string, _ fs.DirEntry, err error) error { return err }))

		var err error
		program.dir, err = os.MkdirTemp("", "logs")
		must(t, err)
		path := filepath.Join(program.dir, "world.exe")
		compile := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-w", "-overlay", sources.Overlay(t), "-o", path, "./world")
		if out, err := compile.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s\nIf the log has begun to use a name that packages sched and disk lack, add it there.", err, out)
		}
		program.path = path
	})
	if program.path == "" {
		t.Fatal("the simulator did not build")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pool runs seeds in processes of the program, one at a time in each. It starts as many as are wanted at once.
type pool struct {
	t   *testing.T
	env []string

	mu   sync.Mutex
	idle []*worker
}

type worker struct {
	requests  *json.Encoder
	results   *json.Decoder
	complaint strings.Builder
	stop      func() error
}

// newPool returns a pool whose processes end with the test. env is added to their environment.
func newPool(t *testing.T, env ...string) *pool {
	t.Helper()
	build(t)
	// Runs make much garbage and keep little. With one processor, collecting it wakes no other thread.
	return &pool{t: t, env: append([]string{"MUTANT=", "GOMAXPROCS=1", "GOGC=400"}, env...)}
}

func (p *pool) take() (*worker, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		w := p.idle[last]
		p.idle = p.idle[:last]
		return w, nil
	}
	cmd := exec.CommandContext(p.t.Context(), program.path)
	cmd.Env = append(os.Environ(), p.env...)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	w := &worker{requests: json.NewEncoder(in), results: json.NewDecoder(out), stop: sync.OnceValue(cmd.Wait)}
	cmd.Stderr = &w.complaint
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	p.t.Cleanup(func() { _ = w.stop() }) // the end of the test's context has killed it
	return w, nil
}

// run runs one seed. If its process dies, that fails the check "exits".
func (p *pool) run(request Request) (result Result) {
	w, err := p.take()
	if err != nil {
		return Result{Failure: fmt.Sprint("exits: the simulator did not start: ", err)}
	}
	if errors.Join(w.requests.Encode(request), w.results.Decode(&result)) != nil {
		err := w.stop()
		return Result{Failure: fmt.Sprintf("exits: the simulator died: %v\n%s", err, &w.complaint)}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
	return result
}

// runSeed is a seeded.Simulator's Run.
func (p *pool) runSeed(seed uint64, trace io.Writer) (paths map[string]int, failure error) {
	result := p.run(Request{Seed: seed, Trace: trace != nil, Ignored: checksBut(seeded.Counts)})
	if trace != nil {
		_, _ = io.WriteString(trace, result.Trace)
	}
	if result.Failure != "" {
		failure = errors.New(result.Failure)
	}
	return result.Paths, failure
}
