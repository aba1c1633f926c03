package overlay

import (
	"strings"
	"testing"
)

func TestADeadlineThatIsNoTimeIsRefused(t *testing.T) {
	const source = "package p\nfunc (g *Guard) SetDeadline(at time.Duration) {}\n"
	_, err := rewrite("p.go", source)
	if err == nil || !strings.Contains(err.Error(), "p.go: SetDeadline") {
		t.Errorf("a duration gave %v", err)
	}
	_, err = rewrite("p.go", strings.Replace(source, "Duration", "Time", 1))
	if err != nil {
		t.Errorf("a time gave %v", err)
	}
}
