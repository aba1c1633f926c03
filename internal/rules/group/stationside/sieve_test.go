package stationside

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
)

// block has a message for each letter, which is its data and its topic. Those with the topic x expire at time 10.
func block(first uint64, topics string) *proto.GroupBlock {
	b := &proto.GroupBlock{First: first, Last: first + uint64(len(topics)) - 1}
	for _, topic := range strings.Split(topics, "") {
		label := &proto.GroupLabel{Topic: topic}
		if topic == "x" {
			label.Expires = 10
		}
		b.Packed = group.Pack(b.Packed, []byte(topic))
		b.Labels = append(b.Labels, label)
	}
	return b
}

func show(page []*proto.GroupBlock) string {
	var parts []string
	for _, b := range page {
		what := b.Reason
		if b.Unwanted {
			what = "unwanted"
		}
		for i, l := range b.Labels {
			data, _, _ := group.Unpack(group.Skip(b.Packed, uint64(i)))
			what += l.Topic + string(data)
		}
		parts = append(parts, fmt.Sprintf("%d-%d:%s", b.First, b.Last, what))
	}
	return strings.Join(parts, " ")
}

func TestASieveAccountsForEveryEntry(t *testing.T) {
	notB := func(topic string) bool { return topic != "b" }
	sieve := Sieve{Due: 12}
	for _, step := range []struct {
		block *proto.GroupBlock
		now   int64
		want  string
	}{
		{block(1, "ax"), 9, "1-2:aaxx"},
		{block(3, "bacxxb"), 10, "3-3:unwanted 4-5:aacc 6-7:expired 8-8:unwanted"},
		{block(9, "bb"), 10, ""},
		{block(11, "bbb"), 10, "9-13:unwanted"}, // the reader is waiting for 12
		{block(14, "b"), 10, ""},
		{block(15, "ba"), 10, "14-15:unwanted 16-16:aa"},
		{block(17, "b"), 10, ""},
		{block(18, "b"), 10 + holdFor, "17-18:unwanted"},
	} {
		before := proto.Clone(step.block)
		got := show(sieve.Sift([]*proto.GroupBlock{step.block}, notB, step.now))
		if got != step.want || sieve.Holding() != (got == "") || !proto.Equal(before, step.block) {
			t.Fatalf("from entry %d the page is %q, want %q", before.First, got, step.want)
		}
	}
}

func TestASieveHidesMembersFromAReaderOfMessages(t *testing.T) {
	blocks := []*proto.GroupBlock{member(proto.GroupBlock_JOINED, "bo", 1), member(proto.GroupBlock_LEFT, "bo", 2), block(3, "a")}
	for onlyMessages, want := range map[bool]string{false: "1-1: 2-2: 3-3:aa", true: "1-2:unwanted 3-3:aa"} {
		sieve := Sieve{OnlyMessages: onlyMessages}
		if got := show(sieve.Sift(blocks, nil, 0)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
