package identity

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

func TestOnlyUsedAndExpiredTokensAreForgotten(t *testing.T) {
	var state kv.Memory
	const step = voucherMemory / 4
	pin := Random(32)
	create := func(name string, now, lifetime int64) *proto.Enrol {
		once := NewKey()
		if err := CreateToken(&state, now, "admin", &proto.Voucher{Name: name, Role: proto.Role_ROLE_USER, TokenKey: Public(once), Lifetime: lifetime}); err != nil {
			t.Fatal(err)
		}
		return Spend(&proto.Token{Pin: pin, Secret: once.Seed()}, Public(NewKey()))
	}
	lasting, now := create("late", 1, 100*step), int64(1)
	for i := range 40 {
		now += step
		create(fmt.Sprint("unused", i), now, 1)
		used := create(fmt.Sprint("used", i), now, math.MaxInt64)
		for range 2 { // the second is a repeat
			if _, err := Enrol(&state, now, pin, used); err != nil {
				t.Fatal(err)
			}
		}
	}
	if kept := len(slices.Collect(kv.Records[proto.Voucher](&state, vouchers, vouchers.End()))); kept > 13 {
		t.Errorf("%d of 81 tokens are kept", kept)
	}
	if _, err := Enrol(&state, now, pin, lasting); err != nil {
		t.Errorf("a token that is still good: %v", err)
	}
}
