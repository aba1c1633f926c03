package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestAProgramOfTheFirstReleaseStillWorks(t *testing.T) {
	t.Parallel()
	needShell(t)
	program := filepath.Join(t.TempDir(), "release1")
	if out, err := exec.Command("go", "build", "-o", program, "./release1").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	checkRelease1(t, program)
}

// checkRelease1 runs a build of test/release1 against today's servers.
func checkRelease1(t *testing.T, program string) {
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.AddWorker(c.Hubs[0], "--service", "cat=cat")
	want, err := os.ReadFile("release1/output.txt")
	if err != nil {
		t.Fatal(err)
	}
	if run := c.At(c.Hubs...).Start(program, c.Home); run.Wait() != 0 || run.Stdout.String() != string(want) {
		t.Errorf("it printed:\n%s", run.Stdout)
	}
}
