package test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

func TestFleetTokens(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})

	t.Run("on the command line", func(t *testing.T) {
		sh := c.At(c.Stations...)
		sh.T = t
		token := sh.Run("token", "create", "robot-*", "--role", "user", "--uses", "3", "--allow", "lock:robots/{self}/*")
		sh.Fails(64, "--name that fits robot-*", "login", token, "--creds", "x.creds")
		sh.Fails(77, "does not fit", "login", token, "--name", "crane", "--creds", "x.creds")
		sh.Fails(77, "does not fit", "login", token, "--name", "robot-*", "--creds", "x.creds")
		sh.Fails(65, "would change the meaning", "login", token, "--name", "robot-#", "--creds", "x.creds")
		sh.Run("login", token, "--name", "robot-1", "--creds", "1.creds")
		sh.Fails(1, "never replaces", "login", token, "--name", "robot-1", "--creds", "1.creds")

		robot := sh.With("BATON_CREDS=1.creds")
		robot.Run("lock", "--keep", "--owner", "me", "robots/robot-1/arm")
		robot.Fails(77, "lacks the right", "lock", "--keep", "--owner", "me", "robots/robot-10/arm")
		robot.Fails(77, "only an admin", "token", "list")

		if list := sh.Run("token", "list"); !strings.Contains(list, "1 of 3") {
			t.Errorf("the list of tokens:\n%s", list)
		}
		sh.Run("token", "revoke", token)
		sh.Fails(1, "baton token list", "token", "revoke", "robot-*")
		sh.Fails(77, "does not know that token", "login", token, "--name", "robot-2", "--creds", "x.creds")
		robot.Run("unlock", "--owner", "me", "robots/robot-1/arm")
	})

	t.Run("a crowd gets exactly the uses", func(t *testing.T) {
		const uses = 20
		ctx, admin, dir := rig.Context(t), c.Dial(baton.Config{}, c.Hubs...), t.TempDir()
		token, err := admin.CreateToken(ctx, baton.TokenConfig{Name: "cart-*", Role: "user", Uses: uses})
		auctionOK(t, err)
		errs := make([]error, uses+5)
		var crowd sync.WaitGroup
		for i := range errs {
			name := fmt.Sprint("cart-", i)
			crowd.Go(func() { _, errs[i] = baton.LoginAs(ctx, token, name, baton.Config{Creds: filepath.Join(dir, name)}) })
		}
		crowd.Wait()
		enrolled := 0
		for _, err := range errs {
			if err == nil {
				enrolled++
			} else if !errors.Is(err, baton.ErrUnauthenticated) || !strings.Contains(err.Error(), "used up") {
				t.Error(err)
			}
		}
		if enrolled != uses {
			t.Errorf("%d were enrolled", enrolled)
		}
	})

	t.Run("listed over several pages", func(t *testing.T) {
		ctx, admin := rig.Context(t), c.Dial(baton.Config{}, c.Hubs...)
		for range 20 {
			_, err := admin.CreateToken(ctx, baton.TokenConfig{Name: "spare", Role: "user"})
			auctionOK(t, err)
		}
		expect := func(n int) []baton.TokenInfo {
			list, err := admin.Tokens(ctx)
			if err != nil || len(list) != n {
				t.Fatalf("want %d tokens, got %v, %v", n, list, err)
			}
			return list
		}
		auctionOK(t, admin.RevokeToken(ctx, expect(20)[0].ID))
		expect(19)
		auctionOK(t, admin.RevokeToken(ctx, "spare"))
		expect(0)
	})
}
