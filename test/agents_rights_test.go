package test

import (
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestOnlyRunningAgentsGoOnOnceTheirOwnerLosesTheRight(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	c.AddWorker(c.Stations[0], append([]string{"--slots", "1"}, shService...)...)
	admin := lab{c.At(c.Stations[0])}
	for name, order := range map[string][]string{
		"ann": {"identity", "revoke", "ann"},
		"bob": {"identity", "deny", "bob", "agent:sh"},
	} {
		user := lab{admin.With("BATON_CREDS=" + c.User(name, "agent:sh"))}
		batch := user.detach(user.gate(name)+"echo $BATON_LINE", "--each", user.save("lines.txt", "1\n2\n3\n"), "--at-once", "1")
		admin.logs(batch, 1)
		queued := user.detach("echo queued")
		later := user.detach("echo later", "--after", batch)

		admin.Run(order...)
		admin.Fails(77, name+" may no longer run it", "agent", "wait", queued)
		admin.Fails(77, name+" may no longer run it", "agent", "wait", later)
		admin.save(name, "")
		if r := admin.Try("", "agent", "wait", batch); r.Stdout != "1\n" || r.Code != 1 || !strings.Contains(r.Stderr, "may no longer run it") {
			t.Errorf("the batch of %s gave %+v", name, r)
		}
	}
}
