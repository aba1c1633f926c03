package fleetlock

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/baton/baton/internal/link/wire"
)

// stopping is a station that is stopped during a request.
type stopping struct{ stop context.CancelCauseFunc }

func (s stopping) WithFleetLock(ctx context.Context, _, _ string, _ func(*wire.Conn) error) error {
	s.stop(errors.New("stopped by a signal"))
	return context.Cause(ctx)
}

func TestAStationThatStopsDuringARequestIsUnavailable(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	body := strings.NewReader(`{"client_params":{"id":"a","group":"default"}}`)
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/fleetlock/secret/v1/steady-state", body)
	request.Header.Set("Fleet-Lock-Protocol", "true")
	answer := httptest.NewRecorder()
	New(stopping{stop}).serve(answer, request)
	if answer.Code != http.StatusServiceUnavailable {
		t.Errorf("the answer is %d %s", answer.Code, answer.Body)
	}
}
