//go:build unix

package clients

import (
	"testing"

	"github.com/baton/baton/test/rig"
)

func TestPythonLosesNoNameThatIsNotUTF8(t *testing.T) {
	runOnNames(t, "python3", "test/clients/names.py")
}

func TestJavaScriptRefusesTextThatIsNotUnicode(t *testing.T) {
	runOnNames(t, "node", "test/clients/names.js")
}

// runOnNames runs a script with the connection string of a server that has a shell as a service.
func runOnNames(t *testing.T, program, script string) {
	t.Parallel()
	need(t, program, "--version")
	s := rig.NewShell(t)
	s.Serve("serve", "--listen", rig.FreeAddress(), "--service", "sh=sh -c")
	finish(withPython(s).With("BATON_URL="+s.Run("key", "create", "--url")), program, inCheckout(t, script))
}
