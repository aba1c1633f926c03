package stationside

import (
	"testing"

	"github.com/baton/baton/internal/base/proto"
)

func member(kind proto.GroupBlock_Kind, name string, seq uint64) *proto.GroupBlock {
	return &proto.GroupBlock{Kind: kind, Sender: name, First: seq, Last: seq}
}

func TestASleeperIsWokenOnlyForWhatItMayWant(t *testing.T) {
	late := block(7, "b")
	late.Time = longestSleep
	for _, x := range []struct {
		block               *proto.GroupBlock
		onlyMessages, woken bool
	}{
		{block(7, "ba"), true, true},
		{block(7, "bb"), false, false},
		{&proto.GroupBlock{First: 7, Last: 7}, false, false}, // which has no topic
		{member(proto.GroupBlock_JOINED, "bo", 7), false, true},
		{member(proto.GroupBlock_JOINED, "bo", 7), true, false},
		{member(proto.GroupBlock_LEFT, "bo", 7), true, false},
		{member(proto.GroupBlock_LEFT, "al", 7), true, true},
		{&proto.GroupBlock{Kind: proto.GroupBlock_GAP, First: 7, Last: 7}, true, true},
		{late, true, true},
	} {
		var d Dormitory
		woken := d.Add("al", []string{"a"}, x.onlyMessages).Sleep()
		d.Pass(x.block, 7)
		d.Pass(block(10, "a"), 10)
		if at := <-woken; (at == 7) != x.woken || len(woken) > 0 {
			t.Errorf("after %v, a reader of only messages (%v) was woken at %d", x.block, x.onlyMessages, at)
		}
	}
}

func TestLongSleepersAreWokenAFewAtATime(t *testing.T) {
	var d Dormitory
	var sleeps []<-chan uint64
	for range 100 {
		sleeps = append(sleeps, d.Add("al", []string{"a"}, true).Sleep())
	}
	for seq := range uint64(100 / rousedAtOnce) {
		b := block(seq, "b")
		b.Time = longestSleep
		d.Pass(b, seq)
	}
	for i, woken := range sleeps {
		if len(woken) == 0 || <-woken != uint64(i/rousedAtOnce) {
			t.Fatalf("sleeper %d was not woken in its turn", i)
		}
	}
}

func TestARemovedBedLeavesNothing(t *testing.T) {
	var d Dormitory
	bed := d.Add("al", []string{"a"}, true)
	woken := bed.Sleep()
	d.Remove(bed)
	d.Pass(block(1, "a"), 1)
	d.WakeAll(2)
	if len(woken) > 0 || len(d.byMember) > 0 {
		t.Errorf("it was woken %d times, and the members are %v", len(woken), d.byMember)
	}
}
