package bell

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// try is one scripted call of Hold. A link that does not last at all never comes up.
type try struct {
	dials, lasts time.Duration
	cause        string
}

// play runs the tries on a fake clock. It returns the pause after each, and the warnings.
func play(t *testing.T, tries ...try) (pauses []time.Duration, warnings []string) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var ended time.Time
		err := Reconnect{
			Hold: func(_ context.Context, up func()) error {
				if !ended.IsZero() {
					pauses = append(pauses, time.Since(ended))
				}
				if len(pauses) == len(tries) {
					stop()
					return errors.New("stopping")
				}
				this := tries[len(pauses)]
				time.Sleep(this.dials)
				if this.lasts > 0 {
					up()
					time.Sleep(this.lasts)
					up() // only the first call counts
				}
				ended = time.Now()
				return errors.New(this.cause)
			},
			Warn: func(cause error) { warnings = append(warnings, cause.Error()) },
		}.Run(ctx)
		if err != nil {
			t.Errorf("a loop that was stopped returned %v", err)
		}
	})
	return pauses, warnings
}

func TestPausesGrowUntilALinkIsSteady(t *testing.T) {
	refused := try{cause: "refused"}
	slowDial := try{dials: time.Minute, cause: "timed out"}
	dropped := try{dials: time.Minute, lasts: steadyAfter / 2, cause: "dropped"}
	steady := try{lasts: 2 * steadyAfter, cause: "dropped"}
	pauses, _ := play(t, refused, refused, slowDial, dropped, refused, refused, refused, refused, steady, refused)
	for i, ms := range []int{25, 50, 100, 200, 400, 800, 1000, 1000, 25, 50} {
		most := time.Duration(ms) * time.Millisecond
		if pauses[i] < most/2 || pauses[i] > most {
			t.Errorf("pause %d is %v, want from %v to %v", i, pauses[i], most/2, most)
		}
	}
}

func TestACauseIsToldOnceForEachOutage(t *testing.T) {
	_, warnings := play(t, try{cause: "a"}, try{cause: "a"}, try{cause: "b"}, try{lasts: time.Hour, cause: "b"}, try{cause: "b"})
	if want := []string{"a", "b", "b"}; !slices.Equal(warnings, want) {
		t.Errorf("the warnings are %q, want %q", warnings, want)
	}
}

func TestAFatalCauseEndsTheLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		revoked := errors.New("revoked")
		causes := []error{errors.New("refused"), revoked}
		err := Reconnect{
			Hold: func(context.Context, func()) error {
				cause := causes[0]
				causes = causes[1:]
				return cause
			},
			Fatal: func(cause error) bool { return errors.Is(cause, revoked) },
		}.Run(t.Context())
		if !errors.Is(err, revoked) {
			t.Errorf("Run returned %v, want the fatal cause", err)
		}
	})
}
