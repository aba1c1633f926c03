package guard

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Kernels differ in which way they allow, so each must work where it can.
func TestBothWaysOfFindingChildrenAgree(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("this test needs sh")
	}
	oddName := filepath.Join(t.TempDir(), "a) S 1 (b") // it stands among the fields of /proc/PID/stat
	if err := os.Symlink(shell, oddName); err != nil {
		t.Fatal(err)
	}
	parent := exec.Command(shell, "-c", `"$0" -c 'echo $$; read line'; true`, oddName)
	input, _ := parent.StdinPipe()
	output, _ := parent.StdoutPipe()
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = input.Close(), parent.Wait() }()
	line, _ := bufio.NewReader(output).ReadString('\n')
	child, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		t.Fatal(err)
	}
	if got := scanParents()(parent.Process.Pid); !slices.Equal(got, []int{child}) {
		t.Errorf("a scan found %v, want %d", got, child)
	}
	if got, want := descendants(os.Getpid()), []int{parent.Process.Pid, child}; !slices.Equal(got, want) {
		t.Errorf("the descendants are %v, want %v", got, want)
	}
}
