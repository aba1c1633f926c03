package test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// escapers is a script whose descendants leave its group, leave its session, and lose their parent.
// Each writes its id to the file $1, notes a TERM in $1.term, and carries on. The script's own id is in $1.top.
const escapers = `work='trap "echo \$\$ >> $0.term" TERM; echo $$ >> $0; while :; do sleep 0.1; done'
exec > /dev/null 2>&1
echo $$ > "$1.top"
timeout 600 sh -c "$work" "$1" &
setsid sh -c "$work" "$1" &
(setsid sh -c "$work" "$1" &)
wait`

// family is the file in which one run of escapers lists its descendants.
type family struct {
	t    *testing.T
	path string
}

func newFamily(t *testing.T) family {
	f := family{t, filepath.Join(t.TempDir(), "pids")}
	t.Cleanup(func() {
		for _, pid := range f.living() {
			signalProcess(pid, syscall.SIGKILL)
		}
	})
	return f
}

func signalProcess(pid string, s syscall.Signal) {
	if number, err := strconv.Atoi(pid); err == nil && number > 1 {
		_ = syscall.Kill(number, s)
	}
}

func wordsIn(path string) []string {
	text, _ := os.ReadFile(path)
	return strings.Fields(string(text))
}

func (f family) awaitStart() {
	f.t.Helper()
	rig.Until(f.t, "the descendants have started", func() bool { return len(f.living()) == 3 })
}

func (f family) living() []string {
	return slices.DeleteFunc(wordsIn(f.path), func(pid string) bool { return processState(pid) == "" })
}

func (f family) mustBeGone() {
	f.t.Helper()
	if left := f.living(); len(left) > 0 {
		f.t.Errorf("these descendants still run: %v", left)
	}
}

func (f family) mustHaveHadTerm() {
	f.t.Helper()
	for _, pid := range wordsIn(f.path) {
		if !slices.Contains(wordsIn(f.path+".term"), pid) {
			f.t.Errorf("the descendant %s had no TERM", pid)
		}
	}
}

// guardOf returns the id of the one guard of a wrapper or a worker.
func guardOf(t testing.TB, owner *rig.Process) string {
	t.Helper()
	children := slices.DeleteFunc(liveChildren(owner.Pid()), func(stat string) bool { // with a terminal, a wrapper has this one too
		name, _ := os.ReadFile(filepath.Join(filepath.Dir(stat), "comm"))
		return string(name) == "cat\n"
	})
	if len(children) != 1 {
		t.Fatalf("the children are %v; want one", children)
	}
	return filepath.Base(filepath.Dir(children[0]))
}

func TestNoDescendantOutlivesAnEndedCommandsHold(t *testing.T) {
	t.Parallel()
	type scene struct {
		family
		client  *baton.Client
		wrapper *rig.Process
		link    *rig.Link
	}
	send := func(signal syscall.Signal) func(scene) { return func(s scene) { s.wrapper.Signal(signal) } }
	for _, way := range []struct {
		name string
		end  func(scene)
		code int
	}{
		{"TERM", send(syscall.SIGTERM), 143},
		{"INT", send(syscall.SIGINT), 130},
		{"HUP", send(syscall.SIGHUP), 129},
		{"KILL", send(syscall.SIGKILL), 137},
		{"STOP", send(syscall.SIGSTOP), 76},
		{"cut-off", func(s scene) { s.link.Cut() }, 76},
		{"guard-killed", func(s scene) { signalProcess(guardOf(s.t, s.wrapper), syscall.SIGKILL) }, 76},
		{"command-killed", func(s scene) { signalProcess(wordsIn(s.path + ".top")[0], syscall.SIGKILL) }, 137},
		{"forced", func(s scene) {
			if err := s.client.Force(rig.Context(s.t), "a", lockInfo(s.t, s.client, "a").Holders[0].Fence, "a drill"); err != nil {
				s.t.Fatal(err)
			}
			s.wrapper.Wait() // the next holder does not
		}, 76},
	} {
		t.Run(way.name, func(t *testing.T) {
			t.Parallel()
			c := rig.NewCluster(t, rig.Layout{Hubs: 1})
			f, link, client := newFamily(t), rig.NewLink(t, 0, c.Hubs[0].Address), c.Dial(baton.Config{})
			p := c.With("BATON_STATION="+link.Addresses[0]).Start("baton", "lock", "--ttl", "6", "a", "sh", "-c", escapers, "sh", f.path)
			f.awaitStart()
			way.end(scene{f, client, p, link})
			mustLock(t, client, "a")
			f.mustBeGone()
			if p.Signal(syscall.SIGCONT); p.Wait() != way.code {
				t.Errorf("exit code %d, want %d", p.Wait(), way.code)
			}
			if way.name == "TERM" || way.name == "INT" || way.name == "cut-off" {
				f.mustHaveHadTerm()
			}
		})
	}
}

func TestADaemonOutlivesACommandThatExitsByItself(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	for _, code := range []int{0, 3} {
		f := newFamily(t)
		script := strings.TrimSuffix(escapers, "wait") + "exit " + strconv.Itoa(code)
		if r := c.Try("", "lock", "a", "sh", "-c", script, "sh", f.path); r.Code != code {
			t.Errorf("got %+v", r)
		}
		c.Run("lock", "a", "true")
		f.awaitStart()
	}
}

func TestTheWrapperRunsWhatFlockRuns(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	for _, flags := range []string{"-e", "-o", "-F", "--close", "--no-fork", "--verbose", "-eno"} {
		if got := c.Run("lock", flags, "a", "echo", "ran"); got != "ran" {
			t.Errorf("%s gave %q", flags, got)
		}
	}
	mustLock(t, c.Dial(baton.Config{}), "shared", baton.Shared())
	c.Run("lock", "-n", "-e", "-s", "shared", "true")
	c.Fails(1, "shared", "lock", "-n", "-s", "-e", "shared", "true")

	// The shell writes the script: a file that this process had open for writing might be too busy to run.
	script := `echo 'echo "$0 $# $1 $BATON_FENCE"; exit 4' > plain; chmod +x plain
BATON_FENCE=outer baton lock a ./plain 'one word' | tr -d 0-9; baton lock a ./plain > /dev/null; echo $?
baton lock a sh -c 'for n in 3 4 9; do echo $n >&$n; done' 3>&1 4>&1 9>&1`
	if got, err := c.Command("sh", "-c", script).CombinedOutput(); string(got) != "./plain  one word \n4\n3\n4\n9\n" {
		t.Errorf("a script with no #! line, and inherited files, gave %q: %v", got, err)
	}
}
