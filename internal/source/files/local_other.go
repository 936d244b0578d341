//go:build !windows

package files

import "os"

// ThisMachine returns the machine that kubeseam runs on.
func ThisMachine() Local {
	hostname, _ := os.Hostname() // one that is missing stays unknown
	return Local{Root: "/", Hostname: hostname}
}
