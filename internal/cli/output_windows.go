package cli

import "os"

// hasRoom cannot tell here.
func hasRoom(*os.File, int) bool { return false }
