//go:build race

package wire

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Only the connection orders the two uses of the note, so the detector fails this test unless it knows of that order.
func TestTheDetectorOrdersAReadAfterAWrite(t *testing.T) {
	for writerKind, wrapWriter := range kinds {
		for readerKind, wrapReader := range kinds {
			t.Run(writerKind+" to "+readerKind, func(t *testing.T) {
				near, far := tcpPair(t)
				writer, reader := wrapWriter(near), wrapReader(far)
				var note string
				go func() {
					note = "written"
					_, _ = writer.Write([]byte{1}) // the reader finds out
				}()
				if _, err := reader.Read(make([]byte, 1)); err != nil || note != "written" {
					t.Errorf("the note is %q (%v)", note, err)
				}
			})
		}
	}
}

// misuseVariable names the call whose buffer a child process misuses.
const misuseVariable = "WIRE_TEST_MISUSE"

// A race fails the test that has it, so each is run in a child.
func TestTheDetectorSeesTheBuffers(t *testing.T) {
	if call := os.Getenv(misuseVariable); call != "" {
		misuseBuffer(t, call)
		return
	}
	for _, call := range []string{"Read", "Write"} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), misuseVariable+"="+call, "GORACE=atexit_sleep_ms=0")
		output, err := child.CombinedOutput()
		if !strings.Contains(string(output), "DATA RACE") || !strings.Contains(string(output), "wire.quick."+call) {
			t.Errorf("the detector missed a race with %s (%v):\n%s", call, err, output)
		}
	}
}

// misuseBuffer changes a buffer while a call uses it.
func misuseBuffer(t *testing.T, call string) {
	near, far := tcpPair(t)
	buffer := make([]byte, 64)
	if _, err := far.Write(buffer); err != nil {
		t.Fatal(err)
	}
	use := quicken(near).Write
	if call == "Read" {
		use = quicken(near).Read
	}
	changed := make(chan struct{})
	go func() {
		defer close(changed)
		buffer[0] = 1
	}()
	if _, err := use(buffer); err != nil {
		t.Error(err)
	}
	<-changed
}
