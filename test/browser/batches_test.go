package browser

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestConsoleShowsBatchesAndSchedules(t *testing.T) {
	t.Parallel()
	chromium := findChromium(t)
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the agents are shell scripts")
	}
	sh := rig.NewShell(t)
	sh.Serve("serve", "--data", "data", "--listen", rig.FreeAddress(), "--slots", "2", "--service", "sh=sh -c")
	sh = sh.With("BATON_CREDS=" + filepath.Join(sh.Home, "data", "admin.creds"))
	const markup = "<img src=x onerror=alert(1)>"
	const script = `case $0 in ok) ;; slow) sleep 600;; *) echo unreadable >&2; exit 3;; esac`
	batch := sh.Try("ok\nok\n"+markup+"\nslow\n", "run", "--detach", "--name", "thumbnails", "--each", "-", "--service", "sh", script)
	sh.Run("run", "--detach", "--name", "gallery", "--after", strings.TrimSpace(batch.Stdout), "--service", "sh", "true")
	sh.Run("schedule", "add", markup, "30 2 * * *", "--zone", "Europe/Berlin", "--service", "sh", "true")
	sh.Run("schedule", "add", "tick", "@every 1s", "--service", "sh", "[ ! -e "+filepath.Join(sh.Home, "ran")+" ] || sleep 600; touch "+filepath.Join(sh.Home, "ran"))

	s := open(t, launch(t, chromium, nil), desktop, sh.Run("console"))
	s.sees("#pulse", "Live")
	s.keys("4")
	s.sees(".roll", "2 of 4 done, 1 failed, 1 running")
	s.sees("#schedules", markup)
	s.sees("#schedules", "Europe/Berlin")
	s.sees("#schedules .runs", "skipped")
	s.press(".roll tr:has(.tally) button")
	s.sees("#agent", "[3] unreadable")
	s.sees("#agent .members", markup)
	s.lookAround("batches")
	s.press("#agent .members button")
	s.sees("#agent", "It exited with 3")
	s.sees("#agent", `esac" "`+markup+`"`)
	s.press("#schedules .runs button")
	s.sees("#agent h3", "tick")
}
