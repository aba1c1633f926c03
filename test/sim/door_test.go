package sim

import "testing"

func TestProxySeeds(t *testing.T) {
	options := Options{Proxies: true, HarmOnly: *harms != ""}
	testSeeds(t, options, *seedCount/4, "lent over HTTP", "recorded over HTTP", "slot used again", "lent hold adopted",
		"hold released during its adoption", "hold renewed at another door", "proxy's attach overtaken")
}
