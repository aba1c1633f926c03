package replica_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/log/consensus"
	"github.com/baton/baton/internal/log/replica"
)

var (
	founder = consensus.Member{ID: 1, Name: "founder", Address: "founder"}
	joiner  = consensus.Member{ID: 2, Name: "joiner", Address: "joiner"}
)

// testLog is one log, whose members are joined by pipes.
type testLog struct {
	t        *testing.T
	shard    uint16
	replicas sync.Map // by name
}

func (l *testLog) start(self consensus.Member, db *store.DB) *replica.Replica {
	dial := func(_ context.Context, to consensus.Member) (net.Conn, error) {
		other, running := l.replicas.Load(to.Name)
		if !running {
			return nil, errors.New("it is not running")
		}
		near, far := net.Pipe()
		go other.(*replica.Replica).Serve(far, self.Name) // its Close waits for this
		return near, nil
	}
	r := replica.New(replica.Config{Role: "keeper", Config: consensus.Config{Self: self, Shard: db.Shard(l.shard), Dial: dial}})
	must(l.t, r.Start(new(notebook)))
	l.t.Cleanup(func() { must(l.t, r.Close()) })
	l.replicas.Store(self.Name, r)
	return r
}

// found starts the log with one note. No entry holds that note, so a joiner can get it only in a snapshot.
func (l *testLog) found(db *store.DB, text string) *replica.Replica {
	must(l.t, consensus.Found(db.Shard(l.shard), founder, func(tx kv.Txn) error {
		tx.Set(notes.Text(text), []byte(text))
		return nil
	}))
	return l.start(founder, db)
}

func openDB(t *testing.T, disk vfs.FS) *store.DB {
	db, err := store.OpenDB(disk, "db", slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

// awaitVote waits until a joiner has caught up. It fails if the joiner stops first.
func awaitVote(ctx context.Context, t *testing.T, r *replica.Replica) {
	t.Helper()
	for {
		changed := r.Changed()
		if r.Status().Voter {
			return
		}
		select {
		case <-changed:
		case <-r.Done():
			t.Fatalf("the joiner stopped: %v", r.Err())
		case <-ctx.Done():
			t.Fatal("the joiner never got its vote")
		}
	}
}

// dump returns every key and value of a shard, in its log and in its state.
func dump(t *testing.T, shard store.Shard) string {
	var text strings.Builder
	for _, space := range []store.Space{shard.Log(), shard.State()} {
		must(t, space.View(func(r kv.Reader) error {
			for key, value := range consensus.Records(r) {
				fmt.Fprintf(&text, "%q=%q\n", key, value)
			}
			return nil
		}))
	}
	return text.String()
}

// Two machines each run a replica of two logs, in one database. The joiner's snapshot of log 1 is held up between its
// arrival and its install. Meanwhile log 0 starts there, and installs a snapshot of its own: both clear away old files.
func TestTwoReplicasShareADatabaseAndTouchNothingOfEachOther(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	arrived := make(chan struct{})
	noteArrival := sync.OnceFunc(func() { close(arrived) })
	held, release := context.WithCancel(ctx)
	defer release()
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		// The new log of shard 1 is written once its new state is whole, and just before both are installed.
		if op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, "720001.sst") {
			noteArrival()
			<-held.Done()
		}
		return nil
	}))
	foundersDB := openDB(t, vfs.NewMem())
	joinersDB := openDB(t, disk)
	local := kv.Table("test/l")
	must(t, joinersDB.Local().Update(store.Sync, func(tx kv.Txn) error {
		kv.SetNumber(tx, local, 1)
		return nil
	}))

	zero := &testLog{t: t, shard: 0}
	one := &testLog{t: t, shard: 1}
	founderOfZero := zero.found(foundersDB, "zero")
	founderOfOne := one.found(foundersDB, "one")

	joinerOfOne := one.start(joiner, joinersDB)
	must(t, founderOfOne.AddLearner(ctx, joiner))
	select {
	case <-arrived:
	case <-ctx.Done():
		t.Fatal("no snapshot of log 1 arrived")
	}

	joinerOfZero := zero.start(joiner, joinersDB)
	must(t, founderOfZero.AddLearner(ctx, joiner))
	awaitVote(ctx, t, joinerOfZero)
	_, err := joinerOfZero.Propose(ctx, consensus.Urgent, note("zero-later"))
	must(t, err)
	if got := notesOf(t, joinerOfZero); got != "zero zero-later" {
		t.Errorf("log 0 has %q", got)
	}
	must(t, joinerOfZero.Close())
	before := dump(t, joinersDB.Shard(0))

	release()
	awaitVote(ctx, t, joinerOfOne)
	_, err = joinerOfOne.Propose(ctx, consensus.Urgent, note("one-later"))
	must(t, err)
	for _, r := range []*replica.Replica{founderOfOne, joinerOfOne} {
		if got := notesOf(t, r); got != "one one-later" {
			t.Errorf("%s has %q in log 1", r.Title(), got)
		}
	}

	if after := dump(t, joinersDB.Shard(0)); after != before {
		t.Errorf("log 1 changed shard 0 from\n%s\nto\n%s", before, after)
	}
	if got := notesOf(t, zero.start(joiner, joinersDB)); got != "zero zero-later" {
		t.Errorf("after a restart, log 0 has %q", got)
	}
	must(t, joinersDB.Local().View(func(r kv.Reader) error {
		if kv.Number(r, local) != 1 {
			t.Error("a snapshot removed a key that belongs to no log")
		}
		return nil
	}))
}
