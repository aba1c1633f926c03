package fleetlock

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/baton/baton/internal/base/fault"
	"github.com/baton/baton/internal/base/fuzzing"
	"github.com/baton/baton/internal/base/proto"
	"github.com/baton/baton/internal/rules/lock"
	"github.com/baton/baton/internal/rules/reboot"
)

func FuzzRequest(f *testing.F) {
	parse := func(body []byte) (Request, error) {
		r := httptest.NewRequest(http.MethodPost, reboot.Path+"secret/v1/pre-reboot", bytes.NewReader(body))
		r.Header.Set("Fleet-Lock-Protocol", "true")
		return Parse(r)
	}
	fuzzing.Run(f, 1500, []string{`{"client_params":{"id":"c988d2","group":"workers"}}`, `{"client_params":{"group":"\u00e9","id":"a b"},"x":[1]}`}, func(t *testing.T, body []byte) {
		q, err := parse(body)
		if fuzzing.Refused(t, err, fault.Invalid, fault.TooLarge) {
			w := httptest.NewRecorder()
			if Answer(w, err); w.Code != http.StatusBadRequest || !json.Valid(w.Body.Bytes()) {
				t.Fatalf("the answer is %d %s", w.Code, w.Body)
			}
			return
		}
		// No body may reach a lock outside FleetLock's own, or make a request that the hubs would call malformed.
		if err := lock.CheckRequest(&proto.LockRequest{Id: 1, Names: []string{q.Lock}, Owner: q.Owner, Try: true}); err != nil || !strings.HasPrefix(q.Lock, reboot.LockPrefix) {
			t.Fatalf("it passes as %+v (%v)", q, err)
		}
	})
}
