package cli

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
)

func FuzzDurationsAndSizes(f *testing.F) {
	fuzzing.Run(f, 3000, []string{"90s", "1h 30m", "2.5", "64MiB", "500k", "1e3", "-Inf", "9223372036"}, func(t *testing.T, text []byte) {
		var d, sameD duration
		if d.Set(string(text)) == nil && (d < 0 || sameD.Set(d.String()) != nil || sameD != d) {
			t.Fatalf("the duration %d prints as %s, which reads as %d", d, &d, sameD)
		}
		var s, sameS size
		if s.Set(string(text)) == nil && (s < 0 || sameS.Set(s.String()) != nil || sameS != s) {
			t.Fatalf("the size %d prints as %s, which reads as %d", s, &s, sameS)
		}
	})
}

func FuzzClosingTime(f *testing.F) {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		f.Fatal(err)
	}
	now := time.Date(2030, 3, 31, 1, 0, 0, 0, zone)
	fuzzing.Run(f, 2000, []string{"90m", "21:30", "2030-10-27 02:30", "2030-06-01T21:30:15+02:00"}, func(t *testing.T, text []byte) {
		closes, err := parseClosing(string(text), now)
		if fuzzing.Refused(t, err, fault.Invalid) || closes.At.IsZero() {
			return
		}
		if again, err := parseClosing(closes.At.UTC().Format(time.RFC3339Nano), now); closes.After != 0 || (err == nil && !again.At.Equal(closes.At)) {
			t.Fatalf("%+v comes back as %+v, %v", closes, again, err)
		}
	})
}

func FuzzPlan(f *testing.F) {
	path := filepath.Join(f.TempDir(), "plan.toml")
	fuzzing.Run(f, 1500, []string{
		"dispatch = 'clone'\nurgency = 5\n[[step]]\nservice = 'a'\ntimeout = 90\nlabels = ['x']\nargs = ['-n', 5]\n[step.env]\nA = 1\n[merge]\nservice = 'b'\nretries = 0\n",
		"name = \"x\"\r\nstep = [{service = 'a', site = 'lab', memory = '64MiB', once = true, lock = 'l', dir = ['d'], cost = 1.5}]\r\n",
	}, func(t *testing.T, data []byte) {
		if bytes.ContainsAny(data, `/\`) {
			return // a plan names files, and this one may name none outside its directory
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		var job baton.Agent
		err := readPlan(&job, path, baton.Step{})
		if fuzzing.Refused(t, err, fault.Invalid, fault.TooLarge, fault.CannotRun, fault.Usage) {
			if !strings.Contains(err.Error(), "plan") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		for _, step := range job.Steps {
			if err := step.Check(); err != nil {
				t.Fatalf("the plan passes with the step %+v: %v", step, err)
			}
		}
	})
}

func FuzzConfig(f *testing.F) {
	path := filepath.Join(f.TempDir(), "baton.toml")
	fuzzing.Run(f, 1000, []string{"slots = '2-8'\nlock_ttl = 30\nlabel = ['a', 'b']\nrule = 'fifo'\n[service]\necho = 'cat -u'\n"}, func(t *testing.T, data []byte) {
		var worker workerFlags
		cmd := &cobra.Command{Use: "worker"}
		worker.add(cmd.Flags())
		cmd.Flags().String(configFlag, path, "")
		if err := errors.Join(os.WriteFile(path, data, 0o600), cmd.Flags().Set("rule", "shortest")); err != nil {
			t.Fatal(err)
		}
		if err := applyConfig(cmd); fuzzing.Refused(t, err, fault.Invalid) {
			return
		}
		if worker.rule != "shortest" || worker.lockTTL < 0 || worker.slots.least < 1 || worker.slots.least > worker.slots.most {
			t.Fatalf("the flags are %+v", worker)
		}
	})
}

func FuzzLines(f *testing.F) {
	fuzzing.Run(f, 1000, []string{"one\r\ntwo\n\nthree", "\ufeffa\n", "\xff\xfea\x00\n\x00"}, func(t *testing.T, data []byte) {
		var got []byte
		for lines := newLineReader(bytes.NewReader(data)); ; {
			line, err := lines.next()
			if errors.Is(err, io.EOF) {
				break
			}
			if fuzzing.Refused(t, err, fault.Invalid, fault.TooLarge) {
				return
			}
			got = append(append(got, line...), '\n')
		}
		if len(data) == 0 || data[0] >= 0xef { // it may be a byte-order mark
			return
		}
		whole := append(bytes.Clone(bytes.TrimSuffix(data, []byte("\n"))), '\n')
		if want := bytes.ReplaceAll(whole, []byte("\r\n"), []byte("\n")); !bytes.Equal(got, want) {
			t.Fatalf("the lines are %q", got)
		}
	})
}
