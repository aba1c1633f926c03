package test

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// fetchPlain gets a path from a server in plain HTTP, with a bearer key if there is one.
func fetchPlain(t *testing.T, p *rig.Process, path, key string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+p.Address+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	if request.Close = true; key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

// awaitReadiness waits until /readyz says "ok", or gives a reason why not.
func awaitReadiness(t *testing.T, p *rig.Process, want string) {
	t.Helper()
	wantStatus := http.StatusServiceUnavailable
	if want == "ok" {
		wantStatus = http.StatusOK
	}
	rig.Until(t, p.Name+" answers /readyz with "+want, func() bool {
		status, body := fetchPlain(t, p, "/readyz", "")
		return status == wantStatus && strings.HasPrefix(body, want)
	})
}

// scrape returns each of a server's series by its name and labels.
func scrape(t *testing.T, p *rig.Process, key string) map[string]float64 {
	t.Helper()
	status, body := fetchPlain(t, p, "/metrics", key)
	if status != http.StatusOK {
		t.Fatalf("/metrics answers %d: %s", status, body)
	}
	series := map[string]float64{}
	for line := range strings.Lines(body) {
		if i := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
			auctionOK(t, err)
			series[line[:i]] = value
		}
	}
	return series
}

func TestMetricsMoveWithWork(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1, Workers: 1, WorkerFlags: []string{"--slots", "1", "--service", "nap=sleep 600"}})
	hub, site := c.Hubs[0], c.Stations[0]
	key := c.Run("key", "create", "--allow", "metrics:*")
	expect := func(p *rig.Process, want map[string]float64) {
		t.Helper()
		for name, value := range want {
			rig.Until(t, p.Name+" shows the expected "+name, func() bool {
				got, shown := scrape(t, p, key)[name]
				return shown && got == value
			})
		}
	}
	for _, p := range []*rig.Process{hub, site} {
		awaitReadiness(t, p, "ok")
		for _, wrong := range []string{"", key[:len(key)-4]} {
			if status, body := fetchPlain(t, p, "/metrics", wrong); status != http.StatusUnauthorized {
				t.Errorf("with the key %q, %s answers %d: %.100s", wrong, p.Name, status, body)
			}
		}
	}
	expect(site, map[string]float64{`baton_lock_grants_total{kind="lent"}`: 0, "baton_clients": 0, "baton_worker_slots": 1, "baton_ready": 1})
	before := scrape(t, hub, key)

	client := c.Dial(baton.Config{}, site)
	mustRelease(t, mustLock(t, client, "lift"))
	mustLock(t, client, "lift")
	mustLock(t, client, "map", baton.Shared())
	startLock(t, client, "lift")
	auctionOK(t, publishMany(t, createGroup(t, client), 5, 1, func(int) []byte { return []byte("hello") }))
	first := c.At(site).Run("run", "--detach", "--service", "nap")
	c.At(site).Run("run", "--detach", "--service", "nap")
	expect(site, map[string]float64{
		`baton_lock_grants_total{kind="lent"}`: 2, `baton_lock_grants_total{kind="recorded"}`: 1, "baton_lock_batons": 1, "baton_lock_holders": 1,
		"baton_lock_waiters": 1, "baton_clients": 1, `baton_agents{state="running"}`: 1, `baton_agents{state="queued"}`: 1, "baton_worker_slots_busy": 1,
	})
	c.At(site).Run("agent", "cancel", first)
	expect(site, map[string]float64{`baton_agents_ended_total{state="cancelled"}`: 1, `baton_agents{state="queued"}`: 0})
	expect(hub, map[string]float64{"baton_consensus_is_leader": 1, "baton_hub_stations": 2, "baton_hub_lock_loans": 1, "baton_hub_lock_holders": 1})
	after := scrape(t, hub, key)
	for _, name := range []string{
		"baton_consensus_committed_index", "baton_consensus_sync_seconds_count", "baton_consensus_apply_seconds_sum", "baton_hub_group_entries_total",
	} {
		if after[name] <= before[name] {
			t.Errorf("%s went from %v to %v", name, before[name], after[name])
		}
	}
	if after["go_goroutines"] == 0 || (runtime.GOOS == "linux" && after["process_resident_memory_bytes"] == 0) {
		t.Error("the figures of the runtime or the process are missing")
	}
	checkMetricsAreDocumented(t, after)

	hub.Kill()
	c.At(site).Run("pub", "ops", "later", "--stored")
	expect(site, map[string]float64{"baton_hub_linked": 0, "baton_ready": 0})
	rig.Until(t, "the spool shows its message", func() bool { return scrape(t, site, key)["baton_spool_bytes"] > 0 })
	rig.Restart(hub)
	expect(site, map[string]float64{"baton_spool_bytes": 0})
	if now := scrape(t, site, key); now["baton_messages_received_total"] < 6 || now["baton_hub_links_total"] < 2 {
		t.Errorf("the station counts %v messages and %v links", now["baton_messages_received_total"], now["baton_hub_links_total"])
	}
}

func checkMetricsAreDocumented(t *testing.T, series map[string]float64) {
	page, err := os.ReadFile("../docs/operations/monitoring.md")
	auctionOK(t, err)
	ours := regexp.MustCompile(`^baton_(\w+?)(_bucket|_sum|_count)?({.*})?$`)
	for name := range series {
		if m := ours.FindStringSubmatch(name); m != nil && !strings.Contains(string(page), "`"+m[1]+"`") {
			t.Errorf("docs/operations/monitoring.md lacks the metric %s", m[1])
		}
	}
}
