//go:build unix

package clients

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// witness is a way to a station's HTTP API that notes the path of each request.
type witness struct {
	address string
	paths   sync.Map
}

func newWitness(t *testing.T, station string) *witness {
	w := new(witness)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: station})
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {} // the client has hung up
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		w.paths.Store(r.URL.Path, true)
		proxy.ServeHTTP(answer, r)
	}))
	t.Cleanup(server.Close)
	w.address = server.Listener.Addr().String()
	return w
}

// The robots' own site is cut off, and they can also reach another. Only their work for the hubs goes there.
func TestASearchForTheHubsLeavesPlacedWorkAtItsSite(t *testing.T) {
	for name, placedFirst := range map[string]bool{"placed before they connect": true, "placed afterwards": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
			admin := c.Dial(baton.Config{}, c.Hubs...)
			robots := slices.DeleteFunc(newRobots(t, c, admin, "bot-"), func(r *robot) bool { return r.name == "bot-go" })
			s := stage{t, c, admin, robots}
			check(t, admin.Group("hq").Create(rig.Context(t), baton.GroupConfig{Open: true}))
			away := newWitness(t, c.Stations[1].Address)

			if placedFirst {
				c.Run("place", "bot-", "--site", "site1")
			}
			s.each(func(r *robot) {
				r.shell.Run("group", "join", "hq")
				key := r.shell.Run("key", "create")
				r.shell = r.shell.With("BATON_URL=http://" + key + "@" + away.address)
				r.start(60, "", c.Stations[0].Address, away.address)
			})
			if !placedFirst {
				c.Run("place", "bot-", "--site", "site1")
			}
			s.each(func(r *robot) {
				r.tell("send @ one")
				r.hear("sent @")
				r.tell("lock @/lift", "read @")
				r.hear("held @/lift")
				r.hear("entry @ one")
			})

			c.Links[0].Cut()
			s.each(func(r *robot) { r.tell("send hq report") })
			s.each(func(r *robot) {
				r.hear("sent hq")
				r.tell("send @ two", "release @/lift", "lock @/bay")
				r.hear("entry @ two")
				r.hear("released @/lift")
				r.hear("held @/bay")
			})
			for path := range away.paths.Range {
				if !strings.HasPrefix(path.(string), "/v1/groups/hq/") {
					t.Errorf("the other site was asked for %s", path)
				}
			}
		})
	}
}
