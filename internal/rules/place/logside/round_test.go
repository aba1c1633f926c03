package logside

import (
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	lockhub "github.com/baton/baton/internal/rules/lock/hubside"
)

func (l *testLog) command(t *testing.T, c *proto.LockCommand) any {
	result, err := l.at(start).Locks.Apply(c)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// keep takes a kept hold, through a run and a client of its own.
func (l *testLog) keep(t *testing.T, name string) {
	run := l.command(t, &proto.LockCommand{Body: &proto.LockCommand_StartRun{StartRun: "east"}}).(uint64)
	request := &proto.LockRequest{Id: 1, Names: []string{name}, Owner: "cart", Pass: &proto.LockPass{Number: run, Issued: start}}
	attach := &proto.LockAttach{Number: 1, Ttl: int64(time.Minute), Waits: []*proto.LockRequest{request}}
	l.command(t, &proto.LockCommand{Run: run, Body: &proto.LockCommand_Attach_{
		Attach: &proto.LockCommand_Attach{Client: name, Identity: "ann", Attach: attach},
	}})
	if lockhub.Holder(l, name, start) == nil {
		t.Fatalf("%s is not held", name)
	}
}

func (l *testLog) unlock(t *testing.T, name string) {
	unlock := &proto.LockUnlock{Identity: "ann", Owner: "cart", Names: []string{name}, Basis: lockhub.Counter(l)}
	l.command(t, &proto.LockCommand{Body: &proto.LockCommand_Unlock{Unlock: unlock}})
}

func TestARoundLeavesOutAHoldThatCameAndWent(t *testing.T) {
	site, hubs := newPair(t)
	site.keep(t, prefix+"copied") // its fence is the very counter that the copy gets
	if err := hubs.take(round(site, hubs, 1, 1<<20)[0]); err != nil {
		t.Fatal(err)
	}
	site.keep(t, prefix+"brief")
	site.keep(t, prefix+"lasting")
	site.unlock(t, prefix+"brief")
	site.unlock(t, prefix+"copied")

	next := round(site, hubs, 2, 1<<20)[0]
	var names []string
	for _, item := range next.Items {
		names = append(names, item.Name)
	}
	if want := []string{prefix + "lasting", prefix + "copied"}; !slices.Equal(names, want) {
		t.Errorf("the round has %v, want %v", names, want)
	}
	if err := hubs.take(next); err != nil {
		t.Fatal(err)
	}
	same := func(a, b *proto.Item) bool { return proto.Equal(a, b) }
	if !slices.EqualFunc(slices.Collect(lockhub.Items(hubs, prefix)), slices.Collect(lockhub.Items(site, prefix)), same) {
		t.Error("the copy is not its source")
	}
}
