package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton"
	"github.com/baton/baton/guest"
	"github.com/baton/baton/test/rig"
)

// lab is a shell whose workers offer sh as a service.
type lab struct{ rig.Shell }

var shService = []string{"--service", "sh=sh -c", "--lock-ttl", "4s"}

// gate is a script that says that it is up, and waits for a file.
func (l lab) gate(name string) string {
	return fmt.Sprintf("echo up >&2; until [ -e %q ]; do sleep 0.05; done; ", filepath.Join(l.Home, name))
}

func (l lab) save(name, text string) string { return saveModule(l.Shell, name, []byte(text)) }

func (l lab) detach(script string, flags ...string) string {
	l.T.Helper()
	return l.Run(slices.Concat([]string{"run", "--detach", "--service", "sh"}, flags, []string{"--", script})...)
}

// shows waits until show --json has some text.
func (l lab) shows(id, text string) {
	l.T.Helper()
	rig.Until(l.T, id+" shows "+text, func() bool { return strings.Contains(l.Try("", "agent", "show", "--json", id).Stdout, text) })
}

// logs waits until an agent's log has so many lines that say up, and returns it.
func (l lab) logs(id string, ups int) (log string) {
	l.T.Helper()
	defer func() {
		if l.T.Failed() {
			l.T.Logf("%s has logged %q, and is %+v", id, log, l.Try("", "agent", "show", "--json", id))
		}
	}()
	rig.Until(l.T, id+" is up", func() bool {
		log = l.Try("", "agent", "logs", id).Stdout
		return strings.Count(log, "up\n") >= ups
	})
	return log
}

// dies waits for the end of the process whose id starts a log. It sees none except on Linux.
func (l lab) dies(log string) {
	l.T.Helper()
	rig.Until(l.T, "the step's child is dead", func() bool {
		_, live := liveParent("/proc/" + strings.Fields(log)[0] + "/stat")
		return !live
	})
}

const leavesAChild = "sleep 600 & echo $! up >&2; wait"

func TestServicesQueuesAndLocksAtOneSite(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	first := c.AddWorker(c.Stations[0], append([]string{"--slots", "1", "--allow-env", "A"}, shService...)...)
	l := lab{c.At(c.Stations[0])}

	// Input, files and variables, retries, and the true reason for each end.
	r := l.Try("in ", "run", "--service", "sh", "--env", "A=$HOME", "--in", l.save("a.txt", "file"), "--out", "got", "--",
		`cat; echo "$A$BATON_CREDS"; cp "$BATON_IN/a.txt" "$BATON_OUT/b"; ln -s "$BATON_IN/a.txt" "$BATON_OUT/link"; exit 3`)
	if got, _ := filepath.Glob(filepath.Join(l.Home, "got", "*")); r.Stdout != "in $HOME\n" || r.Code != 3 || len(got) != 1 {
		t.Errorf("got %+v and the files %v", r, got)
	}
	l.Fails(5, "retry 2 of 2", "run", "--service", "sh", "--retries", "2", "exit 5")
	l.Fails(77, "--allow-env B", "run", "--service", "sh", "--env", "B=1", "true")
	l.Fails(124, "timeout", "run", "--service", "sh", "--timeout", "0.1", "sleep 600")
	l.Fails(137, "killed", "run", "--service", "sh", "kill -9 $$")
	l.Fails(77, "lock:lift", "run", "--creds", c.User("ann", "agent:sh"), "--service", "sh", "--lock", "lift", "true")
	l.Fails(1, "no site named", "run", "--service", "sh", "--site", "mars", "true")
	if r := l.Try("", "run", "--service", "sh", "yes >&2"); r.Code != 65 || !strings.HasSuffix(r.Stderr, "the limit of an agent's log\n") {
		t.Errorf("a flood gave %d after %d bytes", r.Code, len(r.Stderr))
	}
	id := l.detach(leavesAChild)
	log := l.logs(id, 1)
	l.Run("agent", "cancel", id)
	l.dies(log)
	l.Fails(1, "cancelled the agent", "agent", "wait", id)

	// The queue, and its slots.
	l.shows(l.detach("true", "--label", "gpu"), "start one with --label gpu")
	ids := []string{l.detach(l.gate("go")), l.detach(l.gate("go")), l.detach(l.gate("go")), l.detach(l.gate("go"))}
	l.logs(ids[0], 1)
	l.Run("agent", "urgency", ids[3], "90")
	if list := l.Run("agent", "list"); !regexp.MustCompile("(?s)" + ids[0] + ".*" + ids[3] + ".*#1.*" + ids[1] + ".*" + ids[2] + ".*#3.*gpu.*cancelled").MatchString(list) {
		t.Errorf("the list is\n%s", list)
	}
	l.Run("slots", "worker1", "4")
	for _, id := range ids {
		l.logs(id, 1)
	}
	l.Run("slots", "worker1", "1")
	l.save("go", "")
	for _, id := range ids {
		if got := l.Run("agent", "wait", "--json", id); !strings.Contains(got, `"attempts":1`) {
			t.Errorf("got %s", got)
		}
	}

	// A wait for a lock uses no slot, and a step is dead before its lock moves on, even if its worker is paused.
	client := c.Dial(baton.Config{}, c.Stations[0])
	hold := mustLock(t, client, "lift")
	id = l.detach("echo $BATON_FENCE", "--lock", "lift,door")
	l.shows(id, "waiting for the lock")
	l.Run("run", "--service", "sh", "true")
	_ = hold.Release()
	if fence, _ := strconv.ParseUint(l.Run("agent", "wait", id), 10, 64); fence <= hold.Fence() {
		t.Errorf("the fence %d came after %d", fence, hold.Fence())
	}
	id = l.detach(leavesAChild, "--lock", "lift", "--once")
	log = l.logs(id, 1)
	signal := func(name string) { l.Start("kill", "-"+name, strconv.Itoa(first.Pid())).Wait() }
	signal("STOP")
	mustLock(t, client, "lift")
	if _, live := liveParent("/proc/" + strings.Fields(log)[0] + "/stat"); live {
		t.Error("the step outlived its lock")
	}
	signal("CONT")
	l.Fails(69, "may run only once", "agent", "wait", id)

	// A draining worker hands over what waits, and a service dies with its worker.
	id = l.detach(leavesAChild, "--once")
	log = l.logs(id, 1)
	waiter := l.detach("echo ran")
	l.Run("drain", "--no-wait", "worker1")
	l.shows(waiter, "is draining")
	c.AddWorker(c.Stations[0], shService...)
	if got := l.Run("agent", "wait", waiter); got != "ran" {
		t.Errorf("got %q", got)
	}
	first.Kill()
	l.dies(log)
	l.shows(id, `"state":"lost"`)
}

func TestAgentsTravelWhileServersDie(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 3, Stations: 2, Links: true})
	home, away := c.Stations[0], c.Stations[1]
	for _, station := range c.Stations {
		c.AddWorker(station, shService...)
	}
	l, other := lab{c.At(home)}, lab{c.At(c.Hubs...)}
	step := func(table, site, script string) string {
		if site != "" {
			table += fmt.Sprintf("\nsite = %q", site)
		}
		return fmt.Sprintf("%s\nservice = 'sh'\nargs = ['''%s ''']\n", table, script)
	}
	const stamp = `cat; printf %s, $BATON_SITE; `

	// It is accepted with the WAN down, and then each party dies in turn: in the outbox, in the mailbox, in the run, and on the way back.
	plan := l.save("trip.toml", "dispatch = 'itinerary'\n"+step("[[step]]", "", stamp+`echo site2 > $BATON_OUT/.next; echo kept > $BATON_OUT/f`)+
		step("[[step]]", "", l.gate("go")+stamp)+step("[[step]]", "site1", stamp+"cat $BATON_OUT/f"))
	rig.Until(t, "both sites publish", func() bool { return strings.Count(l.Run("services"), "wasm,sh") == 2 })
	c.Links[0].Cut()
	id := l.Run("run", "--detach", plan)
	l.shows(id, "waiting for the hubs to take it to site2")
	away.Kill()
	c.Links[0].Mend()
	rig.Restart(home)
	l.shows(id, "waiting for site2 to take it")
	leader := c.Leader()
	leader.Kill()
	rig.Restart(away)
	other.logs(id, 1)
	rig.Restart(c.Workers[1])
	other.logs(id, 2)
	rig.Restart(away, leader)
	other.logs(id, 3)
	home.Kill()
	l.save("go", "")
	rig.Until(t, "it leaves for home", func() bool { return c.At(away).Run("agent", "list", "--site", "site2") == "" })
	rig.Restart(away, home)
	if r := other.Try("", "agent", "wait", id); r.Stdout != "site1,site2,site1,kept\n" || strings.Count(r.Stderr, "up\n") != 3 {
		t.Errorf("got %+v", r)
	}

	// A cancel follows it to another site.
	id = l.detach(leavesAChild, "--site", "site2")
	log := l.logs(id, 1)
	other.Run("agent", "cancel", id)
	l.dies(log)

	// A merge whose clone died ends, and names it.
	id = l.Run("run", "--detach", "--once", l.save("clones.toml", "dispatch = 'clone'\n"+step("[[step]]", "site2", l.gate("never"))+
		step("[[step]]", "", "echo fine")+step("[merge]", "", "cat")))
	l.logs(id, 1)
	c.Workers[1].Kill()
	r := other.Try("", "agent", "wait", id)
	results, err := guest.Results(strings.NewReader(r.Stdout))
	if err != nil || len(results) != 2 || results[0].State != "lost" || results[1].Text != "fine\n" || !strings.Contains(r.Stderr, "the clone step1, at site2") {
		t.Errorf("got %+v: %v", r, err)
	}
}

func TestAModuleStaysInItsDirectories(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	buildGuest(t, filepath.Join(c.Home, "guest.wasm"))
	if c.Start("sh", "-ec", "mkdir ro rw; printf secret > secret; printf text > ro/f; ln -s ../secret ro/up; ln -s $PWD/secret rw/abs; ln -s f ro/near").Wait() != 0 {
		t.Fatal("cannot make the directories")
	}
	c.AddWorker(c.Hubs[0], "--dir", "logs=ro", "--dir", "work=rw:rw")
	operations := []string{"read /data/f", "read /data/near", "list /data", "write /work/n", "append /work/n", "read /work/n", "mkdir /out/d", "write /out/d/n"}
	want := []string{"text", "text", "3", "ok", "ok", "written+", "ok", "ok"}
	for _, refused := range []string{
		"read /data/../secret", "read /data/up", "read /work/abs", "write /work/abs", "write /work/../secret", "link /work/l", "write /data/f", "append /data/f",
		"empty /data/f", "truncate /data/f", "create /data/new", "touch /data/f", "mkdir /data/d", "remove /data/f", "rename /data/f",
	} {
		operations, want = append(operations, refused), append(want, "refused")
	}
	got := c.Run(append([]string{"run", "--dir", "logs:/data", "--dir", "work", "--out", "got", "guest.wasm", "try"}, operations...)...)
	if got != strings.Join(want, "\n") {
		t.Errorf("%q gave %q", operations, got)
	}
	// An output directory is used again only if it is empty.
	for _, run := range [][]string{{"list /out", "0"}, {"write /out/n", "ok"}, {"list /out", "0"}} {
		if got := c.Run("run", "guest.wasm", "try", run[0]); got != run[1] {
			t.Errorf("%s gave %q", run[0], got)
		}
	}
	for name, want := range map[string]string{"secret": "secret", "ro/f": "text", "got/d/n": "written"} {
		if data, err := os.ReadFile(filepath.Join(c.Home, name)); string(data) != want {
			t.Errorf("%s has %q: %v", name, data, err)
		}
	}
	c.Fails(124, "timeout", "run", "--timeout", "0.2", "guest.wasm", "sleep")
}

func TestTheLogSearchRunsAsWritten(t *testing.T) {
	t.Parallel()
	if needShell(t); testing.Short() {
		t.Skip("three workers each compile a module")
	}
	s := rig.NewShell(t)
	root, _ := filepath.Abs("..")
	p := s.With("HOME="+os.Getenv("HOME")).Start("sh", "-c", `cd "$0" && sh examples/logsearch/demo.sh`, root)
	if code := p.Wait(); code != 0 || p.Stdout.String() != "north\t2\nsouth\t0\nwest\t3\ntotal\t5\n" {
		t.Errorf("exit code %d, after printing:\n%s", code, p.Stdout)
	}
}

// BenchmarkQueuedAgents reports a worker's peak memory with 100,000 agents queued. Run it with -benchtime 1x, on Linux.
func BenchmarkQueuedAgents(b *testing.B) {
	const queued, senders = 100_000, 100
	c := rig.NewCluster(b, rig.Layout{Hubs: 1, Stations: 1, Workers: 1, WorkerFlags: []string{"--slots", "1", "--service", "sleep=sleep 3600"}})
	client := c.Dial(baton.Config{}, c.Stations[0])
	for b.Loop() {
		var group errgroup.Group
		for range senders {
			group.Go(func() (err error) {
				for i := 0; i < queued/senders && err == nil; i++ {
					_, err = client.Submit(b.Context(), baton.Agent{Service: "sleep", Urgency: new(i % 100)})
				}
				return err
			})
		}
		// An order is answered only once the worker has read what was sent before it.
		if err := errors.Join(group.Wait(), client.SetSlots(b.Context(), "worker1", 1, 1)); err != nil {
			b.Fatal(err)
		}
	}
	for unit, p := range map[string]*rig.Process{"worker-MB": c.Workers[0], "station-MB": c.Stations[0]} {
		var peak float64
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		if _, err := fmt.Sscan(rest, &peak); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(peak*1024/1e6, unit)
	}
}
