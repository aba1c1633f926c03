package worker

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/agent"
)

const (
	oneBatch     = "0123456789abcdef0123456789abcdef@lab"
	anotherBatch = "fedcba9876543210fedcba9876543210@lab"
)

// scratchOnly returns a worker that can do nothing but make and remove directories, and a maker of its attempts.
func scratchOnly(t *testing.T) (*worker, func(id, service string) *attempt) {
	w := &worker{scratch: t.TempDir(), remover: newRemover()}
	t.Cleanup(w.remover.close)
	if err := w.studyScratch(); err != nil {
		t.Fatal(err)
	}
	return w, func(id, service string) *attempt {
		return &attempt{link: &link{worker: w}, step: &proto.AgentStep{Service: service}, AgentFrame_Assign: &proto.AgentFrame_Assign{Leg: &proto.AgentLeg{Id: id}}}
	}
}

func mustTake(t *testing.T, a *attempt, left *leftover) scratch {
	t.Helper()
	dir, err := a.takeScratch(left)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func withFile(path string, use func(descriptor int) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(int(file.Fd()))
}

func TestOnlyDirectoriesThatAreAsNewArePassedOn(t *testing.T) {
	_, attemptAt := scratchOnly(t)
	member := attemptAt(agent.MemberID(oneBatch, 1), "sh")
	for name, spoil := range map[string]func(string) error{
		"a file":       func(path string) error { return os.WriteFile(filepath.Join(path, ".x"), nil, 0o600) },
		"another mode": func(path string) error { return os.Chmod(path, 0o500) },
		"a flag": func(path string) error {
			const noDump = 0x40
			return withFile(path, func(descriptor int) error {
				flags, _ := unix.IoctlGetUint32(descriptor, unix.FS_IOC_GETFLAGS)
				return unix.IoctlSetPointerInt(descriptor, unix.FS_IOC_SETFLAGS, int(flags|noDump))
			})
		},
		"an attribute":  func(path string) error { return unix.Setxattr(path, "user.note", []byte("x"), 0) },
		"removed":       os.Remove,
		"a link for it": func(path string) error { _ = os.Remove(path); return os.Symlink(t.TempDir(), path) },
	} {
		for _, which := range []func(scratch) string{scratch.out, scratch.work} {
			var left leftover
			dir := mustTake(t, member, &left)
			err := spoil(which(dir))
			if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.ENOTTY) {
				t.Logf("%s: this file system has no such thing", name)
				continue
			}
			if err != nil {
				t.Fatal(err)
			}
			if renamed, kept := member.passOn(dir, &left); kept || left.dir != "" || renamed != dir {
				t.Errorf("%s, at %s: it was passed on or renamed", name, which(dir))
			}
		}
	}
	var left leftover
	single := attemptAt(oneBatch, "sh")
	if _, kept := single.passOn(mustTake(t, single, &left), &left); kept {
		t.Error("an agent that is in no batch passed its directories on")
	}
}

func TestDirectoriesGoOnlyToTheSameBatchAndUnderNewNames(t *testing.T) {
	for _, c := range []struct {
		id, service string
		gets        bool
	}{
		{agent.MemberID(oneBatch, 2), "sh", true},
		{agent.MemberID(oneBatch, 2), "", false},
		{agent.MemberID(anotherBatch, 2), "sh", false},
		{anotherBatch, "sh", false},
	} {
		w, attemptAt := scratchOnly(t)
		var left leftover
		first := attemptAt(agent.MemberID(oneBatch, 1), "sh")
		old := mustTake(t, first, &left)
		longAgo := time.Unix(1000, 0)
		if err := os.Chtimes(old.out(), longAgo, longAgo); err != nil {
			t.Fatal(err)
		}
		renamed, kept := first.passOn(old, &left)
		if !kept || renamed == old {
			t.Fatalf("kept %v, as %s after %s", kept, renamed, old)
		}
		if info, err := os.Stat(renamed.out()); err != nil || info.ModTime().Equal(longAgo) {
			t.Fatalf("the last run's time was passed on: %v", err)
		}
		next := mustTake(t, attemptAt(c.id, c.service), &left)
		if gets := next == renamed; gets != c.gets || left.dir != "" {
			t.Errorf("%+v: got them: %v; left: %+v", c, gets, left)
		}
		all, _ := filepath.Glob(filepath.Join(w.scratch, "*.out"))
		if len(all) != 1 || all[0] != next.out() {
			t.Errorf("%+v: the scratch has %v", c, all)
		}
	}
}
