package test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/test/rig"
)

// All of the guide, at addresses that are free. Night comes every two seconds, and the morning's look at the report is added.
func TestTheNightlyGuideWorksAsWritten(t *testing.T) {
	t.Parallel()
	needShell(t)
	blocks := shellBlocksOf(t, "../docs/guides/nightly.md")
	free := map[string]string{}
	script := regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllStringFunc(strings.Join(blocks, ""), func(address string) string {
		if free[address] == "" {
			free[address] = spareAddress(t)
		}
		return free[address]
	})
	const morning = `baton schedule list
until id=$(baton schedule list | grep ^report | grep -o '[0-9a-f]*\.t[0-9]*@north' | head -1); [ -n "$id" ]; do sleep 0.1; done
baton agent wait "$id"
`
	script = strings.NewReplacer("'30 2 * * *'", "'*/2 * * * * *'", "baton schedule list\n", morning).Replace(script)
	const report = `north 2\nsouth 1\ntotal 3\n`
	runAsWritten(rig.NewShell(t), "trap '[ $? = 0 ] || { tail *.log >&2; kill -9 $(cat *.pid); }' EXIT\n"+script,
		`(?s)^(ready \S+\n){5}`+report+`counts runs next at .*NAME.*counts.*Europe/Berlin.*report.*\n`+report+
			`ID .*199 of 200 done, 1 failed\n\S+\.n17@north .*shelf-17: it exited with code 1\nshelf-17 is sound\nshelf-200 is sound\n$`)
}
