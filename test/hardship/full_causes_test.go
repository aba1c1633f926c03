package hardship

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/disk/store"
	"github.com/baton/baton/test/rig"
)

// awaitReadyz waits until a server's /readyz starts with a status and some text.
func awaitReadyz(t *testing.T, s *server, want string) {
	t.Helper()
	rig.Until(t, s.name+" answers /readyz with "+want, func() bool {
		request, err := http.NewRequestWithContext(rig.Context(t), "GET", "http://"+s.address+"/readyz", nil)
		need(t, err)
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		need(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		need(t, err)
		return strings.HasPrefix(fmt.Sprint(response.StatusCode, " ", string(text)), want)
	})
}

func TestStatusAndReadyzNameTheHubThatIsShortOfDisk(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, 0)
	client := c.dial("", c.servers[0])
	awaitShort := func(want string) {
		t.Helper()
		rig.Until(t, "the hubs that are short are "+want, func() bool {
			status, err := client.Status(rig.Context(t))
			var short []string
			for _, n := range status.Nodes {
				if n.DiskLow {
					short = append(short, n.Name)
				}
			}
			return err == nil && fmt.Sprint(short) == want
		})
	}
	leave(store.Reserve/2, c.servers[2])
	awaitShort("[hub3]")
	awaitReadyz(t, c.servers[2], "503 disk full")
	awaitReadyz(t, c.servers[0], "200 ok")

	leave(store.Reserve/2, c.servers[1])
	awaitShort("[hub2 hub3]")
	awaitReadyz(t, c.servers[0], "503 disk full")

	leave(diskSize, c.servers...)
	awaitShort("[]")
	for _, s := range c.servers {
		awaitReadyz(t, s, "200 ok")
	}
}

func TestAFullHubIsNotTakenForAnOutage(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 1)
	hub, site := c.servers[0], c.servers[1]
	client := c.dial("", site)
	defer leave(diskSize, hub) // or a server that stops would end the process

	leave(0, hub)
	awaitReadyz(t, hub, "503 disk full")
	awaitReadyz(t, site, "503 disk full")
	rig.Until(t, "a try names the disk", func() bool {
		_, err := client.TryLock(rig.Context(t), "lift", baton.GiveUpAfter(time.Second))
		return err != nil && strings.Contains(err.Error(), "full disk (hub1)")
	})
	_, err := client.CreateToken(rig.Context(t), baton.TokenConfig{Name: "ann", Role: "user"})
	wantError(t, err, baton.ErrUnavailable, "full disk (hub1)")
	sender := c.dial("", site) // it uses no lock
	rig.Until(t, "a sender learns of the disk", func() bool {
		return strings.Contains(sender.Explain(context.DeadlineExceeded).Error(), "full disk (hub1)")
	})

	leave(diskSize, hub)
	rig.Until(t, "the sender learns that there is room", func() bool {
		return !strings.Contains(sender.Explain(context.DeadlineExceeded).Error(), "disk")
	})
	awaitReadyz(t, site, "200 ok")
	need(t, takeATurn(rig.Context(t), client, "door"))
}
