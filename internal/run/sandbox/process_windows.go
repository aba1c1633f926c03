package sandbox

import "os/exec"

// tether can do nothing here. A child ends when it sees its input end.
func tether(*exec.Cmd, int) {}
