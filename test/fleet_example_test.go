package test

import (
	"bytes"
	"os"
	"regexp"
	"runtime"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestTheWarehouseExample(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the example's script needs a Unix shell")
	}
	var logs bytes.Buffer
	script := rig.NewShell(t).With("HOME="+os.Getenv("HOME")).Command("sh", "examples/fleet/demo.sh")
	script.Dir, script.Stderr = mustAbs(t, ".."), &logs
	out, err := script.Output()
	if err != nil {
		t.Fatalf("%v:\n%s\n%s", err, out, &logs)
	}
	lines := func(pattern string, count int) [][]string {
		t.Helper()
		found := regexp.MustCompile("(?m)^"+pattern+"$").FindAllStringSubmatch(string(out), -1)
		if len(found) != count {
			t.Fatalf("want %d lines like %q:\n%s", count, pattern, out)
		}
		return found
	}
	lines(`wh1/ +wh1 +placed.*`, 1)
	lines(`robot-\d is online at wh1`, 4)

	// The robots report while they hold a place, and the office prints the reports in the group's order.
	occupant := map[string]string{}
	for _, report := range lines(`(robot-\d) is (charging|charged|parked) at (\S+)`, 12) {
		robot, state, place := report[1], report[2], report[3]
		switch {
		case state == "charged" && occupant[place] == robot:
			delete(occupant, place)
		case state != "charged" && occupant[place] == "":
			occupant[place] = robot
		default:
			t.Errorf("%s, and %q has that place", report[0], occupant[place])
		}
	}
	for _, line := range append(lines(`the dashboard shows (\S+) parked at (\S+)`, 4), lines(`(robot-4) is towed from (\S+)`, 1)...) {
		if occupant[line[2]] != line[1] {
			t.Errorf("%s, and %q parked there", line[0], occupant[line[2]])
		}
	}
}
