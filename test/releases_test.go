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
	c := rig.NewCluster(t, rig.Layout{Hubs: 1})
	c.AddWorker(c.Hubs[0], "--service", "cat=cat")
	program := filepath.Join(c.Home, "release1")
	if out, err := exec.Command("go", "build", "-o", program, "./release1").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	want, err := os.ReadFile("release1/output.txt")
	if err != nil {
		t.Fatal(err)
	}
	if run := c.At(c.Hubs...).Start(program, c.Home); run.Wait() != 0 || run.Stdout.String() != string(want) {
		t.Errorf("it printed:\n%s", run.Stdout)
	}
}
