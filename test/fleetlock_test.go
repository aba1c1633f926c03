package test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/test/rig"
)

// fleetCall returns a status and, for an error, its kind.
func fleetCall(t *testing.T, method, url, header, body string) string {
	request, _ := http.NewRequestWithContext(rig.Context(t), method, url, strings.NewReader(body))
	request.Header.Set("fleet-lock-protocol", header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	var failure struct{ Kind, Value string }
	if response.StatusCode != http.StatusOK && (json.Unmarshal(text, &failure) != nil || failure.Value == "") {
		t.Errorf("the error is not in FleetLock's form: %s", text)
	}
	return strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", failure.Kind))
}

func TestFleetLock(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 2})
	params := func(id, group string) string { return fmt.Sprintf(`{"client_params":{"id":%q,"group":%q}}`, id, group) }
	path := "/fleetlock/guess/"
	call := func(station int, route, id, group string) string {
		return fleetCall(t, "POST", "http://"+c.Stations[station].Address+path+"v1/"+route, "true", params(id, group))
	}
	expect := func(want, got string) {
		t.Helper()
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect("401 unauthenticated", call(0, "pre-reboot", "a", "default"))
	c.With("BATON_CREDS="+c.User("robot")).Fails(77, "only an admin", "fleetlock", "enable")
	url := c.At(c.Stations[0]).Run("fleetlock", "enable")
	expect("401 unauthenticated", call(0, "pre-reboot", "a", "default"))
	path = strings.TrimPrefix(url, "http://"+c.Stations[0].Address)

	expect("200", call(0, "steady-state", "a", "default"))
	expect("200", call(0, "pre-reboot", "a", "default"))
	expect("200", call(1, "pre-reboot", "a", "default"))
	expect("423 busy", call(1, "pre-reboot", "b", "default"))
	expect("200", call(1, "pre-reboot", "b", "workers"))
	expect("200", call(1, "steady-state", "b", "default")) // it frees nothing of a's
	rig.Restart(c.Nodes()...)
	expect("423 busy", call(1, "pre-reboot", "b", "default"))
	expect("200", call(1, "steady-state", "a", "default"))
	expect("200", call(0, "steady-state", "a", "default"))

	c.Run("limit", "reboot/default", "3")
	var (
		machines sync.WaitGroup
		granted  atomic.Int32
	)
	for i := range 20 {
		machines.Go(func() {
			if got := call(i%2, "pre-reboot", fmt.Sprint("m", i), "default"); got == "200" {
				granted.Add(1)
			} else {
				expect("423 busy", got)
			}
		})
	}
	machines.Wait()
	if info := lockInfo(t, c.Dial(baton.Config{}), "reboot/default"); granted.Load() != 3 || len(info.Holders) != 3 || len(info.Waiters) != 0 {
		t.Errorf("%d of 20 machines got one of 3 slots: %+v", granted.Load(), info)
	}

	good := params("c", "other")
	expect("400 invalid", fleetCall(t, "POST", url+"v1/pre-reboot", "", good))
	expect("400 invalid", fleetCall(t, "GET", url+"v1/pre-reboot", "true", good))
	expect("404 not_found", fleetCall(t, "POST", "http://"+c.Stations[0].Address+"/fleetlock/v1/pre-reboot", "true", good))
	for _, body := range []string{"", "{", `{"client_params":{"id":7,"group":"g"}}`, params("", "g"), params("c", ""), params("c", "a,b"), params("c\n", "g")} {
		expect("400 invalid", fleetCall(t, "POST", url+"v1/pre-reboot", "true", body))
	}
	expect("400 too_large", fleetCall(t, "POST", url+"v1/pre-reboot", "true", good+strings.Repeat(" ", 5000)))
	expect("200", fleetCall(t, "POST", url+"/v1/pre-reboot", "true", good)) // as a client that adds a slash of its own asks

	c.Run("fleetlock", "disable")
	rig.Until(t, "the secret is refused", func() bool { return call(1, "steady-state", "z", "other") == "401 unauthenticated" })
}
