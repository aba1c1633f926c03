package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestAnAgentThatCannotGoOnKeepsWhatItMade(t *testing.T) {
	t.Parallel()
	needShell(t)
	c := rig.NewCluster(t, rig.Layout{Hubs: 1, Stations: 1})
	c.AddWorker(c.Stations[0], shService...)
	l := lab{c.At(c.Stations[0])}
	saved := func(dir string) string {
		paths, _ := filepath.Glob(l.path(dir + "/*"))
		return strings.ReplaceAll(strings.Join(paths, " "), l.path(dir)+string(filepath.Separator), "")
	}

	const plan = "[[step]]\nservice = 'sh'\nargs = ['echo result; echo 1 > $BATON_OUT/a; printf %q > $BATON_OUT/.next']\n" +
		"[[step]]\nservice = 'sh'\nargs = ['echo second']"
	for out, site := range map[string]string{"unknown": "nowhere", "malformed": "two\nlines"} {
		r := l.Try("", "run", "--out", out, l.save("plan.toml", fmt.Sprintf(plan, site)))
		if r.Code == 0 || r.Stdout != "result\n" || saved(out) != "a" {
			t.Errorf("the site %q gave %+v and the files %q", site, r, saved(out))
		}
	}

	// The second size is within the limit until the files' names are counted too.
	for _, size := range []int{70_000_000, 64<<20 - 4} {
		out := fmt.Sprint(size)
		r := l.Try("", "run", "--out", out, "--service", "sh", "cd $BATON_OUT; echo > a; echo > z; dd if=/dev/null of=large bs=1 seek="+out)
		if r.Code != 65 || !strings.Contains(r.Stderr, `no room for "large"`) || saved(out) != "a z" {
			t.Errorf("%d bytes gave %+v and the files %q", size, r, saved(out))
		}
	}
}
