package worker

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/link/wire"
	"github.com/baton/baton/internal/rules/agent"
	"github.com/baton/baton/internal/run/sandbox"
)

func TestOldModulesAreSweptAsTimePasses(t *testing.T) {
	dir := t.TempDir()
	module := filepath.Join(dir, "abc")
	synctest.Test(t, func(t *testing.T) {
		err := os.Mkdir(module, 0o700)
		library, openErr := sandbox.OpenLibrary(dir)
		if err = errors.Join(err, openErr); err != nil {
			t.Fatal(err)
		}
		go (&worker{library: library}).sweep(t.Context())
		for _, gone := range []bool{false, true} {
			time.Sleep(agent.Retention * 2 / 3)
			if _, err := os.Stat(module); (err != nil) != gone {
				t.Fatalf("want gone to be %v; got %v", gone, err)
			}
		}
	})
}

func TestPressureIsReadFromProc(t *testing.T) {
	for _, c := range []struct {
		load, available string
		want            bool
	}{{"1.00 1 1 9/100 5", "500", false}, {"9.00 1 1 2/100 5", "500", false}, {"9.00 1 1 9/100 5", "500", true}, {"", "99", true}} {
		proc := fstest.MapFS{"loadavg": {Data: []byte(c.load)}, "meminfo": {Data: []byte("MemTotal:   1000 kB\nMemFree:  1 kB\nMemAvailable:  " + c.available + " kB\n")}}
		if pressed(proc, 2) != c.want {
			t.Errorf("wrong about %+v", c)
		}
	}
}

func TestAStartingWorkerWaitsOutAnOutageButNotARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		away := fault.Unavailable.Errorf("connection refused")
		causes := []error{away, away, fault.WrongCluster.Errorf("another cluster")}
		w := &worker{Config: Config{Log: slog.New(slog.DiscardHandler)}}
		err := w.keepLinked(t.Context(), station{dial: func(context.Context) (*wire.Conn, error) {
			cause := causes[0]
			causes = causes[1:]
			return nil, cause
		}})
		if !errors.Is(err, fault.WrongCluster) {
			t.Errorf("the worker ended with %v, want the refusal", err)
		}
	})
}
