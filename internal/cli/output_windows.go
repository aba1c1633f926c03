package cli

import "os"

// roomIn cannot tell here.
func roomIn(*os.File) int { return 0 }
