package files

import (
	"cmp"
	"os"

	"golang.org/x/sys/windows/registry"
)

// ThisMachine returns the machine that kubeseam runs on.
func ThisMachine() Local {
	hostname, _ := os.Hostname() // one that is missing stays unknown
	machine := Local{Root: cmp.Or(os.Getenv("SystemDrive"), "C:") + `\`, Hostname: hostname}
	for _, service := range []string{"kubelet", "kube-proxy"} {
		key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SYSTEM\CurrentControlSet\Services\`+service, registry.QUERY_VALUE)
		if err != nil {
			continue
		}
		if command, _, err := key.GetStringValue("ImagePath"); err == nil {
			machine.Services += "BINARY_PATH_NAME : " + command + "\n"
		}
		_ = key.Close() // it was only read
	}
	return machine
}
