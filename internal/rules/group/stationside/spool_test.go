package stationside

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/base/steady"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/place"
)

// spoolOnDisk is a spool, and its disk.
type spoolOnDisk struct {
	Spool
	disk kv.Memory
}

// spoolOf returns a spool that finds these batches on its disk.
func spoolOf(t *testing.T, batches ...*proto.GroupSend) *spoolOnDisk {
	p := &spoolOnDisk{Spool: Spool{LogOf: func(group.Ref) string { return place.Hubs }, Clock: steady.New()}}
	for i, send := range batches {
		kv.Save(&p.disk, spooled.Number(uint64(i+1)), send)
	}
	if err := p.Recover(&p.disk); err != nil {
		t.Fatal(err)
	}
	return p
}

func storedBatch(name string, nonce, first uint64, messages ...string) *proto.GroupSend {
	send := &proto.GroupSend{Origin: &proto.GroupOrigin{Sender: "ann", Group: name, Nonce: nonce}, First: first}
	for _, m := range messages {
		send.Packed = group.Pack(send.Packed, []byte(m))
	}
	return send
}

// deliverRound has a hub answer all that the spool hands over, and returns the batches that it took.
func deliverRound(t *testing.T, p *spoolOnDisk, takes func(*proto.GroupSend) bool) (taken []*proto.GroupSend) {
	due, err := p.Deliver(&p.disk)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range due {
		if takes(d.Send) {
			taken = append(taken, d.Send)
		}
		p.Settle(&p.disk, d, &proto.GroupSent{Resend: !takes(d.Send)})
	}
	return taken
}

func TestAGroupWithNoRoomHoldsUpNoOther(t *testing.T) {
	const many = 3 * group.LinkBatches
	var batches []*proto.GroupSend
	for n := range uint64(many) {
		batches = append(batches, storedBatch("large", 1, n+1, "x"))
	}
	p := spoolOf(t, append(batches, storedBatch("small", 1, 1, "y"))...)
	for range 2 {
		deliverRound(t, p, func(send *proto.GroupSend) bool { return send.Origin.Group == "small" })
	}
	if len(p.entries) != many {
		t.Fatalf("%d batches are left, and %d are for the large group", len(p.entries), many)
	}
	var taken []*proto.GroupSend
	for range 20 {
		taken = append(taken, deliverRound(t, p, func(*proto.GroupSend) bool { return true })...)
	}
	if !slices.EqualFunc(taken, batches, func(a, b *proto.GroupSend) bool { return a.First == b.First }) {
		t.Errorf("once there was room, %d of %d batches came, or not in order", len(taken), many)
	}
	if c := p.couriers[0]; c.cost != 0 || len(p.routes)+len(p.instances)+len(c.behind) != 0 {
		t.Errorf("the empty spool costs %d, and keeps %v, %v and %v", c.cost, p.routes, p.instances, c.behind)
	}
}

func TestASpooledBatchNamesTheInstancesBeforeIt(t *testing.T) {
	born := func(birth int64, first uint64, messages ...string) *proto.GroupSend {
		send := storedBatch("ops", 0, first, messages...)
		send.Origin.Birth = birth
		return send
	}
	rows := []struct {
		send  *proto.GroupSend
		after string // birth:counter
	}{
		{born(2, 1, "a", "b"), ""},
		{storedBatch("other", 9, 1, "x"), ""},
		{born(3, 1, "c"), "2:2"},
		{born(3, 1, "c", "d"), "2:2"}, // no counter makes this wait for the last
		{born(1, 1, "repeat"), "2:2 3:2"},
		{born(4, 1, "e"), "2:2 3:2 1:1"},
	}
	var batches []*proto.GroupSend
	for _, row := range rows {
		batches = append(batches, row.send)
	}
	taken := deliverRound(t, spoolOf(t, batches...), func(*proto.GroupSend) bool { return true })
	for i, row := range rows {
		var got []string
		for _, place := range taken[i].After {
			got = append(got, fmt.Sprint(place.Birth, ":", place.Counter))
		}
		if strings.Join(got, " ") != row.after {
			t.Errorf("batch %d follows %q, want %q", i, got, row.after)
		}
	}
}

func TestASpoolDeliversManyInstancesInOrder(t *testing.T) {
	const count = 5 * mostPlaces
	var batches []*proto.GroupSend
	for nonce := range uint64(count) {
		batches = append(batches, storedBatch("ops", nonce, 1, "x"))
	}
	p := spoolOf(t, batches...)
	var next uint64
	for round := 0; round < count && next < count; round++ {
		for _, send := range deliverRound(t, p, func(*proto.GroupSend) bool { return true }) {
			if send.Origin.Nonce != next || len(send.After) > mostPlaces {
				t.Fatalf("batch %d is that of instance %d, and names %d places", next, send.Origin.Nonce, len(send.After))
			}
			next++
		}
	}
	if next != count {
		t.Errorf("only %d of %d batches were delivered", next, count)
	}
}

func TestASpoolTellsADifferentMessageFromARepeat(t *testing.T) {
	p := spoolOf(t, storedBatch("ops", 1, 1, "a", "b"), storedBatch("ops", 1, 3, "c"))
	for third, want := range map[string]uint64{"c": 0, "C": 3} {
		o := Offer{Send: storedBatch("ops", 1, 2, "b", third, "d"), Last: 4}
		if got := p.firstDifferent(&p.disk, o); got != want {
			t.Errorf("with %q, the first difference is at %d, want %d", third, got, want)
		}
	}
}
