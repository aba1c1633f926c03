package hubside

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/group"
	"github.com/baton/baton/internal/rules/ruleset"
)

// readCounter counts the keys that are read.
type readCounter struct {
	kv.Reader
	keys int
}

func (c *readCounter) Get(key kv.Key) []byte {
	c.keys++
	return c.Reader.Get(key)
}

func (c *readCounter) Scan(from, to kv.Key) iter.Seq2[kv.Key, []byte] {
	return func(yield func(kv.Key, []byte) bool) {
		for key, value := range c.Reader.Scan(from, to) {
			if c.keys++; !yield(key, value) {
				return
			}
		}
	}
}

// listOf returns the names on all pages of someone's listing, and how many keys were read for it.
func (h *hubs) listOf(who string) (names []string, keys int) {
	r := &readCounter{Reader: h}
	for q := (&proto.GroupQuery{Reader: who}); ; {
		page, err := List(r, q)
		h.must(err)
		for _, g := range page.Groups {
			names = append(names, g.Name)
		}
		if q.After = page.More; q.After == "" {
			return names, r.keys
		}
	}
}

func (h *hubs) createMany(owner, prefix string, count int, open bool) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf("%04d%s", i, prefix))
		_, err := h.writer().Create(group.Ref{Name: names[i]}, owner, &proto.GroupChange_Create{Open: open})
		h.must(err)
	}
	return names
}

func TestAListingCostsWhatItsReadersGroupsCost(t *testing.T) {
	h := hubsWithOps(t)
	_, before := h.listOf("bob")
	own := h.createMany("ann", "own", listingPage+1, false)
	if names, after := h.listOf("bob"); after != before || !slices.Equal(names, []string{"ops"}) {
		t.Errorf("bob is shown %v. That took %d reads before ann made her groups, and %d after", names, before, after)
	}
	want := slices.Concat(own, h.createMany("cy", "open", 300, true), []string{"ops"})
	slices.Sort(want)
	if names, _ := h.listOf("ann"); !slices.Equal(names, want) {
		t.Errorf("ann is shown %d groups, want %d in order", len(names), len(want))
	}
}

// wantIndex fails unless the index has just the groups that each user would be shown one by one.
func (h *hubs) wantIndex(seed uint64) {
	var want, got []string
	for g := range groupsUnder(h, "") {
		if g.Open {
			want = append(want, string(listedFor.Text(anybody).Text(g.ref.Name)))
		}
		for _, who := range []string{"ann", "bob", "cy"} {
			if shown := g.listed(h, &proto.GroupQuery{Reader: who}); shown.GetMember() || shown.GetInvited() {
				want = append(want, string(listedFor.Text(who).Text(g.ref.Name)))
			}
		}
	}
	for key := range h.Scan(listedFor, listedFor.End()) {
		got = append(got, string(key))
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		h.t.Fatalf("seed %d: the index has\n%q, want\n%q", seed, got, want)
	}
}

// copyTo gives another log a full round of the outlines of all groups.
func (h *hubs) copyTo(other *hubs) {
	stake, w := new(proto.Stake), other.writer()
	for _, reach := range Reaches(h, "") {
		h.must(w.TakeHaul(stake, &proto.Shipment_Haul{Group: reach.Group, Id: reach.Id}))
	}
	items := slices.Collect(Items(h, "", false))
	w.Clear("", func(record kv.Key) bool {
		return slices.ContainsFunc(items, func(item *proto.Item) bool { return bytes.Equal(item.Key, record) })
	})
	for _, item := range items {
		w.Unpack(stake, item)
	}
	w.SettleAhead(stake)
}

func TestTheIndexOfListingsFollowsEveryChange(t *testing.T) {
	users := []string{"ann", "bob", "cy"}
	for seed := range uint64(40) {
		random, h, other := rand.New(rand.NewPCG(seed, 5)), newHubs(t), newHubs(t)
		h.must(ruleset.Raise(other, 2))
		for step := range 100 {
			ref, who, w := group.Ref{Name: fmt.Sprint("g", random.IntN(3))}, users[random.IntN(3)], h.writer()
			switch random.IntN(8) { // many are refused, which is no matter here
			case 0, 1:
				_, _ = w.Create(ref, who, &proto.GroupChange_Create{Open: random.IntN(2) == 0})
			case 2:
				_ = w.Delete(ref)
			case 3:
				_ = w.Invite(ref, "ann", who)
			case 4, 5:
				_ = w.Admit(ref, who)
			default:
				_ = w.Remove(ref, who)
			}
			if step == 30 {
				h.must(ruleset.Raise(h, 2))
				IndexLists(h)
			}
			if step >= 30 {
				h.wantIndex(seed)
			}
			if step%5 == 0 {
				h.copyTo(other)
				other.wantIndex(seed)
			}
		}
	}
}
