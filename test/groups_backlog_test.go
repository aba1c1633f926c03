package test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/internal/rules/group/clientside"
	"github.com/baton/baton/test/rig"
)

// metricsKey returns a key for a node's metrics, once that knows it.
func metricsKey(t *testing.T, c *rig.Cluster, node *rig.Process) string {
	key := c.Run("key", "create", "--allow", "metrics:*")
	rig.Until(t, "the station knows the key", func() bool {
		status, _ := fetchPlain(t, node, "/metrics", key)
		return status == 200
	})
	return key
}

func TestPubStoresMoreThanAnOutboxHoldsAndSendsNoneAgain(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2, Links: true})
	site, key := c.At(c.Stations[0]), metricsKey(t, c, c.Stations[0])
	site.Run("group", "create", "ops")
	received := func() float64 { return scrape(t, c.Stations[0], key)["baton_messages_received_total"] }
	c.Links[0].Cut()
	rig.Restart(c.Stations[0]) // so that it has no link which only seems to be up

	const count = clientside.KeptMessages + 5000
	input := numberedLines("", count)
	if r := site.Try(input, "pub", "ops", "--stored"); r.Code != 0 || r.Stdout != strings.Repeat("stored\n", count) {
		t.Fatalf("pub exited with %d after %d lines: %s", r.Code, strings.Count(r.Stdout, "\n"), r.Stderr)
	}
	groupPrints(site, "pub ops --stored one", "stored")
	if got := received(); got != count+1 {
		t.Errorf("the station received %v messages, to store %d", got, count+1)
	}

	// The sender still has them all, for a station that is not cut off.
	c.At(c.Stations[1]).Run("pub", "ops", "last")
	groupHolds(t, c.Shell, "ops", input+"\none\nlast")
}

func TestPubStoresMoreThanAnOutboxHoldsAtAHubWithNoMajority(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 3})
	site, key := c.At(c.Hubs[0]), metricsKey(t, c, c.Hubs[0])
	site.Run("group", "create", "ops")
	c.Hubs[1].Kill()
	c.Hubs[2].Kill()

	const count = clientside.KeptMessages + 5000
	pubExits(t, site, numberedLines("", count), 0, "", "pub", "ops", "--stored")
	groupPrints(site, "pub ops --stored one", "stored")
	if got := scrape(t, c.Hubs[0], key)["baton_messages_received_total"]; got != count+1 {
		t.Errorf("the station received %v messages, to store %d", got, count+1)
	}
}

// storeBacklog stores enough for a shelf, and then messages that stay in the outbox's file. It returns them all.
func storeBacklog(t *testing.T, site rig.Shell) string {
	input := numberedLines("", clientside.ShelfMessages)
	pubExits(t, site, input, 0, "", "pub", "ops", "--stored")
	groupPrints(site, "pub ops --stored one", "stored")
	groupPrints(site, "pub ops --stored two", "stored")
	return input + "\none\ntwo"
}

func TestStoredMessagesKeepTheirOrderAfterADeadDisk(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	dead := c.Stations[0]
	c.At(dead).Run("group", "create", "ops")
	c.Links[0].Cut()
	want := storeBacklog(t, c.At(dead))
	dead.Kill()
	if err := os.RemoveAll(dead.Dir); err != nil {
		t.Fatal(err)
	}

	token := c.Run("token", "create", dead.Name, "--role", "station")
	site := c.At(c.Serve("station", "--data", dead.Dir, "--listen", dead.Address, "--join", c.Hubs[0].Address, "--token", token))
	site.Run("pub", "ops", "--stored", "three")
	site.Run("pub", "ops")
	groupHolds(t, site, "ops", want+"\nthree")
}

func TestStoredMessagesThatARestoreLostComeAgainInOrder(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	site, key := c.At(c.Stations...), metricsKey(t, c, c.Stations[0])
	site.Run("group", "create", "ops")
	c.Run("backup", "file")
	c.Hubs[0].Kill()
	want := storeBacklog(t, site)
	rig.Restart(c.Hubs[0])
	rig.Until(t, "the spool has delivered", func() bool { return scrape(t, c.Stations[0], key)["baton_spool_bytes"] == 0 })
	c.Hubs[0].Kill()

	// The sender has heard no outcome, so it still has them all.
	groupPrints(site, "pub ops --stored three", "stored")
	c.Run("restore", "file", "--data", "new", "--lock-delay", "0")
	c.Serve("hub", "--data", "new", "--listen", c.Hubs[0].Address)
	restored := c.With("BATON_CREDS=" + filepath.Join(c.Home, "new", "admin.creds"))
	want += "\nthree"
	count := strconv.Itoa(strings.Count(want, "\n") + 1)
	site.Run("pub", "ops")
	groupPrints(restored, "sub ops --from 1 --count "+count, want)
}

func TestPubSaysThatItsMessageIsKeptWhenItsClientFails(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Links: true})
	c.At(c.Stations...).Run("group", "create", "ops")
	c.Links[0].Cut()
	storeBacklog(t, c.At(c.Stations...))
	shelves, _ := filepath.Glob(filepath.Join(c.Admin+".state", "*.shelves", "*")) // the pattern is good
	if len(shelves) != 1 {
		t.Fatalf("the shelves are %v", shelves)
	}
	whole, err := os.ReadFile(shelves[0])
	if err := errors.Join(err, os.Truncate(shelves[0], int64(len(whole)-1))); err != nil {
		t.Fatal(err)
	}

	// The client may end before the message is queued, or after. The exit code must say which.
	r := c.Try("", "pub", "ops", "last")
	if err := os.WriteFile(shelves[0], whole, 0o600); err != nil {
		t.Fatal(err)
	}
	c.Run("pub", "ops")
	delivered := strings.HasSuffix(c.Run("sub", "ops", "--from", "1", "--no-follow"), "last")
	if delivered != (r.Code == 75) || !strings.Contains(r.Stderr, filepath.Base(shelves[0])) {
		t.Errorf("pub exited with %d and said %q, and its message was delivered: %v", r.Code, r.Stderr, delivered)
	}
}
