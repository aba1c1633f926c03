package identity

import (
	"errors"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/kv"
	"github.com/baton/baton/internal/base/proto"
)

func TestAPassAdmitsOneBrowserWhileItsLinkIsGood(t *testing.T) {
	pin, once := Random(32), NewKey()
	enrolment := func(secret []byte) *proto.Enrol {
		return Spend(&proto.Token{Pin: pin, Secret: secret}, Public(NewKey()))
	}
	browser, rival, forged := enrolment(once.Seed()), enrolment(once.Seed()), enrolment(NewKey().Seed())
	forged.TokenKey = browser.TokenKey
	for name, test := range map[string]struct {
		now     int64
		news    *proto.Identity
		spentBy *proto.Enrol
		enrol   *proto.Enrol
		want    error
	}{
		"in time":                  {now: 150, enrol: browser},
		"again, after its expiry":  {now: 300, spentBy: browser, enrol: browser},
		"by a second browser":      {now: 150, spentBy: rival, enrol: browser, want: fault.Unidentified},
		"without the secret":       {now: 150, enrol: forged, want: fault.Unidentified},
		"too late":                 {now: 201, enrol: browser, want: fault.Unidentified},
		"by a clock that was lost": {now: 1, enrol: browser, want: fault.Unavailable},
		"after use at the hubs":    {now: 150, news: &proto.Identity{Name: "ann/console"}, enrol: browser, want: fault.Unidentified},
		"of a revoked admin":       {now: 150, news: &proto.Identity{Name: "ann", Revoked: true}, enrol: browser, want: fault.Unidentified},
	} {
		mirror := new(kv.Memory)
		Change(mirror, &proto.Identity{Name: "ann", Role: proto.Role_ROLE_ADMIN})
		pass := NewPass(mirror, 100, "ann", &proto.Voucher{Name: "ann/console", TokenKey: Public(once), Lifetime: 100})
		pass.Enrol = test.spentBy
		if test.news != nil {
			Change(mirror, test.news)
		}
		err := SpendPass(mirror, test.now, pin, pass, test.enrol)
		if admitted := proto.Equal(pass.Enrol, test.enrol); !errors.Is(err, test.want) || admitted != (test.want == nil) {
			t.Errorf("%s: got %v (admitted: %v), want %v", name, err, admitted, test.want)
		}
	}
}
