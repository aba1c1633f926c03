package lock

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/proto"
)

func TestChecks(t *testing.T) {
	lift := []string{"lift"}
	many := func(n int) (set []string) {
		for i := range n {
			set = append(set, fmt.Sprintf("bay%03d", i))
		}
		return set
	}
	for name, test := range map[string]struct{ got, want error }{
		"shortest TTL":     {CheckTTL(MinTTL), nil},
		"longest TTL":      {CheckTTL(MaxTTL), nil},
		"short TTL":        {CheckTTL(MinTTL - 1), fault.Invalid},
		"long TTL":         {CheckTTL(MaxTTL + 1), fault.Invalid},
		"name":             {CheckName("étage/2"), nil},
		"empty name":       {CheckName(""), fault.Invalid},
		"comma":            {CheckName("lane,lift"), fault.Invalid},
		"zero byte":        {CheckName("a\x00b"), fault.Invalid},
		"largest set":      {CheckSet(many(MaxSet)), nil},
		"large set":        {CheckSet(many(MaxSet + 1)), fault.TooLarge},
		"empty set":        {CheckSet(nil), fault.Invalid},
		"set out of order": {CheckSet([]string{"lift", "lane"}), fault.Invalid},
		"name twice":       {CheckSet([]string{"lift", "lift"}), fault.Invalid},
		"no request":       {CheckRequest(nil), fault.Invalid},
		"request at every limit": {CheckRequest(&proto.LockRequest{
			Names: lift, Limit: MaxQueue, Priority: MaxPriority, Owner: "robot", Note: strings.Repeat("n", MaxNote),
		}), nil},
		"shared with a limit":  {CheckRequest(&proto.LockRequest{Names: lift, Shared: true, Limit: 1}), fault.Invalid},
		"high limit":           {CheckRequest(&proto.LockRequest{Names: lift, Limit: MaxQueue + 1}), fault.Invalid},
		"high priority":        {CheckRequest(&proto.LockRequest{Names: lift, Priority: MaxPriority + 1}), fault.Invalid},
		"bad owner":            {CheckRequest(&proto.LockRequest{Names: lift, Owner: "a\nb"}), fault.Invalid},
		"long note":            {CheckRequest(&proto.LockRequest{Names: lift, Note: strings.Repeat("n", MaxNote+1)}), fault.TooLarge},
		"note of two lines":    {CheckRequest(&proto.LockRequest{Names: lift, Note: "a\nb"}), fault.Invalid},
		"note not in UTF-8":    {CheckRequest(&proto.LockRequest{Names: lift, Note: "\xff"}), fault.Invalid},
		"force":                {CheckForce(&proto.LockForce{Name: "lift", Fence: 1, Why: "stuck"}), nil},
		"force with no fence":  {CheckForce(&proto.LockForce{Name: "lift", Why: "stuck"}), fault.Invalid},
		"force with no reason": {CheckForce(&proto.LockForce{Name: "lift", Fence: 1, Why: " "}), fault.Invalid},
		"force with no name":   {CheckForce(&proto.LockForce{Fence: 1, Why: "stuck"}), fault.Invalid},
	} {
		if !errors.Is(test.got, test.want) {
			t.Errorf("%s: got %v, want %v", name, test.got, test.want)
		}
	}
}

func TestSetLeavesItsInputAlone(t *testing.T) {
	names := []string{"lift", "lane", "lift"}
	if set := Set(names); !slices.Equal(set, []string{"lane", "lift"}) || !slices.Equal(names, []string{"lift", "lane", "lift"}) {
		t.Errorf("got %v, from what is now %v", set, names)
	}
}

func TestOnlyAPlainExclusiveRequestIsLendable(t *testing.T) {
	lift := []string{"lift"}
	plain := &proto.LockRequest{Names: lift, Limit: 1, Try: true, Priority: 1}
	if !Lendable(plain, MaxLentTTL) || Lendable(plain, MaxLentTTL+1) {
		t.Error("lending must stop just past MaxLentTTL")
	}
	for _, r := range []*proto.LockRequest{
		{Names: []string{"lane", "lift"}}, {Names: lift, Shared: true}, {Names: lift, Limit: 2}, {Names: lift, Owner: "robot"}, {Names: lift, Note: "here"},
	} {
		if Lendable(r, MinTTL) {
			t.Errorf("{%v} is lendable", r)
		}
	}
}

func TestAge(t *testing.T) {
	const now, second = int64(1e18), int64(time.Second)
	for _, test := range []struct {
		wall, waited int64
		priority     uint32
		want         int64
	}{
		{now, 3 * second, 0, now - 3*second},
		{now, 3 * second, 2, now - 5*second},
		{now, math.MinInt64, 0, now},
		{now, math.MaxInt64, 0, now - int64(maxWaited)},
		{second, 0, MaxPriority, 1}, // a clock that was never set
	} {
		r := &proto.LockRequest{Waited: test.waited, Priority: test.priority, Asked: 7}
		if Stamp(r, test.wall); Since(r) != test.want || r.Waited != 0 {
			t.Errorf("%+v: got {%v}, since %d", test, r, Since(r))
		}
	}
}

func TestTrustEndsFirstOnTheWorstClocks(t *testing.T) {
	for _, lease := range []time.Duration{MinTTL, StationLease, MaxTTL} {
		if slow, fast := Trusted(lease).Seconds()/0.98, lease.Seconds()/1.02; slow >= fast {
			t.Errorf("a lease of %v can be trusted for %v s, and ended after %v s", lease, slow, fast)
		}
	}
}
