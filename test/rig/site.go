package rig

import (
	"slices"
	"strings"

	"github.com/baton/baton"
)

// AddSite starts three stations of one site, named after it, behind one uplink. It returns once all three vote.
func (c *Cluster) AddSite(site string, flags ...string) (stations []*Process, uplink *Link) {
	c.T.Helper()
	uplink = NewLink(c.T, 0, Addresses(c.Hubs...)...)
	for _, name := range []string{site, site + "-b", site + "-c"} {
		token := c.At(c.Hubs...).Run("token", "create", name, "--role", "station", "--site", site)
		own := []string{"--join", strings.Join(uplink.Addresses, ","), "--token", token, "--listen", FreeAddress()}
		stations = append(stations, c.serve("station", name, slices.Concat(own, flags)))
	}
	Until(c.T, "the three stations of "+site+" vote", func() bool {
		isOther := func(n baton.Node) bool { return n.Site != site || (n.Seat != "leader" && n.Seat != "voter") }
		return len(slices.DeleteFunc(c.Status().Nodes, isOther)) == len(stations)
	})
	return stations, uplink
}
