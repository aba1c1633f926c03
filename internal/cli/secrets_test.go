package cli

import (
	"errors"
	"strings"
	"testing"
)

func TestALogHidesTokensAndKeys(t *testing.T) {
	secret := strings.Repeat("aB3_-", 12)
	for _, json := range []bool{false, true} {
		var log strings.Builder
		a := &app{stderr: &log, json: json}
		a.logger(new(serverFlags)).Warn("looking for a hub", "cause", errors.New("no host baton1_"+secret+":7400"), "key", "batonkey1_"+secret)
		if got := log.String(); strings.Contains(got, "aB3") || !strings.Contains(got, "no host baton1_HIDDEN:7400") {
			t.Errorf("the log is %s", got)
		}
	}
}
