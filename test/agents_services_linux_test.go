package test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestNoDescendantOutlivesAServicesLock(t *testing.T) {
	t.Parallel()
	type scene struct {
		lab
		id     string
		worker *rig.Process
		client *baton.Client
	}
	send := func(signal syscall.Signal) func(scene) { return func(s scene) { s.worker.Signal(signal) } }
	for _, way := range []struct {
		name     string
		flags    []string
		end      func(scene)
		graceful bool
	}{
		{"timeout", []string{"--timeout", "6"}, func(scene) {}, true},
		{"cancel", nil, func(s scene) { s.Run("agent", "cancel", s.id) }, true},
		{"worker stopped", nil, send(syscall.SIGTERM), true},
		{"worker killed", nil, send(syscall.SIGKILL), false},
		{"worker paused", nil, send(syscall.SIGSTOP), false},
		{"guard killed", nil, func(s scene) { signalProcess(guardOf(s.T, s.worker), syscall.SIGKILL) }, false},
		{"forced", nil, func(s scene) {
			if err := s.client.Force(rig.Context(s.T), "lift", lockInfo(s.T, s.client, "lift").Holders[0].Fence, "a drill"); err != nil {
				s.T.Fatal(err)
			}
			s.shows(s.id, `"state":"lost"`) // the next holder does not wait for this
		}, false},
	} {
		t.Run(way.name, func(t *testing.T) {
			t.Parallel()
			c, f := rig.NewCluster(t, rig.Layout{Hubs: 1}), newFamily(t)
			s := scene{lab: lab{c.Shell}, worker: c.AddWorker(c.Hubs[0], shService...), client: c.Dial(baton.Config{})}
			s.id = s.detach("set "+f.path+"\n"+escapers, append(way.flags, "--lock", "lift", "--once")...)
			f.awaitStart()
			way.end(s)
			mustLock(t, s.client, "lift")
			f.mustBeGone()
			if way.graceful {
				f.mustHaveHadTerm()
			}
			if way.name == "worker stopped" && s.worker.Wait() != 0 {
				t.Errorf("the worker exited with %d", s.worker.Wait())
			}
		})
	}
}

func TestAServiceMayTidyUpBeforeItsSlotIsGivenOn(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.AddWorker(c.Hubs[0], append([]string{"--slots", "1"}, shService...)...)
	l, note := lab{c.Shell}, filepath.Join(c.Home, "note")
	const tidies = "trap 'echo tidying >&2; sleep 0.3; echo more >&2; echo tidied | tee NOTE; exit' TERM; echo up >&2; sleep 600 & wait"

	id := l.detach(strings.ReplaceAll(tidies, "NOTE", note))
	l.logs(id, 1)
	next := l.detach("cat " + note)
	l.Run("agent", "cancel", id)
	if got := l.Run("agent", "wait", next); got != "tidied" {
		t.Errorf("the next step found %q", got)
	}

	r := l.Try("", "run", "--service", "sh", "--timeout", "2", strings.ReplaceAll(tidies, "NOTE", note))
	if r.Code != 124 || r.Stdout != "tidied\n" || !strings.Contains(r.Stderr, "tidying\nmore\n") {
		t.Errorf("a timeout gave %+v", r)
	}

	t.Log("a service that exits by itself leaves nothing either")
	f := newFamily(t)
	l.Run("run", "--service", "sh", "set "+f.path+"\n"+strings.TrimSuffix(escapers, "wait")+`until [ "$(wc -l < $1)" = 3 ]; do sleep 0.05; done`)
	f.mustBeGone()
	f.mustHaveHadTerm()

	t.Log("memory is counted wherever a descendant has gone")
	l.Fails(1, "ran out of memory", "run", "--service", "sh", "--memory", "8MiB", `setsid -w sh -c 'x=$(head -c 30000000 /dev/zero | tr "\0" x); sleep 600; echo ${#x}'`)
}

func TestAServicesOutputIsWhole(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("this test needs bash for its process substitution")
	}
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.AddWorker(c.Hubs[0], "--service", "bash=bash -c")
	for _, try := range []struct {
		name, script, log string
		runs              int
	}{
		{"tee", "exec > >(tee log); echo first; echo last", "", 10},
		{"tee of the log", "exec 2> >(tee log >&2); echo first; echo last; echo said >&2", "said\n", 5},
		{"a filter that is long silent", "exec > >(sleep 4; sort); echo last; echo first", "", 1},
		{"a writer in the background", "echo first; (sleep 0.3; echo last) &", "", 1},
		{"a helper that never ends", "sleep 600 & echo first; echo last", "it was stopped\n", 1},
		{"such a helper with the input", "sleep 600 <&0 & echo first; echo last", "it was stopped\n", 1},
	} {
		t.Run(try.name, func(t *testing.T) {
			for range try.runs {
				r := c.Try("input", "run", "--service", "bash", try.script)
				if r.Code != 0 || r.Stdout != "first\nlast\n" || !strings.HasSuffix(r.Stderr, try.log) {
					t.Fatalf("got %+v", r)
				}
			}
		})
	}
}

// The script uses only the shell's own commands, so that most runs are brief enough to pass their directories on.
func TestNoMemberFindsWhatAnEarlierOneLeft(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.AddWorker(c.Hubs[0], append([]string{"--slots", "1"}, shService...)...)
	const script = `for f in ./* "$BATON_OUT"/*; do [ -e "$f" ] && exit 9; done
		echo "$HOME"; echo "said $BATON_LINE" >&2
		case $BATON_LINE in *3) : > litter;; *7) echo "$BATON_LINE" > "$BATON_OUT/result";; esac`
	batch := baton.Agent{Service: "sh", Args: []string{script}}
	for n := range 200 {
		batch.Each = append(batch.Each, strconv.Itoa(n))
	}
	client := c.Dial(baton.Config{})
	id, err := client.Submit(rig.Context(t), batch)
	if err != nil {
		t.Fatal(err)
	}
	homes, results := map[string]bool{}, 0
	collect := func(r baton.Result, failure error) error {
		homes[string(r.Output)] = true
		results += len(r.Files)
		return failure
	}
	var log strings.Builder
	if _, err := client.Wait(rig.Context(t), id, baton.Follower{Collect: collect, Log: &log}); err != nil {
		t.Fatal(err)
	}
	if said := strings.Count(log.String(), "said"); len(homes) != 200 || results != 20 || said != 200 {
		t.Errorf("%d names of directories, %d files and %d lines of log", len(homes), results, said)
	}
}

func TestAServiceWhoseGuardDiesAtOnceHasCrashedAndIsRetried(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.AddWorker(c.Hubs[0], shService...)
	const dies = "echo worked; kill -9 $PPID; exec sleep 600"
	if r := c.Try("", "run", "--service", "sh", dies); r.Stdout != "worked\n" || !strings.Contains(r.Stderr, "the process that guards it was killed") {
		t.Errorf("got %+v", r)
	}
	note := filepath.Join(c.Home, "note")
	if got := c.Run("run", "--service", "sh", "--retries", "1", "[ -e "+note+" ] && exec echo again; : > "+note+"; "+dies); got != "again" {
		t.Errorf("with a retry it printed %q", got)
	}
}
