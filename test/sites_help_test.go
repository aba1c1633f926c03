package test

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

// warehouse is a cluster of one hub, and the site wh.
type warehouse struct {
	*rig.Cluster
	// uplink is the whole site's.
	uplink   *rig.Link
	stations []*siteStation
}

// siteStation is a station of a warehouse. The others, and the clients that learn of it, reach it through lan.
type siteStation struct {
	*rig.Process
	lan    *rig.Link
	broker string
}

func newWarehouse(t *testing.T) *warehouse {
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	return &warehouse{Cluster: c, uplink: rig.NewLink(t, 0, c.Hubs[0].Address)}
}

func unusedAddress(t testing.TB) string {
	probe, err := net.Listen("tcp", rig.FreeAddress())
	auctionOK(t, err)
	auctionOK(t, probe.Close())
	return probe.Addr().String()
}

// add starts a station of the site on an empty directory, behind the site's uplink or another.
func (w *warehouse) add(name string, uplink *rig.Link) *siteStation {
	w.T.Helper()
	token := w.Run("token", "create", name, "--role", "station", "--site", "wh")
	listen := unusedAddress(w.T)
	s := &siteStation{lan: rig.NewLink(w.T, 0, listen), broker: unusedAddress(w.T)}
	s.Process = w.Serve("station", "--data", filepath.Join(w.T.TempDir(), name), "--listen", listen, "--advertise", s.lan.Addresses[0],
		"--join", uplink.Addresses[0], "--token", token, "--mqtt", s.broker+"=wh/mqtt")
	s.Name = name
	w.stations = append(w.stations, s)
	return s
}

// lose ends a station, disk and all.
func (w *warehouse) lose(s *siteStation) {
	s.Kill()
	auctionOK(w.T, os.RemoveAll(s.Dir))
	w.stations = w.others(s)
}

func (w *warehouse) others(s *siteStation) []*siteStation {
	return slices.DeleteFunc(slices.Clone(w.stations), func(other *siteStation) bool { return other == s })
}

// seats returns what `baton status` says of the stations that are up, by name.
func seats(shell rig.Shell) map[string]string {
	shell.T.Helper()
	found := map[string]string{}
	for line := range strings.Lines(shell.Run("status", "--json")) {
		var n struct {
			Name, Site, Seat string
			Up               bool
		}
		auctionOK(shell.T, json.Unmarshal([]byte(line), &n))
		if n.Up && n.Seat != "" && n.Site == "wh" {
			found[n.Name] = n.Seat
		}
	}
	return found
}

// awaitVoters waits until so many of the stations vote, the others are learners, and one leads. It returns that one.
func (w *warehouse) awaitVoters(shell rig.Shell, want int) (leader *siteStation) {
	w.T.Helper()
	rig.Until(w.T, "the site has its voters", func() bool {
		seat := seats(shell)
		count := map[string]int{}
		for _, s := range w.stations {
			count[seat[s.Name]]++
			if seat[s.Name] == "leader" {
				leader = s
			}
		}
		return count["leader"] == 1 && count["voter"] == want-1 && count["learner"] == len(w.stations)-want
	})
	return leader
}
