package node

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/internal/rules/identity"
)

func TestACertificateIsReplacedOnlyWhenItIsDue(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	authority, err := identity.NewAuthority(time.Now())
	must(err)
	dir, err := store.OpenDir(t.TempDir(), "station")
	must(err)
	defer dir.Close()
	key := identity.NewKey()
	self := &Self{Creds: &identity.Creds{Name: "depot", Pin: identity.Pin(authority), Seed: key.Seed()}, dir: dir, log: slog.New(slog.DiscardHandler)}
	hubWithClockOffBy := func(offset time.Duration) Certifier {
		return func(_ context.Context, hosts []string) ([]byte, error) {
			id := &proto.Identity{Name: self.Name, Role: proto.Role_ROLE_STATION, Key: identity.Public(key)}
			return identity.Issue(authority, id, hosts, time.Now().Add(offset))
		}
	}
	oneRound, cancel := context.WithCancel(t.Context())
	cancel()

	const day = 24 * time.Hour
	for offset, due := range map[time.Duration]bool{0: false, time.Hour: false, -29 * day: false, -31 * day: true, 2 * day: true, 400 * day: true} {
		hosts := []string{"localhost"}
		must(self.renew(t.Context(), hosts, hubWithClockOffBy(offset)))
		before := self.certificate.Load()
		self.KeepCertified(oneRound, hosts, hubWithClockOffBy(0))
		if replaced := self.certificate.Load() != before; replaced != due {
			t.Errorf("a certificate issued %v from now was replaced: %v", offset, replaced)
		}
	}
}
